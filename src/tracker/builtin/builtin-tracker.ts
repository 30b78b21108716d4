import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, messageOf, UsageError } from '../../support/errors.ts';
import { asChange, changeEdges, checkEdges, checkValues } from '../change.ts';
import { refuseDatabase, TRACKER_FILE } from '../locate.ts';
import { toDetail } from '../record.ts';
import { makeSerial } from '../../support/serial.ts';
import type { Backlog, BeadChange, BeadDetail, Expectation, NewBead, Tracker, WatchOptions } from '../tracker.ts';
import { meets } from '../tracker.ts';
import { watchFolder } from '../watch.ts';
import { PendingEdits, readEntry, StaleSnapshotError } from './pending-edits.ts';
import { editRecord } from './edit-record.ts';
import { newId } from './new-id.ts';
import { isSettled, type FileSnapshot, stampOf, takeSnapshot } from './snapshot.ts';

/** Changes a draft. It runs again on a fresh one if the file changes meanwhile. */
type Write = (draft: PendingEdits) => unknown;

const MAX_TRIES = 100;

/** The tracker that needs no other program: `.beads/issues.jsonl`, with an index of it in memory. */
export class BuiltinTracker implements Tracker {
  readonly backend = 'builtin';
  readonly folder: string;
  readonly #path: string;
  readonly #actor: string;
  readonly #timeoutMs: number;
  readonly #serial = makeSerial();
  #snapshot: FileSnapshot | undefined;
  /** The writes at the end of the queue. They share one copy of the file and one sync. */
  #batch: { writes: Write[]; outcomes: Promise<PromiseSettledResult<unknown>[]> } | undefined;

  constructor({ folder, actor, timeoutMs }: { folder: string; actor: string; timeoutMs: number }) {
    this.folder = folder;
    this.#path = join(folder, TRACKER_FILE);
    this.#actor = actor;
    this.#timeoutMs = timeoutMs;
  }

  get place(): string {
    return this.folder;
  }

  watch(options: WatchOptions): { close(): void } {
    return watchFolder(this, options);
  }

  read(): Promise<Backlog> {
    return this.#query(({ backlog }) => backlog);
  }

  show(id: string): Promise<BeadDetail | undefined> {
    return this.#query(({ entries }) => {
      const entry = entries.get(id);
      return entry && toDetail(entry.bead, JSON.parse(readEntry(this.#path, entry)));
    });
  }

  create(bead: NewBead): Promise<string> {
    return this.#write((draft) => {
      const id = newId(draft.beads, this.folder);
      this.#edit(draft, id, asChange(bead));
      return id;
    });
  }

  update(id: string, change: BeadChange, expected?: Expectation): Promise<boolean> {
    return this.#write((draft) => {
      const bead = draft.beads.get(id);
      if (bead === undefined || !meets(bead, expected)) return false;
      this.#edit(draft, id, change);
      return true;
    });
  }

  #edit(draft: PendingEdits, id: string, change: BeadChange): void {
    const before = draft.beads.get(id);
    checkValues(change);
    checkEdges(draft.beads, before?.id, changeEdges(before?.dependencies ?? [], change).added);
    draft.put(id, editRecord(draft.json(id), { before, change, actor: this.#actor, now: Date.now() }));
  }

  #query<T>(answer: (snapshot: FileSnapshot) => T): Promise<T> {
    this.#batch = undefined;
    return this.#serial(() => this.#withSnapshot(answer));
  }

  async #write<T>(write: (draft: PendingEdits) => T): Promise<T> {
    if (this.#batch === undefined) {
      const writes: Write[] = [];
      this.#batch = { writes, outcomes: this.#serial(() => this.#commit(writes)) };
    }
    const place = this.#batch.writes.push(write) - 1;
    const outcome = (await this.#batch.outcomes)[place] as PromiseSettledResult<T>;
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  }

  async #commit(writes: Write[]): Promise<PromiseSettledResult<unknown>[]> {
    if (this.#batch?.writes === writes) this.#batch = undefined;
    const [{ lockTracker }, { replaceFile }] = await Promise.all([import('../lock.ts'), import('./replace-file.ts')]);
    refuseDatabase(this.folder);
    // Reading first reports a missing or broken file, and keeps a long first parse out of the lock.
    const path = await this.#withSnapshot(() => realpathSync(this.#path));
    // The lock lies beside the real file, so that all who link to the file share it.
    const lock = await lockTracker(dirname(path), this.#timeoutMs).catch(explainDenial);
    try {
      return await this.#withSnapshot(async (base) => {
        const draft = new PendingEdits(path, base);
        const outcomes = writes.map((write) => settle(() => write(draft)));
        if (draft.isEmpty) return outcomes;
        const { splices, reindex } = draft.plan();
        const stats = await replaceFile(path, { ...base, splices, beforeRename: () => refuseDatabase(this.folder) });
        if (stats === undefined) throw new StaleSnapshotError(path);
        this.#snapshot = { ...reindex(), stamp: stampOf(stats), settled: isSettled(stats) };
        return outcomes;
      }).catch(explainDenial);
    } finally {
      lock.release();
    }
  }

  async #withSnapshot<T>(use: (snapshot: FileSnapshot) => T | Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      const snapshot = await takeSnapshot(this.#path, this.#snapshot);
      this.#snapshot = snapshot;
      try {
        return await use(snapshot);
      } catch (error) {
        if (!(error instanceof StaleSnapshotError) || tries >= MAX_TRIES) throw error;
        snapshot.settled = false;
        await sleep(Math.random() * tries);
      }
    }
  }
}

/** One refused write does not stop the others in its batch. */
function settle(work: () => unknown): PromiseSettledResult<unknown> {
  try {
    return { status: 'fulfilled', value: work() };
  } catch (reason) {
    if (reason instanceof StaleSnapshotError) throw reason;
    return { status: 'rejected', reason };
  }
}

function explainDenial(error: unknown): never {
  const code = codeOf(error) ?? '';
  const isFull = code === 'ENOSPC' || code === 'EDQUOT';
  if (!isFull && !['EACCES', 'EPERM', 'EROFS'].includes(code)) throw error;
  const fix = isFull ? 'Free some space on its disk' : 'Make its folder writable';
  throw new UsageError(`Cannot write the tracker: ${messageOf(error)}. ${fix}.`);
}
