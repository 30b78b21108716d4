import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SessionEvent } from '../../runners/session.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { type FileLock, tryFileLock } from '../../support/file-lock.ts';
import { clip } from '../../support/text.ts';
import type { Journal } from '../pipeline/attempt.ts';
import type { StageTask } from '../pipeline/stage-task.ts';
import type { Run } from '../runs/run.ts';
import type { Store } from './store.ts';

/** Only an unfinished run needs its snapshot. It is kept while the run is among a checkout's latest, for a month. */
const KEPT_RUNS = 3;
const KEEP_MS = 30 * 24 * 3600 * 1000;
const RESULT_LIMIT = 8000;

export function runFolder(store: Store, id: string): string {
  return join(store.folder, 'runs', id);
}

export function snapshotFolder(store: Store, id: string): string {
  return join(runFolder(store, id), 'snapshot');
}

/** Deleting waits on the disk, so several files at once is several times as fast as `rmSync` or `rm -r`. */
export async function removeSnapshot(store: Store, id: string): Promise<void> {
  await rm(snapshotFolder(store, id), { recursive: true, force: true });
}

/** Tries a few times, as `status` holds the lock for a moment to see whether anyone else does. */
export async function lockRun(store: Store, id: string): Promise<FileLock> {
  for (let tries = 0; tries < 10; tries++) {
    const lock = tryLock(store, id);
    if (lock !== undefined) return lock;
    await sleep(50);
  }
  throw new UsageError(`The run ${id} is going on in another process. Wait for it, or stop it first.`);
}

/** A run that was killed could not record that. */
export function withTrueState(store: Store, run: Run): Run {
  const lock = run.state === 'running' ? tryLock(store, run.id) : undefined;
  if (lock === undefined) return run;
  const latest = store.run(run.id) ?? run;
  lock.release();
  return latest.state === 'running' ? { ...latest, state: 'interrupted' } : latest;
}

export async function pruneSnapshots(store: Store): Promise<void> {
  for (const id of readdirSync(join(store.folder, 'runs'))) {
    const lock = existsSync(snapshotFolder(store, id)) ? tryLock(store, id) : undefined;
    if (lock === undefined) continue;
    const run = store.run(id);
    const recent = run !== undefined && Date.now() - Date.parse(run.endedAt ?? run.startedAt) < KEEP_MS;
    if (!recent || !store.runs(KEPT_RUNS, run.repo).some((kept) => kept.id === id)) await removeSnapshot(store, id);
    lock.release();
  }
}

export function openJournal(store: Store, run: Run): Journal {
  const folder = join(runFolder(store, run.id), 'transcripts');
  mkdirSync(folder, { recursive: true });
  const pathOf = (task: StageTask): string => join(folder, `${task.id}.${task.attempt}.jsonl`);
  return {
    save: (tasks) => store.saveTasks(run, tasks),
    log(task, entry) {
      const kept = entry.type === 'tool_result' ? { ...entry, text: clip(entry.text, RESULT_LIMIT) } : entry;
      const line = JSON.stringify({ timestamp: new Date().toISOString(), ...kept });
      try {
        appendFileSync(pathOf(task), `${line}\n`);
      } catch (error) {
        throw new UsageError(`Cannot write a transcript: ${messageOf(error)}. Check the disk, then use --resume.`);
      }
    },
    replay: (task) =>
      existsSync(pathOf(task)) ? readFileSync(pathOf(task), 'utf8').split('\n').flatMap(parseEvent) : [],
  };
}

/** A crash may have cut a line short. */
function parseEvent(line: string): SessionEvent[] {
  try {
    return [JSON.parse(line) as SessionEvent];
  } catch {
    return [];
  }
}

function tryLock(store: Store, id: string): FileLock | undefined {
  return tryFileLock(join(runFolder(store, id), 'lock'));
}
