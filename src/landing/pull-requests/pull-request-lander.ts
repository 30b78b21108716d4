import type { Config } from '../../config/schema.ts';
import { ForgeOutage, ForgeRefusal } from '../../forge/error.ts';
import type { Forge } from '../../forge/forge.ts';
import type { PullRequest } from '../../forge/records.ts';
import type { ForgeRemote } from '../../forge/remote.ts';
import { defuse } from '../../forge/text.ts';
import { git } from '../../git/git.ts';
import { commitTree, signsCommits, treeOf } from '../../git/merge.ts';
import { isAncestor, readTip, type Repository } from '../../git/repository.ts';
import type { Outage } from '../../runners/session.ts';
import { branchOf } from '../bead-branch.ts';
import type { Change, EarlierLanding, FoundTicket, Landed, Lander, LandingOutcome } from '../lander.ts';
import type { RemoteLanding, Ticket, TicketStatus, WaitingBead, WorkEpic } from '../lander.ts';
import { MergeLander, type MergeLanderOptions, type PassedWork } from '../merge-lander.ts';
import { brokenLanding, listOf } from '../refusals.ts';
import { EpicBranches } from './epic-branches.ts';
import { noteOf, pullBody, pullTitle } from './pull-text.ts';
import { PullWatcher } from './pull-watcher.ts';
import { PushedBranches } from './pushed-branches.ts';
import { PullTicket, RefusalTicket, refusedPush, waitFor } from './tickets.ts';

export interface PullRequestLanderOptions extends MergeLanderOptions {
  config: MergeLanderOptions['config'] & Pick<Config, 'workqueue'>;
  forge: Forge;
  /** It has been fetched, and `repo.ref` is its copy of the base. */
  remote: ForgeRemote;
  /** The issue that a bead is, if it is one. */
  issueOf(this: void, id: string): number | undefined;
}

/** Each look at a pull request is several requests. */
const POLLS_PER_LOOK = 6;
const PUSH_AGAIN_MS = 5 * 60_000;

/** Lands work through a pull request: a bead's own, or that of its epic. */
export class PullRequestLander implements Lander, RemoteLanding {
  readonly remote: RemoteLanding = this;
  readonly #options: PullRequestLanderOptions;
  readonly #base: MergeLander;
  /** By epic. */
  readonly #queues = new Map<string, MergeLander>();
  readonly #branches: PushedBranches;
  readonly #epics: EpicBranches;
  readonly #watcher: PullWatcher;
  readonly #looks = new Map<string, { next: number; done?: boolean }>();

  constructor(options: PullRequestLanderOptions) {
    const { repo, remote, config } = options;
    this.#options = options;
    // Only work without a change gets as far as moving this branch.
    const target = { tip: () => readTip(repo), advance: async () => ({ kind: 'done' }) as const };
    this.#base = new MergeLander({ ...options, target });
    const branches = (this.#branches = new PushedBranches(repo, remote));
    const epics = (this.#epics = new EpicBranches(options));
    this.#watcher = new PullWatcher({ ...options, branches, epics, autoMerge: config.landing.auto_merge });
  }

  tip(): Promise<string> {
    return this.#base.tip();
  }

  checkTip(...args: Parameters<Lander['checkTip']>): Promise<Outage | undefined> {
    return this.#options.remote.fetch().then(
      () => this.#base.checkTip(...args),
      (error: unknown) => outageOf(error).outage,
    );
  }

  prepare(signal: AbortSignal): Promise<void> {
    return this.#base.prepare(signal);
  }

  async submit(change: Change, signal: AbortSignal): Promise<LandingOutcome> {
    const epic = epicAbove(change);
    this.#looks.delete(change.id);
    return (epic ? this.#landOnEpic(change, epic, signal) : this.#propose(change, signal)).catch(outageOf);
  }

  tryOut(change: Change, signal: AbortSignal): Promise<LandingOutcome | PassedWork> {
    return this.#queueOf(epicAbove(change)).tryOut(change, signal);
  }

  async lookUp(ticket: Ticket, bead: WaitingBead = { isCurrent: async () => true }): Promise<TicketStatus> {
    const waits = { kind: 'pending', ticket } as const;
    const { data } = PullTicket.safeParse(ticket.data);
    if (data === undefined) {
      const refusedAt = RefusalTicket.safeParse(ticket.data).data?.refusedAt ?? 0;
      return Date.now() - refusedAt < PUSH_AGAIN_MS ? waits : { kind: 'cleared' };
    }
    const last = this.#looks.get(data.id);
    if (last !== undefined && Date.now() < last.next && last.done === bead.epic?.done) return waits;
    const status = await this.#watcher.look(data.id, data.pull, bead);
    const next = Date.now() + this.#options.config.workqueue.poll_interval * POLLS_PER_LOOK;
    if (status.kind === 'pending') this.#looks.set(data.id, { next, done: bead.epic?.done });
    else this.#looks.delete(data.id);
    return status;
  }

  remarks(): string[] {
    return [this.#base, ...this.#queues.values()].flatMap((queue) => queue.remarks());
  }

  async close(): Promise<void> {
    await Promise.all([this.#base, ...this.#queues.values()].map((queue) => queue.close()));
  }

  async repoFor(bead: Pick<Change, 'id' | 'epic'>): Promise<Repository> {
    const epic = epicAbove(bead);
    return epic ? this.#epics.repoFor(epic.id) : this.#options.repo;
  }

  async refresh(bead: Pick<Change, 'id' | 'epic'>): Promise<void> {
    const epic = epicAbove(bead);
    await this.#options.remote.fetch();
    if (epic) await this.#epics.catchUp(epic.id);
  }

  async find(query: EarlierLanding): Promise<Landed | FoundTicket | undefined> {
    const { forge, remote, repo } = this.#options;
    const { id, epic, since, after = 0 } = query;
    await remote.fetch();
    if (epic && epic.id !== id) return this.#epics.findBead(epic, query);
    const pull = await forge.findPull(branchOf(id), repo.branch);
    // An epic's claim is made when its beads are found to have landed, which may be after the merge.
    const isMergedEpic = epic?.status === 'in_progress' && Boolean(pull?.merged_at);
    const isOld = pull?.state !== 'open' && (pull?.closed_at ?? 0) <= after && !isMergedEpic;
    if (pull === undefined || isOld) return undefined;
    if (!pull.merged_at || epic) {
      const { costs, repairs, heard } = noteOf(pull);
      return { kind: 'found', ticket: waitFor(id, pull).ticket, progress: { costUsd: costs[id] ?? 0, repairs, heard } };
    }
    const commit = pull.merge_commit_sha ?? pull.head.sha;
    if (since !== undefined && (await isAncestor(repo.root, commit, since))) return undefined;
    await this.#branches.release(id, true);
    return { kind: 'landed', commit };
  }

  #queueOf(epic: WorkEpic | undefined): MergeLander {
    if (epic === undefined) return this.#base;
    return this.#queues.getOrInsertComputed(epic.id, (id) => {
      const target = {
        tip: async () => readTip(await this.#epics.repoFor(id)),
        advance: (from: string, to: string) => this.#epics.advance(id, from, to),
      };
      return new MergeLander({ ...this.#options, repo: { ...this.#options.repo, branch: branchOf(id) }, target });
    });
  }

  async #landOnEpic(change: Change, epic: WorkEpic, signal: AbortSignal): Promise<LandingOutcome> {
    await this.#options.remote.fetch();
    const outcome = await this.#queueOf(epic).submit(defused(change), signal);
    if (outcome.kind === 'pending') return refusedPush(outcome.ticket.reason);
    if (outcome.kind === 'landed' && outcome.commit !== undefined)
      await this.#epics.publish(epic, change.id, { commit: outcome.commit, costUsd: change.progress?.costUsd ?? 0 });
    return outcome;
  }

  async #propose(change: Change, signal: AbortSignal): Promise<LandingOutcome> {
    const { forge, remote, repo, emit } = this.#options;
    const id = change.reverts ? `revert-${change.id}` : change.id;
    const branch = branchOf(id);
    for (let { work } = change; ; ) {
      await remote.fetch();
      const [found, from] = await Promise.all([forge.findPull(branch, repo.branch), remote.headOf(branch)]);
      const pull = found?.state === 'open' ? found : undefined;
      // It was closed during a repair, and the next look says so.
      if (found && !pull && !found.merged_at && !change.reverts && (await this.#branches.taken(id)))
        return waitFor(id, found);
      // What is left of a merged pull request is replaced, and a revert is always made anew.
      const isSpent = Boolean(found?.merged_at) && found?.head.sha === from;
      if (!isSpent && !change.reverts) work = await this.#branches.join(id, work);
      else if (pull) return waitFor(id, pull);
      const passed = await this.#base.tryOut({ ...defused(change), work }, signal);
      if (passed.kind !== 'passed') return passed;
      if (signal.aborted) return { kind: 'cancelled' };
      if (!(await change.isCurrent())) return { kind: 'outdated' };

      const head = from === undefined || isSpent ? passed.commit : await this.#addTo(from, passed);
      const pushed = head === from ? ({ kind: 'done' } as const) : await remote.push(branch, head, from);
      if (pushed.kind === 'moved') continue;
      if (pushed.kind === 'refused') return refusedPush(pushed.reason);
      const opened = await this.#describe(change, { branch, head }, pull);
      if (!change.reverts) await this.#branches.notePush(id, work, head);
      const message = `${id} is pushed without its changes to ${listOf(passed.dropped)}, which never land.`;
      if (passed.dropped.length > 0) emit({ type: 'notice', message });
      return waitFor(id, opened);
    }
  }

  /** One more commit on a branch, with the files that passed. */
  async #addTo(head: string, { commit, parent }: PassedWork): Promise<string> {
    const { repo } = this.#options;
    const [tree, before] = await Promise.all([treeOf(repo.root, commit), treeOf(repo.root, head)]);
    const holdsBase = await isAncestor(repo.root, parent, head);
    if (tree === before && holdsBase) return head;
    const message = await git(repo.root, ['show', '-s', '--no-show-signature', '--format=%B', commit]);
    return commitTree(repo, tree, holdsBase ? [head] : [head, parent], message, {
      sign: await signsCommits(repo.root),
    });
  }

  async #describe(
    { id, title, subject, summary, epic, reverts, progress }: Change,
    { branch, head }: { branch: string; head: string },
    pull: PullRequest | undefined,
  ): Promise<PullRequest> {
    const { forge, repo, gates, issueOf } = this.#options;
    const { costUsd = 0, repairs = 0, heard } = progress ?? {};
    const before = noteOf(pull);
    const answered = Math.max(before.answered, pull ? this.#watcher.handedOver(pull.number) : 0);
    const note = { head, costs: { ...before.costs, [id]: costUsd }, repairs, heard, answered };
    const closes = reverts ? undefined : issueOf(id);
    const body = epic ? await this.#epics.body(epic, note) : pullBody({ summary, gates, closes }, note);
    if (pull === undefined)
      return forge.createPull({
        head: branch,
        base: repo.branch,
        title: pullTitle(subject || title),
        body,
        draft: false,
      });
    await forge.editPull(pull.number, { body });
    return pull;
  }
}

/** An epic's own repairs go to its pull request as any other bead's do. */
function epicAbove({ id, epic }: Pick<Change, 'id' | 'epic'>): WorkEpic | undefined {
  return epic?.id === id ? undefined : epic;
}

/** A forge acts on commit messages too. */
function defused(change: Change): Change {
  const { title, subject, summary } = change;
  return { ...change, title: defuse(title), subject: subject && defuse(subject), summary: defuse(summary) };
}

function outageOf(error: unknown): { kind: 'outage'; outage: Outage } {
  if (error instanceof ForgeOutage)
    return { kind: 'outage', outage: { cause: 'overloaded', message: error.message, resetsAt: error.resetsAt } };
  if (error instanceof ForgeRefusal) return { kind: 'outage', outage: { cause: 'setup', message: error.message } };
  return brokenLanding(error);
}
