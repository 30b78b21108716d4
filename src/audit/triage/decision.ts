// What a maintainer has decided about a finding.
import * as z from 'zod';
import { type Claim, claimSchema } from '../pipeline/stage-task.ts';

/** What `audit triage --as` takes. `open` takes a decision back, also one that a baseline holds. */
export const TRIAGE_STATES = ['false-positive', 'accepted', 'open'] as const;

export const decisionSchema = z.object({
  state: z.enum(TRIAGE_STATES),
  reason: z.string(),
  /** ISO 8601. Empty for one from a baseline. */
  at: z.string(),
  /** The finding as it stood, with the severity that the report gave it. */
  claim: claimSchema,
  /** A hash of the whole snapshot. A baseline has none. */
  tree: z.string().optional(),
});
export type TriageDecision = z.infer<typeof decisionSchema>;

/** The decisions in force, by fingerprint. The store's own win over a baseline's. */
export function decisionsOf(audit: {
  inputs: { baselineDecisions?: TriageDecision[] };
  decisions?: TriageDecision[];
}): Map<string, TriageDecision> {
  const all = [...(audit.inputs.baselineDecisions ?? []), ...(audit.decisions ?? [])];
  const latest = new Map(all.map((decision) => [decision.claim.fingerprint, decision]));
  return new Map([...latest].filter(([, { state }]) => state !== 'open'));
}

/** Whether a decision was made on this very code. `triagedCode` speaks for a claim that cites it with other lines. */
export function isAbout(
  { claim: { anchor } }: TriageDecision,
  claim: Claim & { stale?: boolean; triagedCode?: string },
): boolean {
  return (
    (anchor?.code === claim.anchor?.code && !claim.stale) || (anchor !== null && anchor.code === claim.triagedCode)
  );
}
