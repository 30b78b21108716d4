// Where each finding stands, read from the works of a run.
import { SEVERITIES, type Severity } from '../report/report.ts';
import type { Audit, Earlier } from '../runs/run.ts';
import { citedText, type Claim, type WorkOf } from './work.ts';

/** All claims with one fingerprint. */
export interface Distinct {
  /** The first to arrive, which is the one that is checked. */
  claim: Claim;
  repeats: Claim[];
  earlier?: Earlier;
  /** No hunter raised it in this run: it is the earlier finding, checked again. */
  rechecked: boolean;
  inScope: boolean;
  validate?: WorkOf<'validate'>;
  trace?: WorkOf<'trace'>;
}

/** Confirmed findings with one root cause, the best one to show first. */
export interface Group {
  members: Distinct[];
  rootCause?: string;
  /** The member that outside input reaches. */
  reached?: Distinct;
}

export interface Findings {
  /** By fingerprint. */
  distinct: Map<string, Distinct>;
  groups: Group[];
}

export function readFindings({ ground, works }: Audit): Findings {
  const distinct = new Map<string, Distinct>();
  const earlier = new Map(ground.earlier.map((finding) => [finding.fingerprint, finding]));
  const changed = ground.changes && new Set(ground.changes.map(({ path }) => path));
  const add = (claim: Claim, rechecked: boolean): void => {
    const { fingerprint } = claim;
    const validate = works.find('validate', fingerprint);
    const moved = rechecked && validate?.result?.place;
    distinct.set(fingerprint, {
      claim: moved ? { ...claim, ...moved, evidence: citedText(moved) } : claim,
      repeats: [],
      earlier: earlier.get(fingerprint),
      rechecked,
      inScope: rechecked || (changed?.has(claim.file) ?? true),
      validate,
      trace: works.find('trace', fingerprint),
    });
  };
  const hunts = works.of('hunt').toSorted((a, b) => (a.answerNumber ?? 0) - (b.answerNumber ?? 0));
  for (const claim of hunts.flatMap(({ result }) => result?.claims ?? [])) {
    const first = distinct.get(claim.fingerprint);
    if (first === undefined) add(claim, false);
    else first.repeats.push(claim);
  }
  for (const finding of ground.earlier) {
    const { fingerprint, inScope } = finding;
    if (inScope && !distinct.has(fingerprint) && works.find('validate', fingerprint)) add(finding, true);
  }
  return { distinct, groups: groupByRootCause([...distinct.values()].filter(isConfirmed), works.of('dedupe')) };
}

export function isConfirmed({ validate, inScope }: Distinct): boolean {
  return inScope && validate?.result?.verdict === 'confirmed';
}

export function isUnreachable({ trace }: Distinct): boolean {
  return trace?.result?.reachable === false;
}

/** 0 is the most severe. */
export function rank(severity: Severity): number {
  return SEVERITIES.indexOf(severity);
}

/** Merging never lowers a finding's severity. */
export function worstSeverity(members: Distinct[]): Severity {
  const severities = members.flatMap(({ claim, repeats }) => [claim, ...repeats]).map(({ severity }) => severity);
  return severities.reduce((worst, severity) => (rank(severity) < rank(worst) ? severity : worst), 'informational');
}

function groupByRootCause(confirmed: Distinct[], dedupes: readonly WorkOf<'dedupe'>[]): Group[] {
  const groupOf = new Map<string, Group>(confirmed.map((member) => [member.claim.fingerprint, { members: [member] }]));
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
