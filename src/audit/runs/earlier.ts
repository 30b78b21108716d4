// What one run hands to the next.
import { relocate, unchangedAround } from '../fingerprint.ts';
import { isUnreachable } from '../pipeline/findings.ts';
import { citedText, type Claim } from '../pipeline/stage-task.ts';
import { readEntries } from '../report/entries.ts';
import type { Source } from '../source.ts';
import { pin } from '../stages/claims.ts';
import { type Audit, type EarlierClaim, isExcluded, type RunInputs } from './run.ts';

export interface OpenClaim {
  claim: Claim;
  standing: 'reported' | 'unreachable' | 'undecided';
}

/** The findings that are open after a run. One that was reported stays so until a verdict says that it is gone. */
export function openFindings(audit: Audit): OpenClaim[] {
  const open = new Map<string, OpenClaim>();
  for (const claim of audit.inputs.earlier) {
    open.set(claim.fingerprint, { claim, standing: claim.reported ? 'reported' : 'unreachable' });
  }
  for (const entry of readEntries(audit)) {
    for (const member of entry.members) {
      const { earlier } = member;
      const claim = { ...member.claim, variant_of: member === entry.lead ? undefined : entry.lead.claim.fingerprint };
      const cause = entry.list === 'findings' ? undefined : entry.cause;
      if (isUnreachable(member)) open.set(claim.fingerprint, { claim, standing: 'unreachable' });
      else if (cause === undefined) open.set(claim.fingerprint, { claim, standing: 'reported' });
      else if (cause === 'rejected') open.delete(claim.fingerprint);
      else if (cause === 'undecided' && !earlier?.reported)
        open.set(claim.fingerprint, { claim, standing: 'undecided' });
    }
  }
  return [...open.values()];
}

/** Finds the earlier findings in a new snapshot. With a baseline, only those in it are compared with. */
export function placeEarlier(
  { previous, baseline }: { previous: OpenClaim[]; baseline?: OpenClaim[] },
  inputs: Pick<RunInputs, 'files' | 'leftOut' | 'context' | 'changes' | 'deleted'>,
  source: Source,
): EarlierClaim[] {
  const byFingerprint = (known: OpenClaim[]): Map<string, OpenClaim> =>
    new Map(known.map((one) => [one.claim.fingerprint, one]));
  const [inPrevious, inBaseline] = [byFingerprint(previous), byFingerprint(baseline ?? [])];
  const reviewed = inputs.changes && new Set([...inputs.changes.map(({ path }) => path), ...inputs.deleted]);
  const leftOut = new Set(inputs.leftOut.map(({ path }) => path));
  return [...new Map([...inPrevious, ...inBaseline])].map(([fingerprint, { claim: compared, standing }]) => {
    // A baseline holds no model text, which the store may still have.
    const claim = inPrevious.get(fingerprint)?.claim ?? compared;
    const find = (old: Claim): ReturnType<typeof relocate> =>
      old.anchor ? relocate(source, old, old.anchor) : undefined;
    const location = find(compared) ?? find(claim);
    const place = location && pin(source, location);
    const { file } = place ?? claim;
    return {
      ...claim,
      ...(place ? { ...place, evidence: citedText(place) } : { excerpt: null }),
      reported: standing === 'reported',
      compared: baseline === undefined || inBaseline.has(fingerprint),
      stale: place === undefined,
      unchanged: place && unchangedAround(place, place.anchor, compared.anchor),
      fileChanged: source.file(file)?.hash !== compared.anchor?.version,
      inScope: !leftOut.has(file) && (reviewed?.has(file) ?? !isExcluded(inputs, file)),
    };
  });
}
