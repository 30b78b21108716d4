// A run is a set of tasks, each one question to a model. All else, the report included, is derived from them.
import * as z from 'zod';
import { anchorSchema, digest } from '../fingerprint.ts';
import type { Stage } from '../report/report.ts';
import { ANSWERS, gap, location, rawClaim, type HuntTask, task } from '../stages/answers.ts';
import { packSchema } from '../sweep/pack.ts';

/** A location with what the snapshot held there, as the snapshot is not kept. */
const place = location.extend({
  excerpt: z.object({ first_line: z.int(), lines: z.array(z.string()) }).nullable(),
  anchor: anchorSchema.nullable(),
});
export type PinnedLocation = z.infer<typeof place>;

/** A raw finding, once the program has checked and named it. */
export const claimSchema = rawClaim.extend({
  ...place.shape,
  finding_id: z.string(),
  fingerprint: z.string(),
  /** What is wrong with its citation. */
  miscited: z.string().optional(),
  /** For one that is handed to a later run: the fingerprint that it was reported under, if not its own. */
  variant_of: z.string().optional(),
  /** The scanner whose result it was imported from. */
  tool: z.string().optional(),
});
export type Claim = z.infer<typeof claimSchema>;

const readSchema = z.object({ path: z.string(), from: z.int(), to: z.int() });
export type Read = z.infer<typeof readSchema>;

const common = z.object({
  /** Made from the question, so the same question has the same id after a crash and in a later run. */
  id: z.string(),
  state: z.enum(['pending', 'done', 'failed']),
  /** The attempt that is running, or the next. */
  attempt: z.int(),
  costUsd: z.number(),
  /** Part of the cost rests on a guessed price or count of tokens. */
  costGuessed: z.boolean().optional(),
  /** Where its sessions sent the code. */
  sentTo: z.array(z.object({ provider: z.string(), host: z.string().nullable() })).optional(),
  /** Answered in an earlier run. */
  reused: z.boolean(),
  /** Orders answers by their arrival. */
  answerNumber: z.int().optional(),
  failure: z.object({ reason: z.string(), refused: z.boolean() }).optional(),
  reads: z.array(readSchema),
  /** Files that a search showed lines of. */
  searched: z.array(z.string()),
});

/** The tasks that were kept, and those past the limit. */
const plan = z.object({ tasks: z.array(task), excess: z.array(gap) });
export type HuntPlan = z.infer<typeof plan>;

/** A finding's key: its fingerprint, with a suffix for each further claim about the same code. */
const fingerprint = z.string();
const fingerprints = z.array(fingerprint);

export const stageTaskSchema = z.discriminatedUnion('stage', [
  common.extend({ stage: z.literal('recon'), result: ANSWERS.recon.extend(plan.shape).optional() }),
  common.extend({
    stage: z.literal('hunt'),
    task,
    /** The task that planned it. */
    origin: z.string(),
    /** For a hunt of the sweep: the code that its question carries. */
    pack: packSchema.optional(),
    /** In a run without the sweep: files that are new or changed, to review for every class of bug. */
    sweep: z.array(z.string()),
    /** A failed hunt has one too, if only some of its citations were wrong. */
    result: z.object({ claims: z.array(claimSchema), gaps: z.array(gap) }).optional(),
  }),
  common.extend({
    stage: z.literal('validate'),
    fingerprint,
    /** A hash of the claim's words. */
    wording: z.string().optional(),
    /** The time of the triage decision that was shown with it. */
    decisionShown: z.string().optional(),
    /** `place` is where a finding of an earlier run stands now that its code has changed. */
    result: ANSWERS.validate.omit({ location: true }).extend({ place: place.optional() }).optional(),
  }),
  common.extend({ stage: z.literal('gapfill'), result: plan.extend({ takenGaps: z.array(z.string()) }).optional() }),
  common.extend({
    stage: z.literal('dedupe'),
    fingerprints,
    result: z.object({ groups: z.array(z.object({ fingerprints, rootCause: z.string() })) }).optional(),
  }),
  common.extend({ stage: z.literal('trace'), fingerprint, result: ANSWERS.trace.optional() }),
  common.extend({ stage: z.literal('feedback'), fingerprints, result: plan.optional() }),
  common.extend({
    stage: z.literal('report'),
    fingerprints,
    result: z
      .object({ summary: z.string(), recommendations: z.array(z.object({ fingerprint, text: z.string() })) })
      .optional(),
  }),
]);
export type StageTask = z.infer<typeof stageTaskSchema>;
export type StageTaskOf<S extends Stage> = Extract<StageTask, { stage: S }>;

/** The tasks of a run, by id and by stage, in the order in which they were added. */
export class StageTasks {
  readonly #byId = new Map<string, StageTask>();
  readonly #byStage = new Map<Stage, StageTask[]>();

  constructor(tasks: StageTask[] = []) {
    for (const task of tasks) this.add(task);
  }

  get all(): StageTask[] {
    return [...this.#byId.values()];
  }

  /** False when that question is there already. */
  add(task: StageTask): boolean {
    if (this.#byId.has(task.id)) return false;
    this.#byId.set(task.id, task);
    this.#byStage.set(task.stage, this.#byStage.get(task.stage) ?? []);
    this.#byStage.get(task.stage)?.push(task);
    return true;
  }

  of<S extends Stage>(stage: S): readonly StageTaskOf<S>[] {
    return (this.#byStage.get(stage) ?? []) as StageTaskOf<S>[];
  }

  find<S extends Stage>(stage: S, key: string): StageTaskOf<S> | undefined {
    return this.#byId.get(`${stage}-${key}`) as StageTaskOf<S> | undefined;
  }

  pending<S extends Stage>(stage: S): StageTaskOf<S>[] {
    return this.of(stage).filter(({ state }) => state === 'pending');
  }
}

export function newTask<S extends Stage>(stage: S, key: string): z.infer<typeof common> & { stage: S } {
  const unspent = { attempt: 1, costUsd: 0 };
  return { id: `${stage}-${key}`, stage, state: 'pending', ...unspent, reused: false, reads: [], searched: [] };
}

export function newHunt(hunted: HuntTask, origin: string): StageTaskOf<'hunt'> {
  return { ...newTask('hunt', taskKey(hunted)), task: hunted, origin, sweep: [] };
}

export function taskKey({ attack_class: bugClass, scope_hint: hint, target_files: files }: HuntTask): string {
  return digest([bugClass.toLowerCase(), hint.trim().toLowerCase(), files.toSorted()], 12);
}

export function citedText({ excerpt, line_start: start, line_end: end }: PinnedLocation): string {
  return excerpt?.lines.slice(start - excerpt.first_line, end - excerpt.first_line + 1).join('\n') ?? '';
}
