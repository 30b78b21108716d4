import type { ForgeRemote } from '../../forge/remote.ts';
import { FETCH_HERE, git, tryGit } from '../../git/git.ts';
import { commitTree, mergeWork, type Work } from '../../git/merge.ts';
import { isAncestor, readBranches, type Repository } from '../../git/repository.ts';
import { branchOf, deleteBeadBranch, noteBase } from '../bead-branch.ts';

/** Keeps a bead's own branch in step with the one on the forge, to which people may push too. */
export class PushedBranches {
  readonly #repo: Repository;
  readonly #remote: ForgeRemote;

  constructor(repo: Repository, remote: ForgeRemote) {
    this.#repo = repo;
    this.#remote = remote;
  }

  /** The newest commit on the forge that the bead's work holds, while its pull request is followed. */
  async taken(id: string): Promise<string | undefined> {
    return (await tryGit(this.#repo.root, ['rev-parse', '-q', '--verify', takenRef(id)])).stdout.trim() || undefined;
  }

  /** The work with all that is on the forge's branch. Conflicts are committed with their markers, for the agent. */
  async join(id: string, work: Work): Promise<Work> {
    const repo = this.#repo;
    const theirs = await this.#remote.headOf(branchOf(id));
    if (theirs === undefined || (await isAncestor(repo.root, theirs, work.head))) return work;
    const taken = await this.taken(id);
    if (theirs === taken) return work;
    let head = theirs;
    if (!(await isAncestor(repo.root, work.head, theirs))) {
      const base = taken !== undefined && (await isAncestor(repo.root, taken, theirs)) ? taken : undefined;
      const { tree } = await mergeWork(repo, { head: theirs, base }, work.head, []);
      head = await commitTree(repo, tree, [work.head, theirs], 'Take up the commits on the pull request\n');
    }
    return { head, base: await this.#move(id, work.head, head, theirs) };
  }

  /** Puts what is on the forge on the bead's branch, which need not exist yet. */
  async takeUp(id: string): Promise<void> {
    const [own, theirs] = await Promise.all([this.#headOf(id), this.#remote.headOf(branchOf(id))]);
    if (own !== undefined) await this.join(id, { head: own });
    else if (theirs !== undefined) await this.#move(id, undefined, theirs, theirs);
  }

  /** Further work goes on from the commit that was pushed. */
  async notePush(id: string, work: Work, pushed: string): Promise<void> {
    await this.#move(id, work.head, pushed, pushed);
    await git(this.#repo.root, ['update-ref', takenRef(id), pushed]);
  }

  /** The pull request is closed. If it was `merged`, a branch that holds nothing more goes too. */
  async release(id: string, merged: boolean): Promise<void> {
    if (merged) await deleteBeadBranch(this.#repo, id, await this.taken(id));
    await git(this.#repo.root, ['update-ref', '-d', takenRef(id)]);
  }

  async #headOf(id: string): Promise<string | undefined> {
    return (await readBranches(this.#repo.root, [branchOf(id)])).get(branchOf(id))?.commit;
  }

  /** Gives the base of `to`. A branch that the user has moved or checked out stays where it is. */
  async #move(id: string, from: string | undefined, to: string, taken: string): Promise<string | undefined> {
    const { root, branch } = this.#repo;
    const base = (await tryGit(root, ['merge-base', to, this.#remote.refOf(branch)])).stdout.trim() || undefined;
    if (((await this.#headOf(id)) ?? from) !== from) return base;
    if ((await tryGit(root, [...FETCH_HERE, `+${to}:refs/heads/${branchOf(id)}`])).code !== 0) return base;
    if (base !== undefined) await noteBase(root, id, base);
    await git(root, ['update-ref', takenRef(id), taken]);
    return base;
  }
}

function takenRef(id: string): string {
  return `refs/${branchOf(id).replace('atari/', 'atari/taken/')}`;
}
