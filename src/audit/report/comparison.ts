import type { Audit, Earlier } from '../runs/run.ts';
import type { Entry } from './entries.ts';
import type { Comparison, EarlierFinding, ReportedFinding } from './report.ts';

/** An earlier finding is resolved only by a verdict: never by silence, a failure, or lying outside the scope. */
export function compare({ run, ground }: Audit, entries: Entry[], findings: ReportedFinding[]): Comparison | null {
  if (run.against === null) return null;
  const entryOf = new Map(entries.flatMap((entry) => entry.members.map(({ claim }) => [claim.fingerprint, entry])));
  const resolved: EarlierFinding[] = [];
  const unknown: EarlierFinding[] = [];
  for (const earlier of ground.earlier.filter(({ compared, reported }) => compared && reported)) {
    const entry = entryOf.get(earlier.fingerprint);
    if (entry?.list === 'findings') continue;
    const reason = earlier.inScope ? 'It has not been checked again.' : 'It lies outside what this run reviewed.';
    (entry && isGone(entry) ? resolved : unknown).push(listed(earlier, entry?.reason ?? reason));
  }
  const fresh = findings.filter(({ status }) => status === 'new').length;
  return { against: run.against, new: fresh, persisting: findings.length - fresh, resolved, unknown };
}

export function isGone(entry: Entry): boolean {
  return entry.list === 'dismissed' && entry.cause !== 'out_of_scope';
}

function listed(
  { fingerprint, title, severity, cwe, file, line_start, line_end }: Earlier,
  reason: string,
): EarlierFinding {
  return { fingerprint, title, severity, cwe, file, line_start, line_end, reason };
}
