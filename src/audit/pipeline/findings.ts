// Where each finding stands, read from the tasks of a run.
import { SEVERITIES, type Severity } from '../report/report.ts';
import { type Audit, type EarlierClaim, isExcluded } from '../runs/run.ts';
import { citedText, type Claim, type StageTaskOf } from './stage-task.ts';

/** All claims with one fingerprint. */
export interface Finding {
  /** The first to arrive, which is the one that is checked. */
  claim: Claim;
  repeats: Claim[];
  earlier?: EarlierClaim;
  /** No hunter raised it in this run: it is the earlier finding, checked again. */
  rechecked: boolean;
  inScope: boolean;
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
  /** By fingerprint. */
  byKey: Map<string, Finding>;
  groups: FindingGroup[];
}

export function readFindings({ inputs, tasks }: Audit): Findings {
  const byKey = new Map<string, Finding>();
  const earlier = new Map(inputs.earlier.map((finding) => [finding.fingerprint, finding]));
  const changed = inputs.changes && new Set(inputs.changes.map(({ path }) => path));
  // What a change took away does its harm in files that the change did not touch.
  const exposed = new Set(
    tasks
      .of('hunt')
      .flatMap(({ pack, result }) => (pack?.removals ? (result?.claims.map(({ file }) => file) ?? []) : [])),
  );
  const add = (claim: Claim, rechecked: boolean): void => {
    const { fingerprint } = claim;
    const validate = tasks.find('validate', fingerprint);
    const moved = rechecked && validate?.result?.place;
    byKey.set(fingerprint, {
      claim: moved ? { ...claim, ...moved, evidence: citedText(moved) } : claim,
      repeats: [],
      earlier: earlier.get(fingerprint),
      rechecked,
      inScope: rechecked || exposed.has(claim.file) || (changed?.has(claim.file) ?? !isExcluded(inputs, claim.file)),
      validate,
      trace: tasks.find('trace', fingerprint),
    });
  };
  const hunts = tasks.of('hunt').toSorted((a, b) => (a.answerNumber ?? 0) - (b.answerNumber ?? 0));
  for (const claim of hunts.flatMap(({ result }) => result?.claims ?? [])) {
    const first = byKey.get(claim.fingerprint);
    if (first === undefined) add(claim, false);
    else first.repeats.push(claim);
  }
  for (const finding of inputs.earlier) {
    const { fingerprint, inScope } = finding;
    if (inScope && !byKey.has(fingerprint) && tasks.find('validate', fingerprint)) add(finding, true);
  }
  return { byKey, groups: groupByRootCause([...byKey.values()].filter(isConfirmed), tasks.of('dedupe')) };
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

/** Merging never lowers a finding's severity. */
export function worstSeverity(members: Finding[]): Severity {
  const severities = members.flatMap(({ claim, repeats }) => [claim, ...repeats]).map(({ severity }) => severity);
  return severities.reduce((worst, severity) => (rank(severity) < rank(worst) ? severity : worst), 'informational');
}

function groupByRootCause(confirmed: Finding[], dedupes: readonly StageTaskOf<'dedupe'>[]): FindingGroup[] {
  const groupOf = new Map<string, FindingGroup>(
    confirmed.map((member) => [member.claim.fingerprint, { members: [member] }]),
  );
  for (const { fingerprints, rootCause } of dedupes.flatMap(({ result }) => result?.groups ?? [])) {
    const parts = new Set(fingerprints.flatMap((fingerprint) => groupOf.get(fingerprint) ?? []));
    if (parts.size < 2) continue;
    const merged = { members: [...parts].flatMap(({ members }) => members), rootCause };
    for (const { claim } of merged.members) groupOf.set(claim.fingerprint, merged);
  }
  const groups = [...new Set(groupOf.values())];
  for (const group of groups) {
    // A known member leads, so that the finding keeps its fingerprint from run to run.
    group.members.sort(
      (a, b) => Number(!a.earlier) - Number(!b.earlier) || rank(a.claim.severity) - rank(b.claim.severity),
    );
    group.reached = group.members.find(({ trace }) => trace?.result?.reachable);
  }
  return groups;
}
