import type { Audit, EarlierClaim } from '../runs/run.ts';
import { byFingerprint, isGone, type ReportEntry } from './entries.ts';
import type { Comparison, EarlierFinding, ReportedFinding } from './report.ts';

type Fate = 'resolved' | 'disputed' | 'unknown';

/** An earlier finding is resolved only by a verdict: never by silence, a failure, or lying outside the scope. */
export function compare(
  { run, inputs }: Audit,
  entries: ReportEntry[],
  findings: ReportedFinding[],
): Comparison | null {
  if (run.against === null) return null;
  const best = byFingerprint(entries);
  const fates = new Map<string, Fate>();
  for (const { fingerprint, compared, reported, triagedCode } of inputs.earlier) {
    const entry = best.get(fingerprint)?.entry;
    if (!compared || !reported || (entry ? entry.list === 'findings' || entry.triage : triagedCode)) continue;
    const isDisputed = entry?.list === 'unverified' && entry.cause === 'disputed';
    fates.set(fingerprint, isDisputed ? 'disputed' : entry && isGone(entry) ? 'resolved' : 'unknown');
  }
  const those = (fate: Fate): EarlierFinding[] =>
    inputs.earlier
      // A variant that shares its finding's fate needs no line of its own.
      .filter(({ fingerprint, variant_of: lead = '' }) => fates.get(fingerprint) === fate && fates.get(lead) !== fate)
      .map((earlier) => listed(earlier, best.get(earlier.fingerprint)?.entry));
  const fresh = findings.filter(({ status }) => status === 'new').length;
  return {
    against: run.against,
    new: fresh,
    persisting: findings.length - fresh,
    resolved: those('resolved'),
    disputed: those('disputed'),
    unknown: those('unknown'),
  };
}

function listed(earlier: EarlierClaim, entry: ReportEntry | undefined): EarlierFinding {
  const { fingerprint, title, severity, cwe, file, line_start, line_end, inScope } = earlier;
  const unchecked = inScope ? 'It has not been checked again.' : 'It lies outside what this run reviewed.';
  const reason = entry && 'reason' in entry ? entry.reason : unchecked;
  return { fingerprint, title, severity, cwe, file, line_start, line_end, reason };
}
