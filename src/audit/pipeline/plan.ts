// Decides what to ask next, from the tasks alone. So a run goes on after a crash just as it would have without one.
import { posix } from 'node:path';
import { cweFamily, digest } from '../fingerprint.ts';
import { type Stage, STAGES } from '../report/report.ts';
import { type Audit, linesInScope } from '../runs/run.ts';
import type { Pack } from '../sweep/pack.ts';
import { sweepHunt } from '../sweep/plan.ts';
import { decisionsOf } from '../triage/decision.ts';
import { type Finding, type Findings, isConfirmed, readFindings, wordingOf } from './findings.ts';
import { unreviewed } from './gaps.ts';
import { type Claim, newHunt, newTask, type StageTask } from './stage-task.ts';

/** Gapfill does not wait for this share of the latest hunts, the slowest. */
const STRAGGLERS = 0.25;
/** The most findings in one dedupe or report session. */
const BATCH = 40;

/** Adds every task that can be asked now, and gives those. */
export function plan(audit: Audit): { added: StageTask[]; findings: Findings } {
  const added: StageTask[] = [];
  const add = (tasks: StageTask[]): void => {
    for (const task of tasks) if (audit.tasks.add(task)) added.push(task);
  };
  add(recon(audit));
  add(hunts(audit));
  if (audit.tasks.of('recon')[0]?.result) add(plannedSweep(audit).map(sweepHunt));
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

function recon({ tasks, inputs }: Audit): StageTask[] {
  return tasks.of('recon').length === 0 && linesInScope(inputs).length > 0 ? [newTask('recon', '1')] : [];
}

/** The hunts of a reused plan came along with it, less those whose files are gone. */
function hunts({ tasks }: Audit): StageTask[] {
  const plans = [...tasks.of('recon'), ...tasks.of('gapfill'), ...tasks.of('feedback')];
  return plans.flatMap(({ id, reused, result }) =>
    (reused ? [] : (result?.tasks ?? [])).map((task) => newHunt(task, id)),
  );
}

/** The packs that wait for Recon, whose summary their hunters start from. They all become hunts at once. */
export function plannedSweep({ tasks, inputs }: Audit): Pack[] {
  return tasks.of('hunt').some(({ pack, reused }) => pack && !reused) ? [] : inputs.sweep;
}

function gapfill(audit: Audit): StageTask[] {
  const { tasks, inputs, run } = audit;
  const passes = tasks.of('gapfill').filter(({ reused }) => !reused);
  const latest = passes.at(-1);
  if (passes.length >= run.settings.loops.gapfill_iterations || !tasks.of('recon')[0]?.result) return [];
  // A pass that is running, failed or found nothing is not followed by another.
  if (latest !== undefined && !latest.result?.tasks.length) return [];
  // Feedback comes after this loop, and its hunts do not start it again.
  if (tasks.of('feedback').some(({ reused }) => !reused)) return [];
  const wave = tasks.of('hunt').filter(({ origin, reused }) => !reused && (!latest || origin === latest.id));
  if (wave.filter(({ state }) => state === 'pending').length > wave.length * STRAGGLERS) return [];
  if (inputs.focus !== null && Object.values(unreviewed(audit)).every((list) => list.length === 0)) return [];
  return [newTask('gapfill', String(tasks.of('gapfill').length + 1))];
}

/** An earlier finding is checked once the hunters have had their chance to find it again. */
function validations(audit: Audit, { byKey }: Findings): StageTask[] {
  // Imported claims wait for Recon's summary, which every session of a stage shares.
  if (!isIdle(audit, ['recon'])) return [];
  const fresh = [...byKey.values()].filter(({ claim, inScope }) => inScope && claim.miscited === undefined);
  const hunted = isIdle(audit, ['hunt', 'gapfill']) && audit.tasks.of('recon')[0]?.state !== 'failed';
  const raised = new Set(byKey.values().map(({ claim }) => claim.fingerprint));
  const missed = audit.inputs.earlier.filter(
    ({ fingerprint, inScope }) => hunted && inScope && !raised.has(fingerprint),
  );
  const decisions = decisionsOf(audit);
  return [...fresh, ...missed.map((claim) => ({ key: claim.fingerprint, claim }))]
    .filter(({ key }) => audit.tasks.find('validate', key) === undefined)
    .map(({ key, claim }) => ({
      ...newTask('validate', key),
      fingerprint: key,
      wording: wordingOf(claim),
      decisionShown: decisions.get(claim.fingerprint)?.at,
    }));
}

/** A finding with a plausible twin waits for Dedupe. Then one member of a group is traced at a time, until one is reached. */
function dedupesAndTraces({ tasks, run }: Audit, { byKey, groups }: Findings): StageTask[] {
  const confirmed = [...byKey.values()].filter(isConfirmed);
  const inDedupe = new Map(tasks.of('dedupe').flatMap((task) => task.fingerprints.map((key) => [key, task] as const)));
  const mayAsk = tasks.pending('dedupe').length < run.settings.stages.dedupe.concurrency;
  const batch = new Set<string>();
  const untraced = ({ claim, trace }: Finding): boolean => trace === undefined && claim.miscited === undefined;
  const traces: StageTask[] = [];
  for (const { members, reached } of groups) {
    const next = members.find(untraced);
    if (next === undefined || reached || members.some(({ trace }) => trace?.state === 'pending')) continue;
    const dedupe = inDedupe.get(next.key);
    const isTwin = ({ claim }: Finding): boolean =>
      claim.fingerprint !== next.claim.fingerprint && areTwins(next.claim, claim);
    if (dedupe ? dedupe.state !== 'pending' : !confirmed.some(isTwin)) {
      traces.push({ ...newTask('trace', next.key), fingerprint: next.key });
    } else if (dedupe === undefined && mayAsk && batch.size < BATCH) {
      for (const twin of [next, ...confirmed.filter(isTwin)].slice(0, BATCH)) batch.add(twin.key);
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
function feedback(audit: Audit, { groups }: Findings): StageTask[] {
  const { tasks, inputs, run } = audit;
  const passes = tasks.of('feedback').filter(({ reused }) => !reused).length;
  if (passes >= run.settings.loops.feedback_iterations || !isIdle(audit, BEFORE_REPORT)) return [];
  const seen = new Set(tasks.of('feedback').flatMap(({ fingerprints }) => fingerprints));
  const isOld = ({ key, triaged, earlier }: Finding): boolean =>
    seen.has(key) || triaged || (inputs.focus !== null && earlier?.reported === true);
  const unseen = groups.flatMap(({ members, reached }) => (reached && !members.some(isOld) ? [reached] : []));
  return unseen.length === 0
    ? []
    : [
        batched(
          'feedback',
          unseen.map(({ key }) => key),
        ),
      ];
}

function reports(audit: Audit, { groups }: Findings): StageTask[] {
  if (!isIdle(audit, BEFORE_REPORT)) return [];
  const seen = new Set(audit.tasks.of('report').flatMap(({ fingerprints }) => fingerprints));
  const unseen = groups
    .flatMap(({ reached }) => (reached && !reached.triaged ? reached.key : []))
    .filter((key) => !seen.has(key));
  return inBatches(unseen, BATCH).map((fingerprints) => batched('report', fingerprints));
}

const BEFORE_REPORT = STAGES.filter((stage) => stage !== 'report');

function isIdle({ tasks }: Audit, stages: Stage[]): boolean {
  return stages.every((stage) => tasks.pending(stage).length === 0);
}

function batched(stage: 'dedupe' | 'feedback' | 'report', fingerprints: string[]): StageTask {
  return { ...newTask(stage, digest(fingerprints.toSorted(), 12)), fingerprints };
}

export function inBatches<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}
