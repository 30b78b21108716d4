// The format of `paths.state`. A change to it needs a new version and a migration.
import * as z from 'zod';

export const FORMAT = 'atari-drain';
export const VERSION = 1;

const Verdict = z.object({ kind: z.enum(['close', 'release']), text: z.string() });

/** An attempt that is under way, or was interrupted and will be continued. */
const Progress = z.object({
  step: z.enum(['work', 'continue', 'follow_up', 'repair', 'land']),
  /** Of the step's session. It changes once that session's outcome is recorded. */
  jobId: z.string(),
  /** The latest job that was dispatched. */
  sentId: z.string().optional(),
  sessionId: z.string().optional(),
  batches: z.number(),
  repairs: z.number(),
  /** Why the work did not land, for the repair session. */
  problem: z.string().optional(),
  /** What the agent asked for. */
  verdict: Verdict.optional(),
  /** The agent's summary from before a repair, which stands unless it gives another. */
  summary: z.string().optional(),
  lastWords: z.array(z.string()),
  denials: z.array(z.string()),
  /** The commit that the audit's recheck has passed. */
  rechecked: z.string().optional(),
});

/** Recorded before the tracker says so, and removed after the tracker no longer does. */
const Claim = z.object({
  /** To be restored. */
  assignee: z.string(),
  /** A landing of this claim is on `branch`, after `since`. */
  branch: z.string(),
  since: z.string().optional(),
  /** What the tracker is still to be told. */
  ending: z
    .discriminatedUnion('status', [
      z.object({ status: z.literal('closed'), closeReason: z.string(), commit: z.string().optional() }),
      z.object({ status: z.enum(['open', 'blocked']), comment: z.string().optional() }),
    ])
    .optional(),
});

const BeadRecord = z.object({
  id: z.string(),
  attempts: z.number(),
  failures: z.number(),
  costUsd: z.number(),
  retryAt: z.number().optional(),
  lastError: z.string().optional(),
  abandoned: z.boolean().optional(),
  /** Where the bead's branch was when we last wrote or submitted it. */
  head: z.string().optional(),
  /** The commit of the landing branch that the bead's branch was last brought up to. */
  base: z.string().optional(),
  /** Files on the bead's branch whose conflicts may be unresolved. */
  conflicts: z.array(z.string()),
  progress: Progress.optional(),
  claim: Claim.optional(),
});

const Landing = z.object({
  id: z.string(),
  commit: z.string().optional(),
  at: z.number(),
  attempts: z.number(),
  costUsd: z.number(),
});

export const StoredState = z.object({
  format: z.literal(FORMAT),
  version: z.literal(VERSION),
  /** The top-level item that is being worked through. */
  focus: z.string().optional(),
  /** The latest run, for `atari status` after it. */
  run: z
    .object({
      startedAt: z.string(),
      branch: z.string(),
      landed: z.number(),
      costUsd: z.number(),
      stopReason: z.string().optional(),
    })
    .optional(),
  beads: z.array(BeadRecord),
  /** The most recent ones. */
  landings: z.array(Landing),
});

export type StoredState = z.infer<typeof StoredState>;
export type BeadRecord = z.infer<typeof BeadRecord>;
export type Progress = z.infer<typeof Progress>;
export type Verdict = z.infer<typeof Verdict>;
export type Landing = z.infer<typeof Landing>;
export type ClaimEnding = NonNullable<z.infer<typeof Claim>['ending']>;
