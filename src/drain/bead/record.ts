// All that the drain knows about one bead. It is stored, so a change here needs a new format version and a migration.
import * as z from 'zod';

/** What the agent asked for with its last tool call. */
const AgentDecision = z.object({
  kind: z.enum(['close', 'release', 'ask']),
  text: z.string(),
  subject: z.string().optional(),
});

/** An attempt that is under way, or was interrupted and will be continued. */
const Attempt = z.object({
  step: z.enum(['work', 'continue', 'follow_up', 'repair', 'inspect', 'check', 'land']),
  /** Of the step's session. It changes once that session's outcome is recorded. */
  jobId: z.string(),
  /** The latest job that was dispatched. */
  sentId: z.string().optional(),
  sessionId: z.string().optional(),
  /** The agent that the session belongs to. By default `claude`. */
  agent: z.string().optional(),
  batches: z.number(),
  repairs: z.number(),
  /** Why the work did not land, for the repair session. */
  problem: z.string().optional(),
  decision: AgentDecision.optional(),
  lastWords: z.array(z.string()),
  denials: z.array(z.string()),
  /** Digests of the parts of the bead's text that the agent has been given. */
  heard: z.array(z.string()).optional(),
  /** A line on each file that the work seems to need and that will not land. */
  leftOut: z.array(z.string()).optional(),
  /** What the work has been sent back for once already. */
  warned: z.array(z.enum(['empty', 'left_out'])).optional(),
  /** The commit that the checks have passed. */
  checked: z.string().optional(),
  /** Why a check wants a person to look at that commit. */
  heldBecause: z.string().optional(),
  /** The commit that a person has approved. */
  approved: z.string().optional(),
});

const BeadClaim = z.object({
  /** To be restored. */
  assignee: z.string(),
  /** A landing of this claim is on `branch`, after `since`. */
  branch: z.string(),
  since: z.string().optional(),
});

/** How an attempt ended. Only `failed` and `released` count against the bead. */
const Ending = z.discriminatedUnion('result', [
  /** `again` says that the bead was closed for this landing before, and git put an older tracker file in place. */
  z.object({
    result: z.literal('landed'),
    commit: z.string().optional(),
    summary: z.string(),
    again: z.boolean().optional(),
  }),
  /** Without `retryAt`, the bead is abandoned. */
  z.object({ result: z.enum(['failed', 'released']), reason: z.string(), retryAt: z.number().optional() }),
  z.object({ result: z.enum(['interrupted', 'unlanded', 'asked']), reason: z.string() }),
]);

const Ticket = z.object({
  reason: z.string(),
  waitsIn: z.enum(['this_run', 'any_run']),
  holdsUpAll: z.boolean(),
  approval: z.object({ head: z.string(), heldBecause: z.string().optional() }).optional(),
  data: z.unknown(),
});

/** A stage with a claim is recorded before the tracker shows the bead as ours, and left after it no longer does. */
const BeadStage = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('open'), retryAt: z.number().optional() }),
  z.object({ kind: z.literal('claiming'), claim: BeadClaim }),
  z.object({ kind: z.literal('working'), claim: BeadClaim }),
  /** `on` says who knows when the wait is over: git, once the user has left the bead's branch, or the lander. */
  z.object({ kind: z.literal('waiting'), claim: BeadClaim, on: z.enum(['branch', 'lander']), ticket: Ticket }),
  /** It was cut off, and only the landing branch can say whether its work landed first. */
  z.object({ kind: z.literal('interrupted'), claim: BeadClaim, reason: z.string() }),
  /** The tracker is still to be told. */
  z.object({ kind: z.literal('settling'), claim: BeadClaim, ending: Ending }),
  /** It is `blocked` in the tracker until a person reopens it. */
  z.object({
    kind: z.literal('parked'),
    why: z.enum(['abandoned', 'question', 'undone', 'stopped']),
    text: z.string(),
  }),
  /** `identity` tells the bead from a later one with the same id. */
  z.object({
    kind: z.literal('closed'),
    commit: z.string().optional(),
    at: z.number(),
    identity: z.string().optional(),
  }),
]);

export const BeadRecord = z.object({
  id: z.string(),
  stage: BeadStage,
  attempts: z.number(),
  failures: z.number(),
  costUsd: z.number(),
  lastError: z.string().optional(),
  /** Where the bead's branch was when we last wrote or inspected it. Absent while it has no work. */
  head: z.string().optional(),
  /** The commit of the landing branch that the bead's branch was last brought up to. */
  base: z.string().optional(),
  /** Files on the bead's branch whose conflicts may be unresolved. */
  conflicts: z.array(z.string()),
  /** It has waited for approval, so changed work needs one too, in whatever mode a later run lands. */
  needsApproval: z.boolean().optional(),
  attempt: Attempt.optional(),
});

export type BeadRecord = Readonly<z.infer<typeof BeadRecord>>;
export type BeadStage = z.infer<typeof BeadStage>;
export type Attempt = Readonly<z.infer<typeof Attempt>>;
export type AgentDecision = z.infer<typeof AgentDecision>;
export type BeadClaim = z.infer<typeof BeadClaim>;
export type Ending = z.infer<typeof Ending>;

/** A record whose attempt is under way. */
export type WorkingRecord = BeadRecord & { readonly attempt: Attempt };

export function newRecord(id: string): BeadRecord {
  return { id, stage: { kind: 'open' }, attempts: 0, failures: 0, costUsd: 0, conflicts: [] };
}

export function claimOf({ stage }: BeadRecord): BeadClaim | undefined {
  return 'claim' in stage ? stage.claim : undefined;
}

/** When its backoff ends, or 0. */
export function retryTime(record: BeadRecord | undefined): number {
  return (record?.stage.kind === 'open' && record.stage.retryAt) || 0;
}
