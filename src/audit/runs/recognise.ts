// Which earlier finding a claim is about. Models cite one flaw with other lines and a sibling class from run to run.
import { areSiblings, cweFamily } from '../fingerprint.ts';
import type { Claim } from '../pipeline/stage-task.ts';
import type { Location } from '../report/report.ts';
import type { Source } from '../source.ts';
import type { EarlierClaim } from './run.ts';

/** By how many lines, at both ends together, a citation within an earlier one may differ and be plainly the same. */
const DRIFT_LINES = 3;
/** How far from an earlier citation one that does not overlap it may lie. */
const NEAR_LINES = 2;
const RUNS_ON = /[,:+\\([{>=&|%.]\s*$|^\s*@/;

/**
 * The earlier finding for each claim that has one. An earlier finding takes in a loose match only if no other claim of
 * the answer fits it better, so that two flaws side by side stay two.
 */
export function recognise(claims: Claim[], earlier: EarlierClaim[], source: Source): Map<Claim, EarlierClaim> {
  const pairs = claims
    .filter(({ miscited }) => miscited === undefined)
    .flatMap((claim) =>
      earlier.flatMap((old) => {
        const plain = isPlainMatch(claim, old, source);
        return plain || isLooseMatch(claim, old, source) ? [{ claim, old, plain }] : [];
      }),
    )
    .sort((a, b) => Number(b.plain) - Number(a.plain) || drift(a.claim, a.old) - drift(b.claim, b.old));
  const known = new Map<Claim, EarlierClaim>();
  const taken = new Set<EarlierClaim>();
  for (const { claim, old, plain } of pairs) {
    if (known.has(claim) || (!plain && taken.has(old))) continue;
    known.set(claim, old);
    taken.add(old);
  }
  return known;
}

function isPlainMatch(claim: Claim, old: EarlierClaim, source: Source): boolean {
  const sameCode = claim.anchor?.code === old.anchor?.code && claim.anchor?.copy === old.anchor?.copy;
  const samePlace = old.stale
    ? sameCode && source.file(old.file) === undefined
    : claim.file === old.file && (sameCode || (contains(old, claim) && drift(claim, old) <= DRIFT_LINES));
  return samePlace && cweFamily(claim.cwe) === cweFamily(old.cwe);
}

/** Lines that the earlier finding did not cite count only where they are unchanged: new ones may be a new flaw. */
function isLooseMatch(claim: Claim, old: EarlierClaim, source: Source): boolean {
  if (old.stale || claim.file !== old.file || !areSiblings(claim.cwe, old.cwe)) return false;
  if (old.fileChanged && !contains(old.unchanged ?? old, claim)) return false;
  const [above, below] = [Math.min(claim.line_end, old.line_end), Math.max(claim.line_start, old.line_start)];
  if (below - above > NEAR_LINES) return false;
  // A triage decision would hide the flaw next door, so it reaches no further than its own statement.
  const between = source.lines(claim.file).slice(above - 1, below - 1);
  return old.triagedCode === undefined || between.every((line) => RUNS_ON.test(line));
}

function contains(outer: Omit<Location, 'file'>, inner: Location): boolean {
  return outer.line_start <= inner.line_start && inner.line_end <= outer.line_end;
}

function drift(a: Location, b: Location): number {
  return Math.abs(a.line_start - b.line_start) + Math.abs(a.line_end - b.line_end);
}
