import { openGaps } from '../pipeline/gaps.ts';
import type { Read, StageTask } from '../pipeline/stage-task.ts';
import { type Audit, filesInScope } from '../runs/run.ts';
import { areaOf } from '../stages/tasks.ts';
import type { ReportEntry } from './entries.ts';
import type { Coverage } from './report.ts';

export function buildCoverage(audit: Audit, entries: ReportEntry[]): Coverage {
  const { inputs, tasks } = audit;
  const readsOf = new Map<string, Read[]>();
  for (const read of tasks.all.flatMap(({ reads }) => reads)) {
    readsOf
      .set(read.path, readsOf.get(read.path) ?? [])
      .get(read.path)
      ?.push(read);
  }
  const files = filesInScope(inputs).map(({ path, lines }) => ({
    path,
    lines,
    lines_read: distinctLines(readsOf.get(path)),
  }));
  const unfinished = tasks.of('hunt').flatMap(({ state, failure, task }) => {
    if (state === 'done') return [];
    const what = failure?.refused ? 'was refused by the provider' : failure ? 'failed' : 'has not finished';
    return [{ area: areaOf(task), reason: `The hunt for ${task.attack_class} ${what}.` }];
  });
  const titles = new Map(
    entries.flatMap(({ members }) => members.map(({ claim }) => [claim.fingerprint, claim.title])),
  );
  return {
    files_total: files.length,
    files_read: files.filter(({ path }) => readsOf.has(path)).length,
    files,
    left_out: inputs.leftOut,
    gaps: [...unfinished, ...openGaps(audit).map(({ area, reason }) => ({ area, reason }))],
    failed_tasks: tasks.all.flatMap((task) =>
      task.failure ? [{ stage: task.stage, task_id: task.id, subject: subjectOf(task, titles), ...task.failure }] : [],
    ),
  };
}

function distinctLines(reads: Read[] = []): number {
  let count = 0;
  let reached = 0;
  for (const { from, to } of reads.toSorted((a, b) => a.from - b.from)) {
    count += Math.max(0, to - Math.max(reached, from - 1));
    reached = Math.max(reached, to);
  }
  return count;
}

function subjectOf(task: StageTask, titles: Map<string, string>): string {
  if (task.stage === 'hunt') return `${task.task.attack_class} in ${areaOf(task.task)}`;
  if ('fingerprint' in task) return titles.get(task.fingerprint) ?? task.fingerprint;
  return 'fingerprints' in task ? `${task.fingerprints.length} of the findings` : 'the whole scope';
}
