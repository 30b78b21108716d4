import { anchorAt, cweFamily, digest, fingerprintOf } from '../fingerprint.ts';
import type { Claim, PinnedLocation } from '../pipeline/stage-task.ts';
import type { Location } from '../report/report.ts';
import type { EarlierClaim } from '../runs/run.ts';
import type { Source } from '../source.ts';
import type { RawClaim } from './answers.ts';
import { locationProblem, quoteProblem } from './citations.ts';

/** By how many lines two citations of one flaw may differ. */
const DRIFT_LINES = 3;

/** Checks a hunter's finding against the snapshot, and names it. `origin` is unique to this raw finding. */
export function toClaim(raw: RawClaim, origin: unknown, source: Source, earlier: EarlierClaim[]): Claim {
  const finding = { ...raw, file: source.tidy(raw.file), finding_id: `f-${digest(origin, 10)}` };
  const miscited = locationProblem(source, finding) ?? quoteProblem(source, finding, finding.evidence);
  if (miscited !== undefined) {
    const fingerprint = digest(['miscited', finding.file, finding.line_start, finding.cwe, finding.evidence]);
    return { ...finding, fingerprint, miscited, excerpt: null, anchor: null };
  }
  const claim = { ...finding, ...pin(source, finding) };
  const known = earlier
    .filter((old) => isSameFlaw(claim, old, source))
    .sort((a, b) => drift(claim, a) - drift(claim, b))[0];
  let fingerprint = fingerprintOf(claim, claim.anchor);
  // A new copy of known code would otherwise take the name of the old one.
  while (earlier.some((old) => old.fingerprint === fingerprint)) fingerprint = digest(fingerprint);
  return { ...claim, fingerprint: known?.fingerprint ?? fingerprint };
}

export function pin(
  source: Source,
  location: Location,
): PinnedLocation & { anchor: NonNullable<PinnedLocation['anchor']> } {
  const { file, line_start, line_end } = location;
  return { file, line_start, line_end, excerpt: source.excerpt(location), anchor: anchorAt(source, location) };
}

/** Lines that the earlier finding did not cite count only in an unchanged file: elsewhere they may be a new flaw. */
function isSameFlaw(claim: PinnedLocation & { cwe: string }, old: EarlierClaim, source: Source): boolean {
  if (cweFamily(claim.cwe) !== cweFamily(old.cwe)) return false;
  if (old.stale) {
    const renamed = source.file(old.file) === undefined && claim.anchor?.copy === old.anchor?.copy;
    return renamed && claim.anchor?.code === old.anchor?.code;
  }
  if (claim.file !== old.file) return false;
  if (claim.anchor?.code === old.anchor?.code && claim.anchor?.copy === old.anchor?.copy) return true;
  return drift(claim, old) <= DRIFT_LINES && (contains(old, claim) || (!old.fileChanged && contains(claim, old)));
}

function contains(outer: Location, inner: Location): boolean {
  return outer.line_start <= inner.line_start && inner.line_end <= outer.line_end;
}

function drift(a: Location, b: Location): number {
  return Math.abs(a.line_start - b.line_start) + Math.abs(a.line_end - b.line_end);
}
