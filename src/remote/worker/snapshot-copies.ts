import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { restoreFolder } from '../../git/folder-commit.ts';
import { initRepository, type TransferRemote } from '../../git/transfer-remote.ts';
import { removeAll } from '../../support/remove.ts';
import { inputRef } from '../protocol.ts';

interface Copy {
  scope: string;
  folder: string;
  ready: Promise<string>;
  users: number;
}

/** A worker's copies of the folders that are being audited. Each is made once, and stays while its run goes on. */
export class SnapshotCopies {
  readonly #folder: string;
  readonly #remote: TransferRemote;
  /** By ref. */
  readonly #copies = new Map<string, Copy>();

  constructor(folder: string, remote: TransferRemote) {
    this.#folder = folder;
    this.#remote = remote;
  }

  async use<T>(scope: string, commit: string, work: (folder: string) => Promise<T>): Promise<T> {
    const ref = inputRef(scope, commit);
    const copy = this.#copies.getOrInsertComputed(ref, () => this.#make(scope, commit));
    copy.users++;
    try {
      return await work(await copy.ready);
    } finally {
      copy.users--;
    }
  }

  /** Removes the copies whose runs have ended. */
  async prune(isRunning: (scope: string) => Promise<boolean>): Promise<void> {
    for (const [ref, copy] of this.#copies) {
      if (copy.users > 0 || (await isRunning(copy.scope)) || copy.users > 0) continue;
      this.#copies.delete(ref);
      await removeAll([copy.folder]);
    }
  }

  /** Removes all copies, also those of a worker that crashed here. */
  clear(): Promise<void> {
    return removeAll([this.#folder]);
  }

  #make(scope: string, commit: string): Copy {
    const folder = join(this.#folder, randomUUID().slice(0, 8));
    const [repo, tree, ref] = [join(folder, 'repo'), join(folder, 'snapshot'), inputRef(scope, commit)];
    const make = async (): Promise<string> => {
      try {
        await initRepository(repo, commit);
        await this.#remote.fetch(repo, [ref]);
        await restoreFolder(repo, commit, tree);
        await removeAll([repo]);
        return tree;
      } catch (error) {
        this.#copies.delete(ref);
        await removeAll([folder]);
        throw error;
      }
    };
    return { scope, folder, ready: make(), users: 0 };
  }
}
