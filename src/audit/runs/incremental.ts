import { newHunt, type Work, type WorkOf, Works } from '../pipeline/work.ts';
import { buildReport } from '../report/build.ts';
import { type Source, withFolders } from '../source.ts';
import { confine, sweepTasks } from '../stages/tasks.ts';
import { readFindings } from '../pipeline/findings.ts';
import { type Audit, filesInScope } from './run.ts';

/** When more files than this, and more than half of them, have changed, the old plan no longer fits. */
const SMALL_CHANGE = 20;

export interface Reuse {
  works: Works;
  focus: string[] | null;
}

/**
 * Starts a run from an earlier one's works. An answer stands while the files that it was about, and those that its
 * agent read, are unchanged. Reachability can turn on any file, so a trace stands only if nothing has changed.
 * Undefined when so much has changed that a full run is better.
 */
export function reuseWorks(old: Audit, audit: Omit<Audit, 'works'>, source: Source): Reuse | undefined {
  const oldHashes = new Map(old.ground.files.map(({ path, hash }) => [path, hash]));
  const edited = audit.ground.files.filter(({ path, hash }) => oldHashes.get(path) !== hash).map(({ path }) => path);
  const deleted = [...oldHashes.keys()].filter((path) => source.file(path) === undefined);
  const changed = withFolders([...edited, ...deleted]);
  if (edited.length > Math.max(SMALL_CHANGE, audit.ground.files.length / 2)) return undefined;

  const { distinct } = readFindings(old);
  const fileOf = (fingerprint: string): string => distinct.get(fingerprint)?.claim.file ?? '.';
  const dependencies = (work: Work): string[] => {
    const read = work.reads.map(({ path }) => path);
    switch (work.stage) {
      case 'hunt': {
        const targets = work.task.target_files.length > 0 ? work.task.target_files : ['.'];
        return [...read, ...targets, ...(work.result?.claims ?? []).map(({ file }) => file)];
      }
      case 'validate': {
        // A finding whose code had changed was looked for in the whole tree.
        const finding = distinct.get(work.fingerprint);
        return finding?.rechecked && finding.earlier?.stale
          ? ['.']
          : [...read, ...work.searched, fileOf(work.fingerprint)];
      }
      case 'dedupe':
        return [...read, ...work.fingerprints.map(fileOf)];
      case 'trace':
      case 'report':
        return ['.'];
      default:
        return [];
    }
  };

  const works = new Works();
  for (const work of old.works.all) {
    if (work.state === 'done' && !dependencies(work).some((path) => changed.has(path))) {
      const reads = work.reads.filter(({ path }) => !changed.has(path));
      works.add({ ...work, reused: true, costUsd: 0, reads });
    } else if (work.stage === 'hunt') {
      const task = confine(work.task, audit, source);
      const sweep = work.state === 'done' ? [] : work.sweep.filter((path) => source.file(path));
      if (task !== undefined) works.add({ ...newHunt(task, work.origin), sweep });
    }
  }

  const focus = filesInScope(audit.ground).flatMap(({ path }) => (changed.has(path) ? path : []));
  const sweeps = sweepTasks(focus.filter((path) => !assignSweep(path, works.pending('hunt'))));
  if (sweeps.length > audit.run.maxReconTasks) return undefined;
  for (const task of sweeps) works.add(newHunt(task, 'changes'));
  return { works, focus: buildReport(old).complete ? focus : null };
}

/** A change can bring in a class of bug that the old plan had no reason to look for. */
function assignSweep(path: string, hunts: WorkOf<'hunt'>[]): boolean {
  const hunt = hunts.find(({ task }) => task.target_files.includes(path));
  if (hunt !== undefined && !hunt.sweep.includes(path)) hunt.sweep.push(path);
  return hunt !== undefined;
}
