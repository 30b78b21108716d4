// The model proposes, the program decides: each answer is checked here, and turned into what is stored.
import type { Findings } from '../pipeline/findings.ts';
import { type OpenGap, unreviewed } from '../pipeline/gaps.ts';
import type { Claim, StageTask, StageTaskOf } from '../pipeline/stage-task.ts';
import type { Stage } from '../report/report.ts';
import type { Audit } from '../runs/run.ts';
import { covers, type Source } from '../source.ts';
import { type StageAnswer, ANSWERS, type Gap, sendBack, type HuntTask } from './answers.ts';
import { locationProblem } from './citations.ts';
import { pin, toClaim } from './claims.ts';
import { confine, limitTasks, missingTargets, sweepTasks, TASKS_PER_PASS } from './tasks.ts';

export interface ReviewInputs {
  audit: Audit;
  source: Source;
  /** As they stood when the question was asked, so the ids in the answer are those that the model was shown. */
  findings: Findings;
  /** What was sound in this session's last answer, if that was sent back. */
  sentBack?: StageTask['result'];
}

/** With problems, the answer goes back. `result` is then what is sound in it, for when no better answer comes. */
interface Review<S extends Stage> {
  problems: string[];
  result?: StageTaskOf<S>['result'];
}

type StageReview<S extends Stage> = (answer: StageAnswer<S>, task: StageTaskOf<S>, given: ReviewInputs) => Review<S>;

export function review(
  task: StageTask,
  value: unknown,
  given: ReviewInputs,
): { objection?: string; result?: StageTask['result'] } {
  const parsed = ANSWERS[task.stage].safeParse(value);
  if (!parsed.success) return { objection: sendBack(parsed.error) };
  const { problems, result } = (REVIEWERS[task.stage] as StageReview<Stage>)(parsed.data, task, given);
  return { objection: problems.length > 0 ? sendBack(problems) : undefined, result };
}

const REVIEWERS: { [S in Stage]: StageReview<S> } = {
  recon(answer, _work, given) {
    const { run, inputs } = given.audit;
    const tasks = confineAll(answer.tasks, given);
    const targeted = new Set(tasks.flatMap((task) => task.target_files));
    const forgotten = (inputs.changes ?? []).map(({ path }) => path).filter((path) => !targeted.has(path));
    const plan = limitTasks([...tasks, ...sweepTasks(forgotten)], run.maxReconTasks, given.audit);
    return { problems: missingTargets(answer.tasks, given.source), result: { ...answer, ...plan } };
  },

  hunt({ findings, gaps }, task, { audit, source, sentBack = task.result }) {
    const claims = findings.map((raw, at) =>
      toClaim(raw, [task.id, task.attempt, at, raw], source, audit.inputs.earlier),
    );
    // What an earlier attempt cited rightly is being checked already.
    const kept = (task.result?.claims ?? []).filter(({ miscited }) => miscited === undefined);
    const added = claims.filter(({ fingerprint }) => !kept.some((claim) => claim.fingerprint === fingerprint));
    return {
      problems: claims.flatMap(({ miscited }, at) => (miscited === undefined ? [] : `findings.${at}: ${miscited}`)),
      result: { claims: [...kept, ...added], gaps: [...gaps, ...withdrawn(sentBack, [...kept, ...added])] },
    };
  },

  validate({ location, ...result }, task, { findings, source }) {
    const finding = findings.byKey.get(task.fingerprint);
    if (result.verdict !== 'confirmed' || !finding?.rechecked || !finding.earlier?.stale)
      return { problems: [], result };
    const { file, line_start: start, line_end: end } = finding.claim;
    const last = Math.max(1, source.file(file)?.lines ?? 0);
    const place = location
      ? { ...location, file: source.tidy(location.file) }
      : { file, line_start: Math.min(start, last), line_end: Math.min(end, last) };
    const problem = locationProblem(source, place);
    if (problem !== undefined) return { problems: [`location: ${problem} Say where the flaw stands now.`] };
    return { problems: [], result: { ...result, place: pin(source, place) } };
  },

  gapfill(answer, _work, given) {
    const plan = limitTasks(confineAll(answer.tasks, given), TASKS_PER_PASS, given.audit);
    const taken = unreviewed(given.audit).gaps.filter((gap) => plan.tasks.some((task) => takesUp(task, gap)));
    const result = { ...plan, takenGaps: taken.map(({ id }) => id) };
    return { problems: missingTargets(answer.tasks, given.source), result };
  },

  dedupe({ groups }, task, { findings }) {
    const shown = idsShown(task, findings);
    const named = groups.flatMap((group) => [...new Set(group.finding_ids)]);
    const twice = named.filter((id, at) => named.indexOf(id) !== at).map((id) => `${id} is in more than one group.`);
    const problems = [...inventedIds(named, shown), ...twice];
    const merged = groups.map(({ finding_ids: ids, root_cause: rootCause }) => ({
      fingerprints: ids.flatMap((id) => shown.get(id) ?? []),
      rootCause,
    }));
    return { problems, result: problems.length === 0 ? { groups: merged } : undefined };
  },

  trace(answer, _work, { source }) {
    const steps = answer.call_chain.map((step) => ({ ...step, file: source.tidy(step.file) }));
    const problems = steps.flatMap(({ file, line }, at) => {
      const problem = locationProblem(source, { file, line_start: line, line_end: line });
      return problem === undefined ? [] : `call_chain.${at}: ${problem}`;
    });
    if (answer.reachable && steps.length === 0) problems.push('call_chain: a reachable flaw needs its path.');
    return { problems, result: problems.length === 0 ? { ...answer, call_chain: steps } : undefined };
  },

  feedback({ tasks }, _work, given) {
    const result = limitTasks(confineAll(tasks, given), TASKS_PER_PASS, given.audit);
    return { problems: missingTargets(tasks, given.source), result };
  },

  report({ summary, recommendations }, task, { findings }) {
    const shown = idsShown(task, findings);
    const advice = recommendations.flatMap(({ finding_id: id, text }) => {
      const fingerprint = shown.get(id);
      return fingerprint === undefined ? [] : [{ fingerprint, text }];
    });
    const named = recommendations.map(({ finding_id: id }) => id);
    return { problems: inventedIds(named, shown), result: { summary, recommendations: advice } };
  },
};

/** A finding that its hunter dropped instead of correcting it may still be real, so its place deserves another look. */
function withdrawn(sentBack: StageTask['result'], claims: Claim[]): Gap[] {
  const isKept = (old: Claim): boolean =>
    claims.some(({ title, file, cwe }) => title === old.title || (file === old.file && cwe === old.cwe));
  return (sentBack && 'claims' in sentBack ? sentBack.claims : [])
    .filter((old) => !isKept(old))
    .map(({ file, title }) => ({ area: file, reason: `A hunter withdrew a finding after a wrong citation: ${title}` }));
}

function confineAll<T extends HuntTask>(tasks: T[], { audit, source }: ReviewInputs): T[] {
  return tasks.flatMap((task) => confine(task, audit, source) ?? []);
}

function takesUp(task: StageAnswer<'gapfill'>['tasks'][number], gap: OpenGap): boolean {
  return task.gap_ids?.includes(gap.id) ?? task.target_files.some((path) => covers(gap.area.replace(/\/$/, ''), path));
}

/** Fingerprints by finding id. */
function idsShown({ fingerprints }: { fingerprints: string[] }, { byKey }: Findings): Map<string, string> {
  const claims = fingerprints.flatMap((fingerprint) => byKey.get(fingerprint)?.claim ?? []);
  return new Map(claims.map((claim) => [claim.finding_id, claim.fingerprint]));
}

function inventedIds(named: string[], shown: Map<string, string>): string[] {
  return named
    .filter((id) => !shown.has(id))
    .map((id) => `${JSON.stringify(id)} is not a finding that you were given.`);
}
