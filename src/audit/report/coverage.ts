import { countOf } from '../../support/text.ts';
import { openGaps } from '../pipeline/gaps.ts';
import { countLines } from '../pipeline/line-ranges.ts';
import { ShownLines } from '../pipeline/shown.ts';
import type { StageTask } from '../pipeline/stage-task.ts';
import { type Audit, linesInScope, type RunInputs } from '../runs/run.ts';
import { areaOf } from '../stages/tasks.ts';
import type { ReportEntry } from './entries.ts';
import type { Coverage } from './report.ts';

export function buildCoverage(audit: Audit, entries: ReportEntry[]): Coverage {
  const { inputs, tasks } = audit;
  const unfinished = tasks.of('hunt').flatMap(({ state, failure, task, pack }) => {
    if (state === 'done') return [];
    const what = failure?.refused ? 'was refused by the provider' : failure ? 'failed' : 'has not finished';
    return [
      { area: areaOf(task), reason: `The ${pack ? 'sweep of these files' : `hunt for ${task.attack_class}`} ${what}.` },
    ];
  });
  const titles = new Map(entries.flatMap(({ members }) => members.map(({ key, claim }) => [key, claim.title])));
  return {
    ...measureCoverage(audit),
    left_out: leftOutOf(inputs),
    unreviewable: inputs.unreviewable,
    gaps: [...unfinished, ...openGaps(audit).map(({ area, reason }) => ({ area, reason }))],
    failed_tasks: tasks.all.flatMap((task) =>
      task.failure ? [{ stage: task.stage, task_id: task.id, subject: subjectOf(task, titles), ...task.failure }] : [],
    ),
  };
}

type MeasuredCoverage = Omit<Coverage, 'left_out' | 'unreviewable' | 'gaps' | 'failed_tasks'>;

export function measureCoverage({ run, inputs, tasks }: Audit): MeasuredCoverage {
  const shown = ShownLines.in(tasks);
  const sheets = linesInScope(inputs);
  const files = sheets.map((sheet) => {
    const { path, lines } = sheet;
    return { path, lines, lines_read: lines - countLines(shown.missing(sheet, lines)) };
  });
  const total = files.reduce((sum, file) => sum + file.lines, 0);
  const read = files.reduce((sum, file) => sum + file.lines_read, 0);
  return {
    files_total: files.length,
    files_read: sheets.filter((sheet) => shown.has(sheet)).length,
    lines_total: total,
    lines_read: read,
    percent_read: total === 0 ? 100 : Math.floor((read * 1000) / total) / 10,
    min_percent: run.minCoverage,
    files,
  };
}

export function isUnderCovered({
  lines_read: read,
  lines_total: total,
  min_percent: least,
}: MeasuredCoverage): boolean {
  return read * 100 < least * total;
}

/** Why the coverage makes a run incomplete, if it does. */
export function coverageProblems(coverage: Coverage): string[] {
  const { percent_read: percent, min_percent: least, unreviewable } = coverage;
  const problems: string[] = [];
  if (isUnderCovered(coverage)) {
    problems.push(`Agents were shown ${percent}% of the lines in scope, and --min-coverage is ${least}.`);
  }
  if (least > 0 && unreviewable.length > 0) {
    problems.push(
      `${countOf(unreviewable.length, 'changed file')} could not be shown to an agent. Review that by hand, then name it in --exclude.`,
    );
  }
  return problems;
}

export function leftOutOf({ leftOut, context }: RunInputs): Coverage['left_out'] {
  return [...leftOut, ...context].sort((a, b) => (a.path < b.path ? -1 : 1));
}

function subjectOf(task: StageTask, titles: Map<string, string>): string {
  if (task.stage === 'hunt') return `${task.pack ? 'the sweep' : task.task.attack_class} in ${areaOf(task.task)}`;
  if ('fingerprint' in task) return titles.get(task.fingerprint) ?? task.fingerprint;
  return 'fingerprints' in task ? `${task.fingerprints.length} of the findings` : 'the whole scope';
}
