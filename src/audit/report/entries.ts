import { type Finding, type FindingGroup, isConfirmed, isUnreachable, readFindings } from '../pipeline/findings.ts';
import type { StageTask } from '../pipeline/stage-task.ts';
import type { Audit } from '../runs/run.ts';
import type { AuditReport } from './report.ts';

type Outcome =
  | { list: 'findings' }
  | { list: 'unverified'; cause: AuditReport['unverified'][number]['cause']; reason: string }
  | { list: 'dismissed'; cause: AuditReport['dismissed'][number]['cause']; reason: string };

/** One item of the report: its lead, and all that was merged with it. */
export type ReportEntry = Outcome & { lead: Finding; members: Finding[]; rootCause?: string };

/** Puts every finding of a run in exactly one entry. */
export function readEntries(audit: Audit): ReportEntry[] {
  const { byKey, groups } = readFindings(audit);
  const unconfirmed = [...byKey.values()].filter((finding) => !isConfirmed(finding));
  return [...groups.map(groupEntry), ...unconfirmed.map((lead) => ({ ...outcomeOf(lead), lead, members: [lead] }))];
}

function groupEntry({ members, rootCause, reached }: FindingGroup): ReportEntry {
  if (reached) return { list: 'findings', lead: reached, members, rootCause };
  const open = members.filter((member) => !isUnreachable(member));
  const lead = (open.find(({ trace }) => trace) ?? open[0] ?? members[0]) as Finding;
  const reason = lead.trace?.result?.rationale;
  const entry = { lead, members, rootCause };
  if (reason === undefined) return { ...unchecked('Trace', lead.trace), ...entry };
  return isUnreachable(lead)
    ? { list: 'dismissed', cause: 'unreachable', reason, ...entry }
    : { list: 'unverified', cause: 'undecided', reason, ...entry };
}

function outcomeOf({ claim, inScope, validate }: Finding): Outcome {
  if (claim.miscited !== undefined) return { list: 'unverified', cause: 'citation', reason: claim.miscited };
  if (!inScope) return { list: 'dismissed', cause: 'out_of_scope', reason: 'The change does not touch this file.' };
  if (validate?.result === undefined) return unchecked('Validate', validate);
  const { verdict, rationale: reason } = validate.result;
  return verdict === 'rejected'
    ? { list: 'dismissed', cause: 'rejected', reason }
    : { list: 'unverified', cause: 'undecided', reason };
}

function unchecked(stage: string, task: StageTask | undefined): Outcome {
  return task?.failure
    ? { list: 'unverified', cause: 'failed', reason: `${stage} failed: ${task.failure.reason}` }
    : { list: 'unverified', cause: 'pending', reason: `${stage} has not answered yet.` };
}
