import { anchorAt, digest, fingerprintOf } from '../fingerprint.ts';
import type { Claim, PinnedLocation } from '../pipeline/stage-task.ts';
import type { Location } from '../report/report.ts';
import { recognise } from '../runs/recognise.ts';
import type { EarlierClaim } from '../runs/run.ts';
import type { Source } from '../source.ts';
import type { RawClaim } from './answers.ts';
import { findFile, locateQuote } from './citations.ts';

/** `unfit` says what is known to be wrong with it already. */
export type CitedClaim = RawClaim & Pick<Claim, 'tool'> & { unfit?: string };

/** Checks the claims of one answer against the snapshot, and names them. `origin` is unique to that answer. */
export function toClaims(cited: CitedClaim[], origin: unknown, source: Source, earlier: EarlierClaim[]): Claim[] {
  const claims = cited.map(({ unfit, ...raw }, at): Claim => {
    const claim = { ...raw, file: findFile(source, raw.file), finding_id: `f-${digest([origin, at, raw], 10)}` };
    const location = unfit ?? locateQuote(source, claim, claim.evidence);
    if (typeof location === 'string') {
      const fingerprint = digest(['miscited', claim.file, claim.line_start, claim.cwe, claim.evidence]);
      return { ...claim, fingerprint, miscited: location, excerpt: null, anchor: null };
    }
    const pinned = { ...claim, ...pin(source, location) };
    let fingerprint = fingerprintOf(pinned, pinned.anchor);
    // A new copy of known code would otherwise take the name of the old one.
    while (earlier.some((old) => old.fingerprint === fingerprint)) fingerprint = digest(fingerprint);
    return { ...pinned, fingerprint };
  });
  const known = recognise(claims, earlier, source);
  return claims.map((claim) => ({ ...claim, fingerprint: known.get(claim)?.fingerprint ?? claim.fingerprint }));
}

export function pin(source: Source, location: Location): PinnedLocation & { anchor: NonNullable<Claim['anchor']> } {
  const { file, line_start, line_end } = location;
  return { file, line_start, line_end, excerpt: source.excerpt(location), anchor: anchorAt(source, location) };
}
