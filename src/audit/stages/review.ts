// The model proposes, the program decides: each answer is checked here, and turned into what is stored.
import { cweFamily, NO_CWE } from '../fingerprint.ts';
import type { Findings } from '../pipeline/findings.ts';
import { type OpenGap, unreviewed } from '../pipeline/gaps.ts';
import type { StageTask, StageTaskOf } from '../pipeline/stage-task.ts';
import type { Stage } from '../report/report.ts';
import type { Audit } from '../runs/run.ts';
import { covers, type Source } from '../source.ts';
import { type StageAnswer, sendBack, type HuntTask } from './answers.ts';
import { findFile, locationProblem, mendLocation } from './citations.ts';
import { pin } from './claims.ts';
import { reviewHunt } from './hunt-answer.ts';
import { describeUnfit, readAnswer, type UnfitEntry } from './mend.ts';
import { confine, limitTasks, everyClassTasks, missingTargets, TASKS_PER_PASS } from './tasks.ts';

/** The lists in which an entry that is lost would be missed. Hunt and Trace see to their own. */
const WORTH_A_REPAIR = new Set(['tasks', 'groups', 'recommendations']);
/** The families of flaws that only a flow of outside data can set off. A key in the source needs none. */
const NEEDS_A_FLOW = new Set([
  20, 22, 74, 78, 79, 89, 90, 91, 94, 113, 117, 119, 434, 502, 601, 611, 643, 917, 918, 1321,
]);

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

type StageReview<S extends Stage> = (
  answer: StageAnswer<S> & { unfit: UnfitEntry[] },
  task: StageTaskOf<S>,
  given: ReviewInputs,
) => Review<S>;

export function review(
  task: StageTask,
  value: unknown,
  given: ReviewInputs,
): { objection?: string; result?: StageTask['result'] } {
  const { answer, unfit, problems: fatal } = readAnswer(task.stage, value);
  if (answer === undefined) return { objection: sendBack(fatal) };
  const whole = { ...answer, unfit, ...('tasks' in answer && { tasks: withKeptTasks(answer.tasks, given) }) };
  const { problems, result } = (REVIEWERS[task.stage] as StageReview<Stage>)(whole, task, given);
  if (result && 'excess' in result && given.sentBack && 'excess' in given.sentBack) {
    result.excess.push(...given.sentBack.excess);
  }
  const all = [...problems, ...unfit.filter(({ list }) => WORTH_A_REPAIR.has(list)).map(describeUnfit)];
  return { objection: all.length > 0 ? sendBack(all, result !== undefined) : undefined, result };
}

const REVIEWERS: { [S in Stage]: StageReview<S> } = {
  recon({ unfit: _unfit, ...answer }, _work, given) {
    const { run, inputs } = given.audit;
    const tasks = confineAll(answer.tasks, given);
    const targeted = new Set(tasks.flatMap((task) => task.target_files));
    const forgotten = (inputs.changes ?? []).map(({ path }) => path).filter((path) => !targeted.has(path));
    const plan = limitTasks([...tasks, ...everyClassTasks(run.sweep ? [] : forgotten)], run.maxReconTasks, given.audit);
    const isRepair = answer.subsystems.length + answer.entry_points.length === 0;
    const summary = isRepair && given.sentBack && 'subsystems' in given.sentBack ? given.sentBack : answer;
    return { problems: missingTargets(answer.tasks, given.source), result: { ...summary, ...plan } };
  },

  hunt(answer, task, { audit, source, sentBack }) {
    return reviewHunt(answer, task, { source, earlier: audit.inputs.earlier, isRepair: sentBack !== undefined });
  },

  validate({ location, unfit: _unfit, ...result }, task, { findings, source }) {
    const finding = findings.byKey.get(task.fingerprint);
    if (result.verdict !== 'confirmed' || !finding?.rechecked || !finding.earlier?.stale)
      return { problems: [], result };
    const { file, line_start: start, line_end: end } = finding.claim;
    const last = Math.max(1, source.file(file)?.lines ?? 0);
    const place = location
      ? mendLocation(source, location)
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

  dedupe({ groups }, task, { findings, sentBack }) {
    const shown = idsShown(task, findings);
    const named = groups.flatMap((group) => [...new Set(group.finding_ids)]);
    const twice = new Set(named.filter((id, at) => named.indexOf(id) !== at));
    const merged = groups.map(({ finding_ids: ids, root_cause: rootCause }) => ({
      fingerprints: ids.flatMap((id) => (twice.has(id) ? [] : (shown.get(id) ?? []))),
      rootCause,
    }));
    const regrouped = new Set(named.map((id) => shown.get(id)));
    const kept = (sentBack && 'groups' in sentBack ? sentBack.groups : []).filter(
      ({ fingerprints }) => fingerprints.filter((key) => regrouped.has(key)).length < 2,
    );
    const problems = [...inventedIds(named, shown), ...[...twice].map((id) => `${id} is in more than one group.`)];
    return { problems, result: { groups: [...kept, ...merged] } };
  },

  trace({ unfit, ...answer }, task, { source, findings }) {
    const steps = answer.call_chain.map((step) => ({ ...step, file: findFile(source, step.file) }));
    const wrong = steps.map(({ file, line }) => locationProblem(source, { file, line_start: line, line_end: line }));
    // Only a verdict of reachable rests on the chain.
    if (!answer.reachable) return { problems: [], result: { ...answer, call_chain: [] } };
    const problems = [
      ...unfit.map(describeUnfit),
      ...wrong.flatMap((problem, at) => (problem === undefined ? [] : `call_chain.${at}: ${problem}`)),
    ];
    const cwe = findings.byKey.get(task.fingerprint)?.claim.cwe ?? NO_CWE;
    if (steps.length === 0 && NEEDS_A_FLOW.has(cweFamily(cwe)))
      problems.push('call_chain: a reachable flaw needs its path.');
    return { problems, result: problems.length === 0 ? { ...answer, call_chain: steps } : undefined };
  },

  feedback({ tasks }, _work, given) {
    const result = limitTasks(confineAll(tasks, given), TASKS_PER_PASS, given.audit);
    return { problems: missingTargets(tasks, given.source), result };
  },

  report({ summary, recommendations }, task, { findings, sentBack }) {
    const shown = idsShown(task, findings);
    const advice = recommendations.flatMap(({ finding_id: id, text }) => {
      const fingerprint = shown.get(id);
      return fingerprint === undefined ? [] : [{ fingerprint, text }];
    });
    const named = recommendations.map(({ finding_id: id }) => id);
    const kept = sentBack && 'recommendations' in sentBack ? sentBack : { summary, recommendations: [] };
    const result = { summary: summary.trim() || kept.summary, recommendations: [...kept.recommendations, ...advice] };
    return { problems: inventedIds(named, shown), result };
  },
};

/** A repair may hold only the tasks that were wrong, so the sound ones of the answer before it are added. */
function withKeptTasks<T extends HuntTask>(tasks: T[], { source, sentBack }: ReviewInputs): HuntTask[] {
  const kept = (sentBack && 'tasks' in sentBack ? sentBack.tasks : []).filter(
    (old) => !tasks.some((task) => task.attack_class === old.attack_class && task.scope_hint === old.scope_hint),
  );
  const mended = tasks.map((task) => ({
    ...task,
    target_files: task.target_files.map((path) => findFile(source, path)),
  }));
  return [...kept, ...mended];
}

function confineAll<T extends HuntTask>(tasks: T[], { audit, source }: ReviewInputs): T[] {
  return tasks.flatMap((task) => confine(task, audit, source) ?? []);
}

function takesUp(task: StageAnswer<'gapfill'>['tasks'][number], gap: OpenGap): boolean {
  return task.gap_ids?.includes(gap.id) ?? task.target_files.some((path) => covers(gap.area.replace(/\/$/, ''), path));
}

/** Findings' keys by finding id. */
function idsShown({ fingerprints }: { fingerprints: string[] }, { byKey }: Findings): Map<string, string> {
  const shown = fingerprints.flatMap((key) => byKey.get(key) ?? []);
  return new Map(shown.map(({ claim, key }) => [claim.finding_id, key]));
}

function inventedIds(named: string[], shown: Map<string, string>): string[] {
  return named
    .filter((id) => !shown.has(id))
    .map((id) => `${JSON.stringify(id)} is not a finding that you were given.`);
}
