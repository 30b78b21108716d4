import { newHunt, type StageTask, type StageTaskOf, StageTasks } from '../pipeline/stage-task.ts';
import { buildReport } from '../report/build.ts';
import { type Source, withFolders } from '../source.ts';
import { confine, everyClassTasks } from '../stages/tasks.ts';
import { readFindings } from '../pipeline/findings.ts';
import { type Audit, filesInScope, type RunInputs } from './run.ts';

/** When more files than this, and more than half of them, have changed, the old plan no longer fits. */
const SMALL_CHANGE = 20;

export interface Reuse {
  tasks: StageTasks;
  focus: string[] | null;
}

/**
 * Starts a run from an earlier one's tasks. An answer stands while the files that it was about, and those that its
 * agent read, are unchanged. Reachability can turn on any file, so a trace stands only if nothing has changed.
 * Undefined when so much has changed that a full run is better.
 */
export function reuseTasks(old: Audit, audit: Omit<Audit, 'tasks'>, source: Source): Reuse | undefined {
  const oldHashes = new Map(old.inputs.files.map(({ path, hash }) => [path, hash]));
  const edited = audit.inputs.files.filter(({ path, hash }) => oldHashes.get(path) !== hash).map(({ path }) => path);
  const deleted = [...oldHashes.keys()].filter((path) => source.file(path) === undefined);
  // A mode or a link changes no text.
  const oldPatches = patchesOf(old.inputs);
  const patches = patchesOf(audit.inputs);
  const repatched = [...oldPatches.keys(), ...patches.keys()].filter(
    (path) => oldPatches.get(path) !== patches.get(path),
  );
  const changed = withFolders([...edited, ...deleted, ...repatched]);
  if (edited.length > Math.max(SMALL_CHANGE, audit.inputs.files.length / 2)) return undefined;

  const { byKey } = readFindings(old);
  const fileOf = (fingerprint: string): string => byKey.get(fingerprint)?.claim.file ?? '.';
  const dependencies = (task: StageTask): string[] => {
    const read = task.reads.map(({ path }) => path);
    switch (task.stage) {
      case 'hunt': {
        const targets = task.task.target_files.length > 0 ? task.task.target_files : ['.'];
        return [...read, ...targets, ...(task.result?.claims ?? []).map(({ file }) => file)];
      }
      case 'validate': {
        // A finding whose code had changed was looked for in the whole tree.
        const finding = byKey.get(task.fingerprint);
        return finding?.rechecked && finding.earlier?.stale
          ? ['.']
          : [...read, ...task.searched, fileOf(task.fingerprint)];
      }
      case 'dedupe':
        return [...read, ...task.fingerprints.map(fileOf)];
      case 'trace':
      case 'report':
        return ['.'];
      default:
        return [];
    }
  };

  const tasks = new StageTasks();
  for (const task of old.tasks.all) {
    if (task.state === 'done' && !dependencies(task).some((path) => changed.has(path))) {
      const reads = task.reads.filter(({ path }) => !changed.has(path));
      tasks.add({ ...task, reused: true, costUsd: 0, reads });
    } else if (task.stage === 'hunt' && !task.pack) {
      const confined = confine(task.task, audit, source);
      const sweep = task.state === 'done' ? [] : task.sweep.filter((path) => source.file(path));
      if (confined !== undefined) tasks.add({ ...newHunt(confined, task.origin), sweep });
    }
  }

  const focus = filesInScope(audit.inputs).flatMap(({ path }) => (changed.has(path) ? path : []));
  const unswept = audit.run.sweep ? [] : focus;
  const added = everyClassTasks(unswept.filter((path) => !joinHunt(path, tasks.pending('hunt'))));
  if (added.length > audit.run.maxReconTasks) return undefined;
  for (const task of added) tasks.add(newHunt(task, 'changes'));
  return { tasks, focus: buildReport(old).complete ? focus : null };
}

function patchesOf({ changes, removals }: RunInputs): Map<string, string | undefined> {
  return new Map([...(changes ?? []), ...removals].map(({ path, patch }) => [path, patch]));
}

/** A change can bring in a class of bug that the old plan had no reason to look for. */
function joinHunt(path: string, hunts: StageTaskOf<'hunt'>[]): boolean {
  const hunt = hunts.find(({ task }) => task.target_files.includes(path));
  if (hunt !== undefined && !hunt.sweep.includes(path)) hunt.sweep.push(path);
  return hunt !== undefined;
}
