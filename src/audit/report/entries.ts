import { posix } from 'node:path';
import { type Finding, type FindingGroup, isConfirmed, isUnreachable, readFindings } from '../pipeline/findings.ts';
import type { StageTask } from '../pipeline/stage-task.ts';
import type { Audit, RunInputs } from '../runs/run.ts';
import type { TriageDecision } from '../triage/decision.ts';
import type { AuditReport } from './report.ts';

type Outcome =
  | { list: 'findings' }
  | { list: 'unverified'; cause: AuditReport['unverified'][number]['cause']; reason: string }
  | { list: 'dismissed'; cause: AuditReport['dismissed'][number]['cause']; reason: string };

/** One item of the report: its lead, and all that was merged with it. A `triage` decision overrules its outcome. */
export type ReportEntry = Outcome & { lead: Finding; members: Finding[]; rootCause?: string; triage?: TriageDecision };

const STRONGEST_FIRST = ['findings', 'unverified', 'dismissed'];

/** Puts every finding of a run in exactly one entry. Reported ones come first, and dismissed ones last. */
export function readEntries(audit: Audit): ReportEntry[] {
  const { byKey, groups } = readFindings(audit);
  const unconfirmed = [...byKey.values()].filter((finding) => !isConfirmed(finding));
  const entries = [
    ...groups.map(groupEntry),
    ...unconfirmed.map((lead) => ({ ...outcomeOf(lead), lead, members: [lead] })),
  ];
  entries.sort((a, b) => STRONGEST_FIRST.indexOf(a.list) - STRONGEST_FIRST.indexOf(b.list));
  const speaking = new Set(
    byFingerprint(entries)
      .values()
      .map(({ entry }) => entry),
  );
  return entries.map((entry) => (speaking.has(entry) ? withTriage(withDispute(entry, audit)) : entry));
}

/** Of several claims about the same code, the one that fared best speaks for the fingerprint. */
export function byFingerprint(entries: ReportEntry[]): Map<string, { entry: ReportEntry; member: Finding }> {
  const best = new Map<string, { entry: ReportEntry; member: Finding }>();
  for (const entry of entries) {
    for (const member of [entry.lead, ...entry.members]) best.getOrInsert(member.claim.fingerprint, { entry, member });
  }
  return best;
}

/** A verdict says that it is not there, or out of reach. */
export function isGone(entry: ReportEntry): entry is ReportEntry & { list: 'dismissed' } {
  return entry.list === 'dismissed' && entry.cause !== 'out_of_scope' && entry.triage === undefined;
}

/** Only changed code resolves a finding. Without that, two models merely disagree. */
function withDispute(entry: ReportEntry, { inputs }: Audit): ReportEntry {
  const known = entry.members.filter(({ earlier }) => earlier?.reported);
  if (!isGone(entry) || known.length === 0 || known.some((member) => hasChanged(member, inputs))) return entry;
  return { ...entry, list: 'unverified', cause: 'disputed' };
}

/** Whether a file has changed that the finding rested on when it was reported, or that the new verdict rests on. */
function hasChanged({ earlier, validate, trace }: Finding, { changedFiles }: RunInputs): boolean {
  // Runs of the store's format 1 did not record this.
  if (changedFiles === undefined || earlier?.touched) return true;
  const seen = new Set([validate, trace].flatMap((task) => task?.reads.map(({ path }) => path) ?? []));
  const words = new Set(`${validate?.result?.rationale} ${trace?.result?.rationale}`.match(/[\w.-]*\w/g));
  return changedFiles.some((path) => seen.has(path) || words.has(posix.basename(path)));
}

/** An accepted flaw can still be fixed, and is then resolved like any other. */
function withTriage(entry: ReportEntry): ReportEntry {
  const { decision, triaged, inScope } = entry.lead;
  return triaged && inScope && !(decision?.state === 'accepted' && isGone(entry))
    ? { ...entry, triage: decision }
    : entry;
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
