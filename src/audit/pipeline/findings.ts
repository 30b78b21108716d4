// Where each finding stands, read from the tasks of a run.
import { digest } from '../fingerprint.ts';
import { SEVERITIES, type Severity } from '../report/report.ts';
import { type Audit, type EarlierClaim, isExcluded, type RunInputs } from '../runs/run.ts';
import { decisionsOf, isAbout, type TriageDecision } from '../triage/decision.ts';
import { citedText, type Claim, type StageTaskOf, type StageTasks } from './stage-task.ts';

/** A claim that is judged, with those about the same code that need no judging of their own. */
export interface Finding {
  /** Names its tasks. It is the fingerprint, with a suffix when another claim about that code came first. */
  key: string;
  claim: Claim;
  repeats: Claim[];
  /** Validate's rating, or else the worst that was claimed. */
  severity: Severity;
  earlier?: EarlierClaim;
  /** No hunter raised it in this run: it is the earlier finding, checked again. */
  rechecked: boolean;
  inScope: boolean;
  /** The maintainers' decision about this very code, and whether it still holds. */
  decision?: TriageDecision;
  triaged: boolean;
  validate?: StageTaskOf<'validate'>;
  trace?: StageTaskOf<'trace'>;
}

/** Confirmed findings with one root cause, the best one to show first. */
export interface FindingGroup {
  members: Finding[];
  rootCause?: string;
  /** The member that outside input reaches. */
  reached?: Finding;
}

export interface Findings {
  byKey: Map<string, Finding>;
  groups: FindingGroup[];
}

const wordings = new WeakMap<Claim, string>();
const treeHashes = new WeakMap<RunInputs, string>();

export function readFindings(audit: Audit): Findings {
  const { inputs, tasks } = audit;
  const findingOf = findingMaker(audit);
  const hunts = tasks.of('hunt').toSorted((a, b) => (a.answerNumber ?? 0) - (b.answerNumber ?? 0));
  const answers = [inputs.imported ?? [], ...hunts.map(({ result }) => result?.claims ?? [])];
  const raised = answers.flatMap((claims, answer) => claims.map((claim) => ({ claim, answer })));
  const byFingerprint = Map.groupBy(raised, ({ claim }) => claim.fingerprint);
  const missed = inputs.earlier.filter(
    ({ fingerprint, inScope }) => inScope && !byFingerprint.has(fingerprint) && tasks.find('validate', fingerprint),
  );
  const all = [
    ...byFingerprint.values().flatMap((claims) => sortOut(claims, tasks, findingOf)),
    ...missed.map((claim) => findingOf(claim, claim.fingerprint, true)),
  ];
  return {
    byKey: new Map(all.map((finding) => [finding.key, finding])),
    groups: groupByRootCause(all.filter(isConfirmed), tasks.of('dedupe')),
  };
}

export function isConfirmed({ validate, inScope }: Finding): boolean {
  return inScope && validate?.result?.verdict === 'confirmed';
}

export function isUnreachable({ trace }: Finding): boolean {
  return trace?.result?.reachable === false;
}

/** 0 is the most severe. */
export function rank(severity: Severity): number {
  return SEVERITIES.indexOf(severity);
}

export function worstSeverity(rated: { severity: Severity }[]): Severity {
  return SEVERITIES.find((level) => rated.some(({ severity }) => severity === level)) ?? 'informational';
}

/** Tells different claims about the same code apart. */
export function wordingOf(claim: Claim): string {
  return wordings.getOrInsertComputed(claim, () => digest([claim.title, claim.description, claim.evidence], 8));
}

export function treeHash(inputs: RunInputs): string {
  return treeHashes.getOrInsertComputed(inputs, () => digest(inputs.files.map(({ path, hash }) => [path, hash])));
}

type FindingMaker = (claim: Claim, key: string, rechecked?: boolean) => Finding;

function findingMaker(audit: Audit): FindingMaker {
  const { inputs, tasks } = audit;
  const earlierOnes = new Map(inputs.earlier.map((claim) => [claim.fingerprint, claim]));
  const decisions = decisionsOf(audit);
  const isInScope = scopeOf(audit);
  return (raised, key, rechecked = false) => {
    const [validate, trace] = [tasks.find('validate', key), tasks.find('trace', key)];
    const { verdict, severity: rating, place } = validate?.result ?? {};
    const moved = rechecked && place;
    const claim = moved ? { ...raised, ...moved, evidence: citedText(moved), stale: false } : raised;
    const earlier = earlierOnes.get(claim.fingerprint);
    const severity = rating ?? (verdict === 'rejected' && earlier?.reported ? earlier : claim).severity;
    const made = decisions.get(claim.fingerprint);
    const decision = made && isAbout(made, { ...claim, triagedCode: earlier?.triagedCode }) ? made : undefined;
    const finding = { key, claim, repeats: [], severity, earlier, rechecked, decision, validate, trace };
    return { ...finding, inScope: rechecked || isInScope(claim), triaged: stillHolds(finding, inputs) };
  };
}

function scopeOf({ inputs, tasks }: Audit): (claim: Claim) => boolean {
  const changed = inputs.changes && new Set(inputs.changes.map(({ path }) => path));
  // What a change took away does its harm in files that the change did not touch.
  const removals = tasks.of('hunt').filter(({ pack }) => pack?.removals);
  const exposed = new Set(removals.flatMap(({ result }) => result?.claims.map(({ file }) => file) ?? []));
  return ({ file, anchor, miscited }) =>
    // An imported claim about a file that is not in the snapshot has no anchor, though it is not miscited.
    (anchor !== null || miscited !== undefined) &&
    (exposed.has(file) || (changed?.has(file) ?? !isExcluded(inputs, file)));
}

/** While no byte has changed, a model's opinion does not undo a person's decision. */
function stillHolds(
  { decision, severity, validate }: Omit<Finding, 'inScope' | 'triaged'>,
  inputs: RunInputs,
): boolean {
  if (decision === undefined || validate?.result?.verdict !== 'confirmed') return decision !== undefined;
  const isOutdated = validate.result.decision_outdated === true && validate.decisionShown === decision.at;
  const isWorse = rank(severity) < rank(decision.claim.severity);
  return !(isOutdated || isWorse) || decision.tree === treeHash(inputs);
}

/**
 * Sorts out the claims with one fingerprint. Hunters word one flaw in many ways, so a further claim waits as a repeat
 * while one that is as severe stands. It is judged when that one falls, or at once if the same answer made both.
 */
function sortOut(raised: { claim: Claim; answer: number }[], tasks: StageTasks, findingOf: FindingMaker): Finding[] {
  const judged = new Map<string, Finding>();
  const answers = new Set<number>();
  const ownKey = (claim: Claim): string => `${claim.fingerprint}-${wordingOf(claim)}`;
  const standsFor = (claim: Claim): Finding | undefined =>
    judged
      .values()
      .find((finding) => mayStand(finding) && rank(worstSeverity([finding, finding.claim])) <= rank(claim.severity));
  const [first, ...others] = raised as [(typeof raised)[number], ...typeof raised];
  // An earlier run's verdict against another claim says nothing about this one.
  const { wording = wordingOf(first.claim), result } = tasks.find('validate', first.claim.fingerprint) ?? {};
  const isOthers = result !== undefined && result.verdict !== 'confirmed' && wording !== wordingOf(first.claim);
  const lead = findingOf(first.claim, isOthers ? ownKey(first.claim) : first.claim.fingerprint);
  judged.set(wordingOf(first.claim), lead);
  answers.add(first.answer);
  const asked = new Set(others.filter(({ claim }) => tasks.find('validate', ownKey(claim))));
  for (const other of [...asked, ...others.filter((one) => !asked.has(one))]) {
    const { claim, answer } = other;
    const mayWait = !asked.has(other) && !answers.has(answer);
    // Format 1 of the store has no wordings, and its runs judged only the first claim.
    const isSettled = !lead.inScope || claim.miscited !== undefined || (lead.validate && !lead.validate.wording);
    const twin = judged.get(wordingOf(claim)) ?? (isSettled ? lead : mayWait ? standsFor(claim) : undefined);
    if (twin === undefined) {
      judged.set(wordingOf(claim), findingOf(claim, ownKey(claim)));
      answers.add(answer);
    } else {
      twin.repeats.push(claim);
      if (twin.validate?.result?.severity === undefined) twin.severity = worstSeverity([twin, claim]);
    }
  }
  return [...judged.values()];
}

/** It is reported, or may yet be. */
function mayStand({ validate, trace }: Finding): boolean {
  return (
    (validate?.result?.verdict ?? 'confirmed') === 'confirmed' &&
    (trace?.result ?? { reachable: true }).reachable === true
  );
}

function groupByRootCause(confirmed: Finding[], dedupes: readonly StageTaskOf<'dedupe'>[]): FindingGroup[] {
  const groupOf = new Map<string, FindingGroup>();
  const record = (group: FindingGroup): void => group.members.forEach(({ key }) => groupOf.set(key, group));
  for (const members of Map.groupBy(confirmed, ({ claim, triaged }) => `${claim.fingerprint} ${triaged}`).values())
    record({ members });
  for (const { fingerprints, rootCause } of dedupes.flatMap(({ result }) => result?.groups ?? [])) {
    const parts = new Set(fingerprints.flatMap((key) => groupOf.get(key) ?? []));
    // A finding that nobody has decided on must not vanish behind one that is triaged.
    for (const alike of Map.groupBy(parts, ({ members }) => members[0]?.triaged).values()) {
      if (alike.length > 1) record({ members: alike.flatMap(({ members }) => members), rootCause });
    }
  }
  const groups = [...new Set(groupOf.values())];
  for (const group of groups) {
    // A known member leads, so that the finding keeps its fingerprint from run to run.
    group.members.sort((a, b) => Number(!a.earlier) - Number(!b.earlier) || rank(a.severity) - rank(b.severity));
    group.reached = group.members.find(({ trace }) => trace?.result?.reachable);
  }
  return groups;
}
