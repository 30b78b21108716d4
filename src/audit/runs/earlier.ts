// What one run hands to the next.
import { relocate, unchangedAround } from '../fingerprint.ts';
import { type Finding, isUnreachable, worstSeverity } from '../pipeline/findings.ts';
import { citedText, type Claim } from '../pipeline/stage-task.ts';
import { byFingerprint, readEntries, type ReportEntry } from '../report/entries.ts';
import type { Source } from '../source.ts';
import { pin } from '../stages/claims.ts';
import { decisionsOf, isAbout, type TriageDecision } from '../triage/decision.ts';
import { type Audit, type EarlierClaim, isExcluded, type RunInputs } from './run.ts';

export interface OpenClaim {
  claim: Claim & Pick<EarlierClaim, 'restsOn' | 'touched'>;
  standing: 'reported' | 'unreachable' | 'undecided';
  triage?: Pick<TriageDecision, 'state' | 'reason'>;
}

/** What is known from before a run. `previous` are the open findings of the run before it. */
interface Memory {
  previous: OpenClaim[];
  baseline?: OpenClaim[];
  decisions?: Map<string, TriageDecision>;
  changedFiles?: string[];
}

type CapturedFiles = Pick<RunInputs, 'files' | 'leftOut' | 'context' | 'changes' | 'deleted'>;

/** The findings that are open after a run. One that was reported stays so until changed code and a verdict say that it is gone. */
export function openFindings(audit: Audit): OpenClaim[] {
  const open = new Map<string, OpenClaim>();
  const decisions = decisionsOf(audit);
  for (const claim of audit.inputs.earlier) {
    const decision = decisions.get(claim.fingerprint);
    const triage = decision && isAbout(decision, claim) ? decision : undefined;
    const standing = claim.reported ? 'reported' : triage ? 'undecided' : 'unreachable';
    open.set(claim.fingerprint, { claim, standing, triage });
  }
  for (const [fingerprint, { entry, member }] of byFingerprint(readEntries(audit))) {
    const { earlier, decision } = member;
    const cause = entry.list === 'findings' ? undefined : entry.cause;
    const keep = (standing: OpenClaim['standing'], triage?: TriageDecision): void =>
      void open.set(fingerprint, { claim: handOn(member, entry), standing, triage });
    if (cause === 'disputed' || member.claim.anchor === null) continue;
    if (entry.triage) keep(cause === undefined || earlier?.reported ? 'reported' : 'undecided', decision);
    else if (isUnreachable(member)) keep('unreachable');
    else if (cause === undefined) keep('reported');
    else if (cause === 'rejected') open.delete(fingerprint);
    else if (cause === 'undecided' && !earlier?.reported) keep('undecided');
  }
  return [...open.values()];
}

function handOn({ claim }: Finding, { lead, members }: ReportEntry): OpenClaim['claim'] {
  const reads = members.flatMap(({ validate, trace }) => [...(validate?.reads ?? []), ...(trace?.reads ?? [])]);
  const places = [...members.map((member) => member.claim), ...(lead.trace?.result?.call_chain ?? [])];
  return {
    ...claim,
    severity: worstSeverity(members.filter((member) => member.claim.fingerprint === claim.fingerprint)),
    variant_of: claim.fingerprint === lead.claim.fingerprint ? undefined : lead.claim.fingerprint,
    restsOn: [...new Set([...places.map(({ file }) => file), ...reads.map(({ path }) => path)])],
    touched: false,
  };
}

/** What a new run inherits from the run before it, from a baseline and from triage. */
export function inherit(
  from: { before?: Audit; baseline?: OpenClaim[]; decisions: TriageDecision[]; incremental: boolean },
  captured: CapturedFiles,
  source: Source,
): Pick<RunInputs, 'earlier' | 'changedFiles' | 'baselineDecisions'> {
  const { before, incremental } = from;
  const previous = (before ? openFindings(before) : []).filter(
    ({ standing }) => standing === 'reported' || (standing === 'unreachable' && incremental),
  );
  // A baseline still lists what the run before has resolved, and the change that did it is no longer news.
  const wasReported = new Set(
    before?.inputs.earlier.flatMap(({ fingerprint, reported }) => (reported ? fingerprint : [])),
  );
  const baseline = from.baseline?.map((one) => ({
    ...one,
    claim: { ...one.claim, touched: wasReported.has(one.claim.fingerprint) },
  }));
  const baselineDecisions = (baseline ?? []).flatMap(({ claim, triage }) =>
    triage ? { ...triage, at: '', claim } : [],
  );
  const decisions = decisionsOf({ inputs: { baselineDecisions }, decisions: from.decisions });
  const changedFiles = before
    ? differingFiles(before.inputs.files, captured.files)
    : [...(captured.changes ?? []).map(({ path }) => path), ...captured.deleted];
  return {
    earlier: placeEarlier({ previous, baseline, decisions, changedFiles }, captured, source),
    changedFiles,
    baselineDecisions,
  };
}

function differingFiles(one: RunInputs['files'], other: RunInputs['files']): string[] {
  const byPath = Map.groupBy([...one, ...other], ({ path }) => path);
  return [...byPath].flatMap(([path, [first, second]]) => (first?.hash === second?.hash ? [] : path));
}

/** Finds the earlier findings in a new snapshot. With a baseline, only those in it are compared with. */
export function placeEarlier(memory: Memory, inputs: CapturedFiles, source: Source): EarlierClaim[] {
  const { previous, baseline, decisions = new Map<string, TriageDecision>() } = memory;
  const indexed = (known: OpenClaim[]): Map<string, OpenClaim> =>
    new Map(known.map((one) => [one.claim.fingerprint, one]));
  const [inPrevious, inBaseline] = [indexed(previous), indexed(baseline ?? [])];
  const open = new Map([...inPrevious, ...inBaseline]);
  const reviewed = inputs.changes && new Set([...inputs.changes.map(({ path }) => path), ...inputs.deleted]);
  const leftOut = new Set(inputs.leftOut.map(({ path }) => path));
  const changed = new Set(memory.changedFiles);
  const find = (old: Claim): ReturnType<typeof relocate> =>
    old.anchor ? relocate(source, old, old.anchor) : undefined;
  const hasNewVersion = ({ file, anchor }: Claim): boolean => source.file(file)?.hash !== anchor?.version;
  const decided = new Map(
    [...decisions].flatMap(([fingerprint, { claim }]) => (find(claim) ? [[fingerprint, claim]] : [])),
  );
  // A triaged finding that is not open is only there to be recognised.
  const watched = indexed([...decided.values()].map((claim) => ({ claim, standing: 'undecided' })));
  return [...new Map([...watched, ...open])].map(([fingerprint, { claim: compared, standing }]) => {
    // A baseline holds no model text, which the store may still have.
    const claim = inPrevious.get(fingerprint)?.claim ?? compared;
    const lead = (inPrevious.get(claim.variant_of ?? '') ?? open.get(claim.variant_of ?? ''))?.claim;
    const location = find(compared) ?? find(claim);
    const place = location && pin(source, location);
    const { file } = place ?? claim;
    const { touched = false, restsOn = [] } = claim;
    return {
      ...claim,
      ...(place ? { ...place, evidence: citedText(place) } : { excerpt: null }),
      reported: standing === 'reported',
      compared: baseline === undefined || inBaseline.has(fingerprint),
      comparedSeverity: compared.severity,
      stale: place === undefined,
      unchanged: place && unchangedAround(place, place.anchor, compared.anchor),
      fileChanged: hasNewVersion({ ...compared, file }),
      touched: touched || [claim, lead ?? claim].some(hasNewVersion) || restsOn.some((path) => changed.has(path)),
      triagedCode: decided.get(fingerprint)?.anchor?.code,
      inScope: open.has(fingerprint) && !leftOut.has(file) && (reviewed?.has(file) ?? !isExcluded(inputs, file)),
    };
  });
}
