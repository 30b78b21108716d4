import { join } from 'node:path';
import { commitFolder } from '../../git/folder-commit.ts';
import { type NestedCommit, withSubmodules } from '../../git/submodules.ts';
import { initRepository, type TransferRemote } from '../../git/transfer-remote.ts';
import type { Job } from '../../jobs/job.ts';
import { openScope } from '../../sandbox/scope.ts';
import { inputRef, REFS, workRef } from '../protocol.ts';
import { remember } from '../remember.ts';

/** Keeps a command line short. */
const MOST_REFS = 200;

/** Puts what jobs need on the git remote, and removes the refs when they have served. */
export class InputSender {
  readonly #remote: TransferRemote;
  readonly #scope: string;
  /** By commit. */
  readonly #pushed = new Map<string, Promise<void>>();
  /** By folder. */
  readonly #snapshots = new Map<string, Promise<string>>();
  /** The commits of each job that is under way. */
  readonly #needed = new Map<string, string[]>();
  /** Refs that go with the next push. */
  #spent: string[] = [];
  /** Refs that a push is deleting. */
  readonly #deleting = new Map<string, Promise<unknown>>();

  constructor(remote: TransferRemote, scope: string) {
    this.#remote = remote;
    this.#scope = scope;
  }

  /** Gives the commits that the job needs, once they are on the remote. They stay there until `release`. */
  async send(key: string, { place }: Job): Promise<NestedCommit[]> {
    if (place.kind === 'snapshot') {
      const commit = remember(this.#snapshots, [place.folder], () => this.#sendFolder(place.folder));
      return [{ path: '.', commit: await commit }];
    }
    const tops = [...new Set([place.base.commit, place.commit])];
    const inputs = (await Promise.all(tops.map((commit) => withSubmodules(place.repo, commit)))).flat();
    this.#needed.set(
      key,
      inputs.map(({ commit }) => commit),
    );
    for (const path of new Set(inputs.map((input) => input.path))) {
      const commits = [...new Set(inputs.filter((input) => input.path === path).map(({ commit }) => commit))];
      const fresh = commits.filter((commit) => !this.#pushed.has(commit));
      if (fresh.length > 0) await remember(this.#pushed, fresh, () => this.#push(join(place.repo, path), fresh));
      await Promise.all(commits.flatMap((commit) => this.#pushed.get(commit) ?? []));
    }
    return inputs;
  }

  release(key: string): void {
    this.#needed.delete(key);
  }

  discardWork(key: string, commit: string): void {
    this.#spent.push(workRef(this.#scope, key, commit));
  }

  /** Forgets what is on the remote, so that it is sent again. */
  distrust(): void {
    this.#pushed.clear();
    this.#snapshots.clear();
  }

  /** Removes the refs, of any run, that `isWanted` denies. `key` is a job's, or undefined for an input. */
  async sweep(isWanted: (scope: string, key: string | undefined) => Promise<boolean>): Promise<void> {
    const refs = await this.#remote.list(REFS);
    const wanted = await Promise.all(
      refs.map((ref) => {
        const [scope = '', key] = ref.slice(REFS.length).split('/');
        return isWanted(scope, key === 'input' ? undefined : key);
      }),
    );
    const deletions = refs.filter((_, index) => !wanted[index]).map((ref) => `:${ref}`);
    if (deletions.length === 0) return;
    await inNewRepository(async (repo) => {
      while (deletions.length > 0) await this.#remote.push(repo, deletions.splice(0, MOST_REFS));
    }, refs[0]?.split('/').at(-1));
  }

  #sendFolder(folder: string): Promise<string> {
    return inNewRepository(async (repo) => {
      const commit = await commitFolder(folder, repo);
      await this.#remote.push(repo, [`+${commit}:${inputRef(this.#scope, commit)}`]);
      return commit;
    });
  }

  /** Old refs go in the same push as new ones come: that saves a call, and until then they keep transfers small. */
  async #push(repo: string, commits: string[]): Promise<void> {
    const needed = new Set([...this.#needed.values()].flat());
    const unneeded = [...this.#pushed.keys()].filter((commit) => !needed.has(commit));
    for (const commit of unneeded) this.#pushed.delete(commit);
    const old = [...unneeded.map((commit) => inputRef(this.#scope, commit)), ...this.#spent.splice(0, MOST_REFS)];
    const refs = commits.map((commit) => inputRef(this.#scope, commit));
    const updates = commits.map((commit, index) => `+${commit}:${refs[index]}`);
    const pushing = Promise.allSettled(refs.flatMap((ref) => this.#deleting.get(ref) ?? []))
      .then(() => this.#remote.push(repo, [...updates, ...old.map((ref) => `:${ref}`)]))
      // The remote may have been busy, or may refuse deletions. What is left is swept at the end.
      .catch(() => this.#remote.push(repo, updates));
    for (const ref of old) this.#deleting.set(ref, pushing);
    await pushing.finally(() => old.forEach((ref) => this.#deleting.delete(ref)));
  }
}

/** The repository is removed afterwards, also if atari is killed. */
async function inNewRepository<T>(use: (repo: string) => Promise<T>, like?: string): Promise<T> {
  const scope = openScope();
  try {
    await initRepository(scope.folder, like);
    return await use(scope.folder);
  } finally {
    await scope.close();
  }
}
