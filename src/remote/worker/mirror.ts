import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { applyFileRules, type FileRules } from '../../git/file-rules.ts';
import { git } from '../../git/git.ts';
import type { NestedCommit } from '../../git/submodules.ts';
import { initRepository, type TransferRemote } from '../../git/transfer-remote.ts';
import { makeSerial } from '../../support/serial.ts';

/** A worker's stand-in for a project's checkout: the source of its workspaces and of its Claude settings. */
export class RepositoryMirror {
  readonly folder: string;
  readonly #remote: TransferRemote;
  readonly #repositories = new Set<string>();
  /** Each as `commit path`. */
  readonly #fetched = new Set<string>();
  readonly #inTurn = makeSerial();
  #shown: string | undefined;
  #rules: FileRules | undefined;

  constructor(folder: string, remote: TransferRemote) {
    this.folder = folder;
    this.#remote = remote;
  }

  /** Fetches the commits that are missing, and shows the committed files of `show`. */
  update(wanted: (NestedCommit & { ref: string })[], show: string | undefined, rules?: FileRules): Promise<void> {
    const label = ({ commit, path }: NestedCommit): string => `${commit} ${path}`;
    return this.#inTurn(async () => {
      const missing = wanted.filter((entry) => !this.#fetched.has(label(entry)));
      for (const path of new Set(missing.map((entry) => entry.path))) {
        const entries = missing.filter((entry) => entry.path === path);
        const repo = await this.#open(path, entries[0]?.commit);
        // The next fetch tells the remote what these refs hold, and gets only what is new.
        await this.#remote.fetch(
          repo,
          entries.map(({ ref }, index) => `+${ref}:refs/atari/fetched/${index}`),
        );
        for (const entry of entries) this.#fetched.add(label(entry));
      }
      if (rules !== undefined && !isDeepStrictEqual(rules, this.#rules)) await applyFileRules(this.folder, rules);
      this.#rules = rules;
      if (show === undefined || show === this.#shown) return;
      await git(this.folder, ['checkout', '-qf', '--no-recurse-submodules', '--detach', show]);
      this.#shown = show;
    });
  }

  async #open(path: string, like: string | undefined): Promise<string> {
    const repo = join(this.folder, path);
    if (this.#repositories.has(path)) return repo;
    await initRepository(repo, like);
    // The folder is this worker's alone, so a lock in it was left by a crash.
    const locks = (await readdir(join(repo, '.git'), { recursive: true })).filter((name) => name.endsWith('.lock'));
    await Promise.all(locks.map((name) => rm(join(repo, '.git', name), { force: true })));
    await git(repo, ['-c', 'gc.auto=6700', '-c', 'gc.autoDetach=false', 'gc', '--auto', '--quiet']);
    this.#repositories.add(path);
    return repo;
  }
}
