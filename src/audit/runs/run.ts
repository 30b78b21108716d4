import * as z from 'zod';
import { claimSchema, type StageTasks } from '../pipeline/stage-task.ts';
import { SEVERITIES, STAGES } from '../report/report.ts';
import { settingsSchema } from '../stages/settings.ts';

export const runSchema = z.object({
  id: z.string(),
  /** Tells this run from one of the same name in another store, as both may use the same workers. */
  uid: z.string(),
  toolVersion: z.string(),
  repo: z.string(),
  subfolder: z.string(),
  commit: z.string().nullable(),
  dirty: z.boolean(),
  base: z.object({ ref: z.string(), mergeBase: z.string() }).nullable(),
  incremental: z.boolean(),
  /** Runs with the same basis asked their questions in the same way, so one can reuse the other's answers. */
  basis: z.string(),
  against: z
    .discriminatedUnion('kind', [
      z.object({ kind: z.literal('run'), run_id: z.string() }),
      z.object({ kind: z.literal('baseline'), path: z.string() }),
    ])
    .nullable(),
  scopeNotes: z.string(),
  maxReconTasks: z.int(),
  failOn: z.enum(SEVERITIES).nullable(),
  settings: settingsSchema,
  /** The models in use, after `ANTHROPIC_MODEL`. */
  models: z.record(z.enum(STAGES), z.string()),
  notices: z.array(z.object({ kind: z.enum(['bash_withheld', 'validation_not_independent']), text: z.string() })),
  state: z.enum(['running', 'finished', 'interrupted', 'budget', 'outage']),
  /** Why it stopped early. */
  stopReason: z.string().nullable(),
  startedAt: z.string(),
  endedAt: z.string().nullable(),
});
export type Run = z.infer<typeof runSchema>;

/** A finding of an earlier run or of the baseline, at the place where its code stands in this run's snapshot. */
const earlierSchema = claimSchema.extend({
  /** False for one that is only watched, as it was unreachable or undecided. */
  reported: z.boolean(),
  /** It belongs to what this run is compared with. */
  compared: z.boolean(),
  /** Its code has changed or gone, so the location is the old one. */
  stale: z.boolean(),
  fileChanged: z.boolean(),
  /** Its lines, and those around them that have not changed either. */
  unchanged: z.object({ line_start: z.int(), line_end: z.int() }).optional(),
  /** The hash of the code that a triage decision was about, if that code is still there. */
  triagedCode: z.string().optional(),
  inScope: z.boolean(),
});
export type EarlierClaim = z.infer<typeof earlierSchema>;

/** What is fixed when a run starts, and is too large to write again with each change of state. */
export const inputsSchema = z.object({
  files: z.array(z.object({ path: z.string(), hash: z.string(), lines: z.int() })),
  leftOut: z.array(
    z.object({ path: z.string(), reason: z.enum(['binary', 'too_large', 'link', 'special', 'unreadable', 'name']) }),
  ),
  /** With `--base`, the files under review and those that the change deleted. */
  changes: z.array(z.object({ path: z.string(), patch: z.string().optional() })).nullable(),
  deleted: z.array(z.string()),
  /** When this run builds on a complete one: the files that are new or changed since. The loops keep to them. */
  focus: z.array(z.string()).nullable(),
  earlier: z.array(earlierSchema),
});
export type RunInputs = z.infer<typeof inputsSchema>;

export interface Audit {
  run: Run;
  inputs: RunInputs;
  tasks: StageTasks;
}

/** The files under review. */
export function filesInScope({ files, changes }: RunInputs): RunInputs['files'] {
  if (changes === null) return files;
  const changed = new Set(changes.map(({ path }) => path));
  return files.filter(({ path }) => changed.has(path));
}
