import type { Forge } from '../../forge/forge.ts';
import type { PullRequest } from '../../forge/records.ts';
import type { ForgeRemote } from '../../forge/remote.ts';
import { restore } from '../../forge/text.ts';
import type { FastForward } from '../../git/fast-forward.ts';
import { git } from '../../git/git.ts';
import { commitTree, mergeWork, signsCommits } from '../../git/merge.ts';
import { isAncestor, readTip, type Repository } from '../../git/repository.ts';
import { branchOf } from '../bead-branch.ts';
import { findLanded } from '../commit-message.ts';
import type { EarlierLanding, Landed, WorkEpic } from '../lander.ts';
import { noteOf, pullBody, type PullNote, pullTitle } from './pull-text.ts';
import { makeSerial } from '../../support/serial.ts';

export interface EpicBranchesParts {
  forge: Forge;
  remote: ForgeRemote;
  repo: Repository;
  gates: string[];
  issueOf(this: void, id: string): number | undefined;
}

/** An epic's beads land on its branch on the forge, which has one pull request. */
export class EpicBranches {
  readonly #parts: EpicBranchesParts;
  readonly #inOrder = makeSerial();

  constructor(parts: EpicBranchesParts) {
    this.#parts = parts;
  }

  /** Until its first bead lands, an epic's branch is where the base is. */
  async repoFor(id: string): Promise<Repository> {
    const { repo, remote } = this.#parts;
    const branch = branchOf(id);
    return { ...repo, branch, ref: (await remote.headOf(branch)) === undefined ? repo.ref : remote.refOf(branch) };
  }

  async advance(id: string, from: string, to: string): Promise<FastForward> {
    const { remote } = this.#parts;
    if (from === to) return { kind: 'done' };
    const head = await remote.headOf(branchOf(id));
    const result = (head ?? from) === from ? await remote.push(branchOf(id), to, head) : ({ kind: 'moved' } as const);
    if (result.kind === 'moved') await remote.fetch();
    return result.kind === 'refused' ? { kind: 'blocked', files: [], reason: result.reason } : result;
  }

  /** A bead may need what the base has gained. A conflict is left for the repair of the finished epic. */
  async catchUp(id: string): Promise<void> {
    const { repo, remote } = this.#parts;
    const [head, tip] = await Promise.all([remote.headOf(branchOf(id)), readTip(repo)]);
    if (head === undefined || (await isAncestor(repo.root, tip, head))) return;
    const { tree, conflicts } = await mergeWork(repo, { head }, tip, []);
    if (conflicts.length > 0) return;
    const sign = await signsCommits(repo.root);
    await this.advance(id, head, await commitTree(repo, tree, [head, tip], `Merge ${repo.branch}\n`, { sign }));
  }

  /** Makes the epic's pull request show a bead that has landed on its branch. It may be repeated. */
  publish(epic: WorkEpic, id: string, { commit, costUsd }: { commit: string; costUsd?: number }): Promise<void> {
    const { forge, repo } = this.#parts;
    return this.#inOrder(async () => {
      const head = branchOf(epic.id);
      const found = await forge.findPull(head, repo.branch);
      const pull = found?.state === 'open' ? found : undefined;
      // A person has turned the epic down, and has not reopened it.
      if (found && !pull && !found.merged_at && epic.status !== 'open') return;
      if (found?.merged_at && noteOf(found).costs[id] !== undefined && costUsd === undefined) return;
      const note = noteOf(pull);
      const isNews = costUsd !== undefined || note.costs[id] === undefined;
      if (!isNews) return;
      const body = await this.body(
        { ...epic, done: false },
        { ...note, head: commit, costs: { ...note.costs, [id]: costUsd ?? 0 } },
      );
      if (pull) await forge.editPull(pull.number, { body });
      else await forge.createPull({ head, base: repo.branch, title: pullTitle(epic.title), body, draft: true });
    });
  }

  async finish(epic: WorkEpic, pull: PullRequest): Promise<void> {
    await this.#parts.forge.editPull(pull.number, { body: await this.body(epic, noteOf(pull)) });
    await this.#parts.forge.markReady(pull);
  }

  async body({ id, done }: WorkEpic, note: PullNote): Promise<string> {
    const { repo, remote, gates, issueOf } = this.#parts;
    const range = `${repo.ref}..${remote.refOf(branchOf(id))}`;
    const format = ['--reverse', '--first-parent', '--no-show-signature', '--grep=^Bead: ', '--format=### %s%n%n%b'];
    const summary = restore(await git(repo.root, ['log', ...format, range, '--']));
    return pullBody({ summary, gates, closes: done ? issueOf(id) : undefined }, note);
  }

  async findBead(epic: WorkEpic, { id, since, after = 0 }: EarlierLanding): Promise<Landed | undefined> {
    const { forge, repo } = this.#parts;
    const target = await this.repoFor(epic.id);
    const commit = await findLanded(repo.root, { ...target, since }, id);
    if (commit !== undefined) {
      const seconds = await git(repo.root, ['show', '-s', '--no-show-signature', '--format=%ct', commit]);
      if (Number(seconds) * 1000 <= after) return undefined;
      if (target.ref !== repo.ref) await this.publish(epic, id, { commit });
      return { kind: 'landed', commit };
    }
    // A squash has dropped the trailers.
    const pull = after === 0 ? undefined : await forge.findPull(target.branch, repo.branch);
    const holdsIt = pull !== undefined && (pull.merged_at ?? 0) > after && noteOf(pull).costs[id] !== undefined;
    return holdsIt ? { kind: 'landed', commit: pull.merge_commit_sha ?? undefined } : undefined;
  }
}
