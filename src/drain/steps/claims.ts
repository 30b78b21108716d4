import { git, tryGit } from '../../git/git.ts';
import { isAncestor, landingRef } from '../../git/repository.ts';
import { findLanded } from '../../landing/commit-message.ts';
import type { FoundTicket, Landed, RemoteLanding } from '../../landing/lander.ts';
import { ATARI, claim, isClaimed } from '../../tracker/claims.ts';
import type { Bead, Tracker } from '../../tracker/tracker.ts';
import { identityOf } from '../agent/bead-text.ts';
import type { BeadOutcome } from '../bead/outcome.ts';
import { type BeadRecord, claimOf } from '../bead/record.ts';
import type { Publisher } from '../publisher.ts';
import type { BeadBranches } from './branches.ts';
import type { EpicSteps } from './epics.ts';

export interface ClaimStepsParts {
  tracker: Tracker;
  branches: BeadBranches;
  remote: RemoteLanding | undefined;
  epics: EpicSteps;
  publisher: Pick<Publisher, 'isConfidential'>;
}

/** A comment on an issue, which keeps a run on another machine from doing the work again. */
export const WAITS_FOR_APPROVAL = 'The work is done, and waits for approval on the machine that did it.';

/** Takes beads in the tracker, and finds out what became of claims that were cut off or lost. */
export class ClaimSteps {
  readonly #parts: ClaimStepsParts;
  readonly #tracker: Tracker;
  readonly #branches: BeadBranches;

  constructor(parts: ClaimStepsParts) {
    this.#parts = parts;
    this.#tracker = parts.tracker;
    this.#branches = parts.branches;
  }

  async pick(record: BeadRecord, { assignee }: Bead): Promise<BeadOutcome> {
    const { remote, epics } = this.#parts;
    const { id } = record;
    await remote?.refresh({ id, epic: epics.of(id) });
    const [{ tip }, { branch }] = await Promise.all([this.#branches.read(record), this.#branches.repoFor(id)]);
    const picked = { assignee, branch, since: tip };
    if (await this.#wasRolledBack(record)) return { kind: 'rolled_back', claim: picked };
    const found = remote && record.attempts === 0 ? await this.#findSubmitted(id) : undefined;
    const takesOver = found?.kind === 'landed' || (found !== undefined && (await claim(this.#tracker, id, assignee)));
    if (!takesOver) return { kind: 'picked', claim: picked };
    // An issue that is open beside its pull request was reopened by a person, so its limits start afresh.
    if (found.kind === 'found' && this.#tracker.backend === 'forge')
      found.progress = { ...found.progress, costUsd: 0, repairs: 0 };
    return { kind: 'claim_found', claim: picked, found };
  }

  async claim(record: BeadRecord): Promise<BeadOutcome> {
    const taken = await claim(this.#tracker, record.id, claimOf(record)?.assignee ?? '');
    return taken ? { kind: 'claimed' } : { kind: 'interrupted', reason: 'somebody else changed the bead first' };
  }

  async search(record: BeadRecord): Promise<BeadOutcome> {
    const { remote, epics } = this.#parts;
    const range = claimOf(record);
    const found = await remote?.find({ id: record.id, epic: epics.of(record.id), since: range?.since });
    if (remote !== undefined) return { kind: 'searched', commit: found?.kind === 'landed' ? found.commit : undefined };
    return { kind: 'searched', commit: range && (await findLanded(this.#branches.repo.root, range, record.id)) };
  }

  /** A merge closes an issue and leaves our claim on it. */
  mayBeLost(bead: Bead): boolean {
    const isLeft = this.#tracker.backend === 'forge' && bead.status === 'closed' && bead.assignee === ATARI;
    return isClaimed(bead) || isLeft || this.#parts.epics.mayBeUnclaimed(bead);
  }

  /**
   * For a bead that the tracker shows as ours and the state does not: the state was lost, or git put an older tracker
   * file in place. Unless it is `known`, a bead without a trace in git is left to another clone that shares the tracker.
   */
  async adopt(record: BeadRecord, known: boolean): Promise<BeadOutcome | undefined> {
    const { remote, epics } = this.#parts;
    const { id } = record;
    const { root, branch } = await this.#branches.repoFor(id);
    const claim = { assignee: '', branch };
    const isEpic = epics.of(id)?.id === id;
    if (isEpic && (await epics.claimFor(id)) === undefined) return undefined;
    if (await this.#wasRolledBack(record)) return { kind: 'rolled_back', claim };
    const found = remote && (await this.#findSubmitted(id));
    const { head, tip, hasWork } = await this.#branches.read(record);
    if (found !== undefined) return { kind: 'claim_found', claim: { ...claim, since: tip }, found };
    // A trailer from before the bead's branch began is that of an earlier time that it was worked.
    if (hasWork) {
      const since = (await tryGit(root, ['merge-base', head, tip])).stdout.trim() || undefined;
      return { kind: 'claim_found', claim: { ...claim, since }, head };
    }
    const commit = remote ? undefined : await findLanded(root, claim, id);
    if (commit === undefined)
      return known || (await this.#isAbandonedIssue(id))
        ? { kind: 'claim_found', claim: { ...claim, since: tip } }
        : undefined;
    // So is one from before the claim, which was the bead's latest change. Commits are dated to the second.
    const landedBy =
      (Number(await git(root, ['show', '-s', '--no-show-signature', '--format=%ct', commit])) + 1) * 1000;
    const { updatedAt = 0 } = (await this.#tracker.show(record.id)) ?? {};
    return { kind: 'claim_found', claim: { ...claim, since: updatedAt < landedBy ? undefined : tip } };
  }

  /** What any run has submitted since the bead was claimed, or else since it last changed. */
  async #findSubmitted(id: string): Promise<Landed | FoundTicket | undefined> {
    const { remote, epics } = this.#parts;
    const bead = await this.#tracker.show(id);
    const changedAt = bead?.claimedAt ?? bead?.updatedAt ?? 0;
    // A forge and git give times to the second.
    return remote?.find({ id, epic: epics.of(id), after: bead?.assignee === ATARI ? changedAt - 1000 : changedAt });
  }

  /** A forge's queue has one drain at a time, so a claim there is ours, unless its work is kept on another machine. */
  async #isAbandonedIssue(id: string): Promise<boolean> {
    if (this.#tracker.backend !== 'forge' || this.#parts.publisher.isConfidential(id)) return false;
    const { comments = [], claimedAt = 0, status } = (await this.#tracker.show(id)) ?? {};
    const waits = comments.some(({ text, createdAt }) => text === WAITS_FOR_APPROVAL && createdAt >= claimedAt);
    return status === 'closed' || !waits;
  }

  /**
   * Whether a closed bead is unfinished only because git put an older tracker file in place, as a stash or a switch of
   * branch does. A bead that a person reopened was changed after its landing, and a new one with its id reads otherwise.
   */
  async #wasRolledBack({ id, stage }: BeadRecord): Promise<boolean> {
    if (stage.kind !== 'closed') return false;
    const bead = await this.#tracker.show(id);
    if (bead === undefined || (bead.updatedAt ?? Infinity) >= stage.at) return false;
    if (stage.identity !== undefined && stage.identity !== identityOf(bead)) return false;
    const repo = await this.#branches.repoFor(id);
    return stage.commit === undefined || isAncestor(repo.root, stage.commit, landingRef(repo));
  }
}
