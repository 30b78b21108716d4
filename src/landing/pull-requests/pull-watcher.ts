import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Forge } from '../../forge/forge.ts';
import type { PullRequest } from '../../forge/records.ts';
import type { ForgeRemote } from '../../forge/remote.ts';
import { mergeWork } from '../../git/merge.ts';
import type { Repository } from '../../git/repository.ts';
import { branchOf } from '../bead-branch.ts';
import type { TicketStatus, WaitingBead } from '../lander.ts';
import { conflictWith, listOf } from '../refusals.ts';
import type { EpicBranches } from './epic-branches.ts';
import { changesRequested, checksFailed } from './feedback.ts';
import { noteOf } from './pull-text.ts';
import type { PushedBranches } from './pushed-branches.ts';
import { waitFor } from './tickets.ts';

export interface PullWatcherParts {
  forge: Forge;
  remote: ForgeRemote;
  repo: Repository;
  branches: PushedBranches;
  epics: EpicBranches;
  autoMerge: boolean;
  /** An ignored folder, for what must be remembered between runs. */
  folder: string;
}

/** Checks appear some time after a push, so until then, to have none is not to have passed. */
const CHECKS_APPEAR_MS = 120_000;

/** Finds out what has become of a pull request, and merges it if that is wanted. */
export class PullWatcher {
  readonly #parts: PullWatcherParts;

  readonly #fetched = new Set<string>();

  constructor(parts: PullWatcherParts) {
    this.#parts = parts;
  }

  /** The newest request for changes that the agent has been given. */
  handedOver(pull: number): number {
    const file = this.#fileOf(pull);
    return (existsSync(file) && Number(readFileSync(file, 'utf8'))) || 0;
  }

  async look(id: string, number: number, { epic, isCurrent }: WaitingBead): Promise<TicketStatus> {
    const { forge, remote, repo, branches, epics } = this.#parts;
    let pull = await forge.pull(number);
    // An epic that was merged early has a new pull request for the rest of its beads.
    if (epic && pull.merged_at) pull = (await forge.findPull(branchOf(id), repo.branch)) ?? pull;
    const isUnfinished = epic !== undefined && !epic.done;
    if (pull.merged_at && isUnfinished) return waitFor(id, pull, 'was merged before all its beads were done');
    if (pull.state !== 'open') return this.#ended(id, pull);
    if (isUnfinished) return waitFor(id, pull, 'is a draft until all its beads are done');
    if (epic && pull.draft) await epics.finish(epic, pull);
    if (!this.#fetched.has(pull.head.sha) || pull.mergeable === false) {
      await remote.fetch();
      // The forge may show the head from before a push for a moment.
      if ((await remote.headOf(branchOf(id))) !== pull.head.sha) return waitFor(id, pull);
      this.#fetched.add(pull.head.sha);
    }
    await branches.takeUp(id);
    const status = await this.#judge(id, pull, isCurrent);
    // The repair starts from the base as it is now.
    if (status.kind === 'needs_repair') await remote.fetch();
    return status;
  }

  async #judge(id: string, pull: PullRequest, isCurrent: () => Promise<boolean>): Promise<TicketStatus> {
    const { forge, remote, repo, autoMerge } = this.#parts;
    const note = noteOf(pull);
    const [reviews, checks] = await Promise.all([forge.changeRequests(pull.number), forge.checks(pull.head.sha)]);
    const unanswered = reviews.filter((review) => review.id > note.answered);
    if (unanswered.length > 0) {
      const repair = await changesRequested(forge, pull, unanswered);
      mkdirSync(join(this.#parts.folder, 'reviews'), { recursive: true });
      writeFileSync(this.#fileOf(pull.number), String(Math.max(...unanswered.map((review) => review.id))));
      return repair;
    }
    const tip = (await remote.headOf(repo.branch)) ?? pull.base.sha;
    // Gitea says the same while it is still working that out.
    if (pull.mergeable === false && (await mergeWork(repo, { head: pull.head.sha }, tip, [])).conflicts.length > 0)
      return conflictWith(repo.branch);
    const failed = checks.filter(({ state }) => state === 'failed');
    if (failed.length > 0) {
      const broken = (await forge.checks(tip)).flatMap(({ name, state }) => (state === 'failed' ? name : []));
      const own = failed.filter(({ name }) => !broken.includes(name));
      if (own.length > 0) return checksFailed(forge, pull, own);
      return waitFor(id, pull, `fails ${listOf(failed.map(({ name }) => name))}, as ${repo.branch} does`);
    }
    const hasPassed =
      checks.length > 0
        ? checks.every(({ state }) => state === 'passed')
        : forge.api.time - pull.updated_at > CHECKS_APPEAR_MS;
    if (!autoMerge || !hasPassed || reviews.length > 0 || pull.head.sha !== note.head) return waitFor(id, pull);
    if (!(await isCurrent())) return { kind: 'outdated' };
    await forge.merge(pull, { keepCommits: Object.keys(note.costs).length > 1 });
    const after = await forge.pull(pull.number);
    return after.merged_at ? this.#ended(id, after) : waitFor(id, pull);
  }

  async #ended(id: string, pull: PullRequest): Promise<TicketStatus> {
    const { remote, branches } = this.#parts;
    await remote.fetch();
    await branches.release(id, Boolean(pull.merged_at));
    return pull.merged_at
      ? { kind: 'landed', commit: pull.merge_commit_sha ?? pull.head.sha }
      : { kind: 'declined', reason: `Its pull request ${pull.html_url} was closed without a merge.` };
  }

  #fileOf(pull: number): string {
    return join(this.#parts.folder, 'reviews', String(pull));
  }
}
