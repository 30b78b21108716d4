// Decides what to ask next, from the works alone. So a run goes on after a crash just as it would have without one.
import { posix } from 'node:path';
import { cweFamily, digest } from '../fingerprint.ts';
import { type Stage, STAGES } from '../report/report.ts';
import { type Audit, filesInScope } from '../runs/run.ts';
import { type Distinct, type Findings, isConfirmed, readFindings } from './findings.ts';
import { unreviewed } from './gaps.ts';
import { type Claim, newHunt, newWork, type Work } from './work.ts';

/** Gapfill does not wait for this share of the latest hunts, the slowest. */
const STRAGGLERS = 0.25;
/** The most findings in one dedupe or report session. */
const BATCH = 40;

/** Adds every work that can be asked now, and gives those. */
export function plan(audit: Audit): { added: Work[]; findings: Findings } {
  const added: Work[] = [];
  const add = (works: Work[]): void => {
    for (const work of works) if (audit.works.add(work)) added.push(work);
  };
  add(recon(audit));
  add(hunts(audit));
  add(gapfill(audit));
  let findings = readFindings(audit);
  const checks = validations(audit, findings);
  add(checks);
  if (checks.length > 0) findings = readFindings(audit);
  add(dedupesAndTraces(audit, findings));
  add(feedback(audit, findings));
  add(reports(audit, findings));
  return { added, findings };
}

function recon({ works, ground }: Audit): Work[] {
  return works.of('recon').length === 0 && filesInScope(ground).length > 0 ? [newWork('recon', '1')] : [];
}

/** The hunts of a reused plan came along with it, less those whose files are gone. */
function hunts({ works }: Audit): Work[] {
  const plans = [...works.of('recon'), ...works.of('gapfill'), ...works.of('feedback')];
  return plans.flatMap(({ id, reused, result }) =>
    (reused ? [] : (result?.tasks ?? [])).map((task) => newHunt(task, id)),
  );
}

function gapfill(audit: Audit): Work[] {
  const { works, ground, run } = audit;
  const passes = works.of('gapfill').filter(({ reused }) => !reused);
  const latest = passes.at(-1);
  if (passes.length >= run.settings.loops.gapfill_iterations || !works.of('recon')[0]?.result) return [];
  // A pass that is running, failed or found nothing is not followed by another.
  if (latest !== undefined && !latest.result?.tasks.length) return [];
  // Feedback comes after this loop, and its hunts do not start it again.
  if (works.of('feedback').some(({ reused }) => !reused)) return [];
  const wave = works.of('hunt').filter(({ origin, reused }) => !reused && (!latest || origin === latest.id));
  if (wave.filter(({ state }) => state === 'pending').length > wave.length * STRAGGLERS) return [];
  if (ground.focus !== null && Object.values(unreviewed(audit)).every((list) => list.length === 0)) return [];
  return [newWork('gapfill', String(works.of('gapfill').length + 1))];
}

/** An earlier finding is checked once the hunters have had their chance to find it again. */
function validations(audit: Audit, { distinct }: Findings): Work[] {
  const fresh = [...distinct.values()].filter(({ claim, inScope }) => inScope && claim.miscited === undefined);
  const hunted = isIdle(audit, ['recon', 'hunt', 'gapfill']) && audit.works.of('recon')[0]?.state !== 'failed';
  const missed = audit.ground.earlier.filter(
    ({ fingerprint, inScope }) => hunted && inScope && !distinct.has(fingerprint),
  );
  return [...fresh.map(({ claim }) => claim), ...missed]
    .filter(({ fingerprint }) => audit.works.find('validate', fingerprint) === undefined)
    .map(({ fingerprint }) => ({ ...newWork('validate', fingerprint), fingerprint }));
}

/** A finding with a plausible twin waits for Dedupe. Then one member of a group is traced at a time, until one is reached. */
function dedupesAndTraces({ works, run }: Audit, { distinct, groups }: Findings): Work[] {
  const confirmed = [...distinct.values()].filter(isConfirmed).map(({ claim }) => claim);
  const inDedupe = new Map(works.of('dedupe').flatMap((work) => work.fingerprints.map((key) => [key, work] as const)));
  const mayAsk = works.pending('dedupe').length < run.settings.stages.dedupe.concurrency;
  const batch = new Set<string>();
  const untraced = ({ claim, trace }: Distinct): boolean => trace === undefined && claim.miscited === undefined;
  const traces: Work[] = [];
  for (const { members, reached } of groups) {
    const next = members.find(untraced)?.claim;
    if (next === undefined || reached || members.some(({ trace }) => trace?.state === 'pending')) continue;
    const { fingerprint } = next;
    const dedupe = inDedupe.get(fingerprint);
    const isTwin = (other: Claim): boolean => other !== next && areTwins(next, other);
    if (dedupe ? dedupe.state !== 'pending' : !confirmed.some(isTwin)) {
      traces.push({ ...newWork('trace', fingerprint), fingerprint });
    } else if (dedupe === undefined && mayAsk && batch.size < BATCH) {
      for (const twin of [next, ...confirmed.filter(isTwin)].slice(0, BATCH)) batch.add(twin.fingerprint);
    }
  }
  return [...traces, ...(batch.size > 0 ? [batched('dedupe', [...batch])] : [])];
}

function areTwins(a: Claim, b: Claim): boolean {
  const sameKind = cweFamily(a.cwe) === cweFamily(b.cwe);
  if (a.file === b.file) return sameKind || (a.line_start <= b.line_end && b.line_start <= a.line_end);
  const mentions = (claim: Claim, other: Claim): boolean => claim.description.includes(posix.basename(other.file));
  return sameKind && (mentions(a, b) || mentions(b, a));
}

/** A pass waits until nothing else can add a reachable finding, so that one pass sees them all. */
function feedback(audit: Audit, { groups }: Findings): Work[] {
  const { works, ground, run } = audit;
  const passes = works.of('feedback').filter(({ reused }) => !reused).length;
  if (passes >= run.settings.loops.feedback_iterations || !isIdle(audit, BEFORE_REPORT)) return [];
  const seen = new Set(works.of('feedback').flatMap(({ fingerprints }) => fingerprints));
  const isOld = ({ claim, earlier }: Distinct): boolean =>
    seen.has(claim.fingerprint) || (ground.focus !== null && earlier?.reported === true);
  const unseen = groups.flatMap(({ members, reached }) => (reached && !members.some(isOld) ? [reached] : []));
  return unseen.length === 0
    ? []
    : [
        batched(
          'feedback',
          unseen.map(({ claim }) => claim.fingerprint),
        ),
      ];
}

function reports(audit: Audit, { groups }: Findings): Work[] {
  if (!isIdle(audit, BEFORE_REPORT)) return [];
  const seen = new Set(audit.works.of('report').flatMap(({ fingerprints }) => fingerprints));
  const unseen = groups.flatMap(({ reached }) => reached?.claim.fingerprint ?? []).filter((key) => !seen.has(key));
  return inBatches(unseen, BATCH).map((fingerprints) => batched('report', fingerprints));
}

const BEFORE_REPORT = STAGES.filter((stage) => stage !== 'report');

function isIdle({ works }: Audit, stages: Stage[]): boolean {
  return stages.every((stage) => works.pending(stage).length === 0);
}

function batched(stage: 'dedupe' | 'feedback' | 'report', fingerprints: string[]): Work {
  return { ...newWork(stage, digest(fingerprints.toSorted(), 12)), fingerprints };
}

export function inBatches<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}
