import type { Audit, EarlierClaim } from '../runs/run.ts';
import type { ReportEntry } from './entries.ts';
import type { Comparison, EarlierFinding, ReportedFinding } from './report.ts';

/** An earlier finding is resolved only by a verdict: never by silence, a failure, or lying outside the scope. */
export function compare(
  { run, inputs }: Audit,
  entries: ReportEntry[],
  findings: ReportedFinding[],
): Comparison | null {
  if (run.against === null) return null;
  const entryOf = new Map(entries.flatMap((entry) => entry.members.map(({ claim }) => [claim.fingerprint, entry])));
  const fates = new Map<string, 'resolved' | 'unknown'>();
  for (const { fingerprint, compared, reported } of inputs.earlier) {
    const entry = entryOf.get(fingerprint);
    if (!compared || !reported || entry?.list === 'findings') continue;
    fates.set(fingerprint, entry && isGone(entry) ? 'resolved' : 'unknown');
  }
  const [resolved = [], unknown = []] = ['resolved', 'unknown'].map((fate) =>
    inputs.earlier
      // A variant that shares its finding's fate needs no line of its own.
      .filter(({ fingerprint, variant_of: lead = '' }) => fates.get(fingerprint) === fate && fates.get(lead) !== fate)
      .map((earlier) => listed(earlier, entryOf.get(earlier.fingerprint))),
  );
  const fresh = findings.filter(({ status }) => status === 'new').length;
  return { against: run.against, new: fresh, persisting: findings.length - fresh, resolved, unknown };
}

export function isGone(entry: ReportEntry): boolean {
  return entry.list === 'dismissed' && entry.cause !== 'out_of_scope';
}

function listed(earlier: EarlierClaim, entry: ReportEntry | undefined): EarlierFinding {
  const { fingerprint, title, severity, cwe, file, line_start, line_end, inScope } = earlier;
  const unchecked = inScope ? 'It has not been checked again.' : 'It lies outside what this run reviewed.';
  const reason = entry && 'reason' in entry ? entry.reason : unchecked;
  return { fingerprint, title, severity, cwe, file, line_start, line_end, reason };
}
