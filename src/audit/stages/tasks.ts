import { inBatches } from '../pipeline/plan.ts';
import { type HuntPlan, taskKey } from '../pipeline/stage-task.ts';
import { type Audit, isExcluded } from '../runs/run.ts';
import { covers, type Source } from '../source.ts';
import type { HuntTask } from './answers.ts';

export const TASKS_PER_PASS = 25;
const FILES_PER_TASK = 10;

/** Keeps a task to what exists and is under review. Undefined when nothing of it is left. */
export function confine<T extends HuntTask>(task: T, { inputs }: Pick<Audit, 'inputs'>, source: Source): T | undefined {
  const existing = [...new Set(task.target_files.map((path) => source.tidy(path)))].filter((path) => source.has(path));
  const changed = inputs.changes?.map(({ path }) => path);
  const targets =
    changed?.filter((path) => existing.some((target) => covers(target, path))) ??
    existing.filter((path) => !isExcluded(inputs, path));
  const unbounded = task.target_files.length === 0 && changed === undefined;
  return targets.length > 0 || unbounded ? { ...task, target_files: targets } : undefined;
}

export function missingTargets(tasks: HuntTask[], source: Source): string[] {
  return tasks.flatMap(({ target_files: files }, index) =>
    files
      .filter((path) => !source.has(source.tidy(path)))
      .map((path) => `tasks.${index}: there is no file ${JSON.stringify(path)} in the snapshot.`),
  );
}

/** Keeps the most urgent of the tasks that are new. One that the provider refused does not return in other words. */
export function limitTasks(planned: HuntTask[], limit: number, { tasks }: Audit): HuntPlan {
  const refused = tasks.of('hunt').flatMap(({ failure, task }) => (failure?.refused ? [task] : []));
  const rewords = (task: HuntTask, other: HuntTask): boolean =>
    task.attack_class.toLowerCase() === other.attack_class.toLowerCase() &&
    task.target_files.some((path) => other.target_files.includes(path));
  const fresh = [...new Map(planned.map((task) => [taskKey(task), task]))]
    .filter(([key, task]) => !tasks.find('hunt', key) && !refused.some((other) => rewords(task, other)))
    .map(([, task]) => task)
    .sort((a, b) => a.priority - b.priority);
  const reasonFor = (task: HuntTask): string =>
    `Past the limit of ${limit} tasks: ${task.attack_class}. ${task.scope_hint}`;
  return {
    tasks: fresh.slice(0, limit),
    excess: fresh.slice(limit).map((task) => ({ area: areaOf(task), reason: reasonFor(task) })),
  };
}

/** In a run without the sweep: tasks that review new or changed files for every class of bug. */
export function everyClassTasks(paths: string[]): HuntTask[] {
  return inBatches(paths, FILES_PER_TASK).map((files) => ({
    attack_class: 'any',
    scope_hint: 'Review these files for every class of bug that fits what they do.',
    target_files: files,
    rationale: 'They are new or changed, and no other task covers them.',
    priority: 3,
  }));
}

export function areaOf(task: HuntTask): string {
  return task.target_files.join(', ') || '.';
}
