import { openGaps } from '../pipeline/gaps.ts';
import type { Read, Work } from '../pipeline/work.ts';
import { type Audit, filesInScope } from '../runs/run.ts';
import { areaOf } from '../stages/tasks.ts';
import type { Entry } from './entries.ts';
import type { Coverage } from './report.ts';

export function buildCoverage(audit: Audit, entries: Entry[]): Coverage {
  const { ground, works } = audit;
  const readsOf = new Map<string, Read[]>();
  for (const read of works.all.flatMap(({ reads }) => reads)) {
    readsOf
      .set(read.path, readsOf.get(read.path) ?? [])
      .get(read.path)
      ?.push(read);
  }
  const files = filesInScope(ground).map(({ path, lines }) => ({
    path,
    lines,
    lines_read: distinctLines(readsOf.get(path)),
  }));
  const unfinished = works.of('hunt').flatMap(({ state, failure, task }) => {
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
    left_out: ground.leftOut,
    gaps: [...unfinished, ...openGaps(audit).map(({ area, reason }) => ({ area, reason }))],
    failed_tasks: works.all.flatMap((work) =>
      work.failure ? [{ stage: work.stage, task_id: work.id, subject: subjectOf(work, titles), ...work.failure }] : [],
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

function subjectOf(work: Work, titles: Map<string, string>): string {
  if (work.stage === 'hunt') return `${work.task.attack_class} in ${areaOf(work.task)}`;
  if ('fingerprint' in work) return titles.get(work.fingerprint) ?? work.fingerprint;
  return 'fingerprints' in work ? `${work.fingerprints.length} of the findings` : 'the whole scope';
}
