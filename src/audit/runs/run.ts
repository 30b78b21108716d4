import * as z from 'zod';
import { claimSchema, type StageTasks } from '../pipeline/stage-task.ts';
import { SEVERITIES, STAGES } from '../report/report.ts';
import { withFolders } from '../source.ts';
import { settingsSchema } from '../stages/settings.ts';
import { packSchema } from '../sweep/pack.ts';
import { decisionSchema, type TriageDecision } from '../triage/decision.ts';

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
  /** Of `--path` and `--exclude`. The defaults here and below are what runs of format 1 had. */
  globs: z.object({ paths: z.array(z.string()), exclude: z.array(z.string()) }).default({ paths: [], exclude: [] }),
  sweep: z.boolean().default(false),
  /** The percentage of the lines in scope below which the run is incomplete. */
  minCoverage: z.number().default(0),
  /** Runs with the same basis asked their questions in the same way, so one can reuse the other's answers. */
  basis: z.string(),
  against: z
    .discriminatedUnion('kind', [
      z.object({ kind: z.literal('run'), run_id: z.string() }),
      z.object({ kind: z.literal('baseline'), path: z.string() }),
    ])
    .nullable(),
  /** The files of `--import`, as absolute paths. */
  importedFrom: z.array(z.string()).optional(),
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
  /** Its severity in what this run is compared with. */
  comparedSeverity: z.enum(SEVERITIES).optional(),
  /** The files that its last confirmation rested on, and whether one of them has changed since. */
  restsOn: z.array(z.string()).optional(),
  touched: z.boolean().optional(),
  inScope: z.boolean(),
});
export type EarlierClaim = z.infer<typeof earlierSchema>;

const leftOutSchema = z.object({
  path: z.string(),
  reason: z.enum(['binary', 'too_large', 'link', 'special', 'unreadable', 'name']),
});

/** What is fixed when a run starts, and is too large to write again with each change of state. */
export const inputsSchema = z.object({
  files: z.array(z.object({ path: z.string(), hash: z.string(), lines: z.int() })),
  /** Not in the snapshot. */
  leftOut: z.array(leftOutSchema),
  /** In the snapshot, but not in scope. */
  context: z
    .array(z.object({ path: z.string(), reason: z.enum(['excluded', 'vendored', 'generated', 'lockfile', 'data']) }))
    .default([]),
  /** With `--base`, the files under review and those that the change deleted. */
  changes: z.array(z.object({ path: z.string(), patch: z.string().optional() })).nullable(),
  deleted: z.array(z.string()),
  /** What the change did where it leaves no file to read: deletions, renames and links. */
  removals: z.array(z.object({ path: z.string(), patch: z.string() })).default([]),
  /** Those of `leftOut` that the change touches, and that may hold code. */
  unreviewable: z.array(leftOutSchema).default([]),
  /** The hunts that follow Recon's. */
  sweep: z.array(packSchema).default([]),
  /** When this run builds on a complete one: the files that are new or changed since. The loops keep to them. */
  focus: z.array(z.string()).nullable(),
  earlier: z.array(earlierSchema),
  /** The files that differ from the run before, or else from the merge base. */
  changedFiles: z.array(z.string()).optional(),
  baselineDecisions: z.array(decisionSchema).optional(),
  /** The results of `--import`. */
  imported: z.array(claimSchema).optional(),
});
export type RunInputs = z.infer<typeof inputsSchema>;

export interface Audit {
  run: Run;
  inputs: RunInputs;
  tasks: StageTasks;
  /** The checkout's triage decisions as they are now, which may be later than the run. */
  decisions?: TriageDecision[];
}

export function filesInScope({ files, changes, context }: RunInputs): RunInputs['files'] {
  const listed = new Set((changes ?? context).map(({ path }) => path));
  return files.filter(({ path }) => listed.has(path) === (changes !== null));
}

/** What coverage is measured against, by path: the files in scope, and what a change removed. */
export function linesInScope(inputs: RunInputs): { path: string; lines: number; diff?: boolean }[] {
  const removed = inputs.removals.map(({ path, patch }) => ({ path, lines: diffLines(patch).length, diff: true }));
  return [...filesInScope(inputs), ...removed].sort((a, b) => (a.path < b.path ? -1 : 1));
}

export function diffLines(patch: string): string[] {
  return patch === '' ? [] : patch.replace(/\r?\n$/, '').split(/\r?\n/);
}

const excludedPaths = new WeakMap<RunInputs['context'], Set<string>>();

/** Whether the user's globs leave out this file, or all of this folder. A flaw in vendored code is still a flaw. */
export function isExcluded({ files, context }: Pick<RunInputs, 'files' | 'context'>, path: string): boolean {
  const find = (): Set<string> => {
    const excluded = new Set(context.flatMap((file) => (file.reason === 'excluded' ? file.path : [])));
    const others = files.flatMap((file) => (excluded.has(file.path) ? [] : file.path));
    return withFolders(excluded).difference(withFolders(others));
  };
  return excludedPaths.getOrInsertComputed(context, find).has(path);
}
