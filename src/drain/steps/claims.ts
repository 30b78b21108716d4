import { git, tryGit } from '../../git/git.ts';
import { isAncestor } from '../../git/repository.ts';
import { findLanded } from '../../landing/commit-message.ts';
import { claim } from '../../tracker/claims.ts';
import type { Bead, Tracker } from '../../tracker/tracker.ts';
import { identityOf } from '../agent/bead-text.ts';
import type { BeadOutcome } from '../bead/outcome.ts';
import { type BeadRecord, claimOf } from '../bead/record.ts';
import type { BeadBranches } from './branches.ts';

/** Takes beads in the tracker, and finds out what became of claims that were cut off or lost. */
export class ClaimSteps {
  readonly #tracker: Tracker;
  readonly #branches: BeadBranches;

  constructor(tracker: Tracker, branches: BeadBranches) {
    this.#tracker = tracker;
    this.#branches = branches;
  }

  async pick(record: BeadRecord, { assignee }: Bead): Promise<BeadOutcome> {
    const { tip } = await this.#branches.read(record);
    const claim = { assignee, branch: this.#branches.repo.branch, since: tip };
    return { kind: (await this.#wasRolledBack(record)) ? 'rolled_back' : 'picked', claim };
  }

  async claim(record: BeadRecord): Promise<BeadOutcome> {
    const taken = await claim(this.#tracker, record.id, claimOf(record)?.assignee ?? '');
    return taken ? { kind: 'claimed' } : { kind: 'interrupted', reason: 'somebody else changed the bead first' };
  }

  async search(record: BeadRecord): Promise<BeadOutcome> {
    const range = claimOf(record);
    return { kind: 'searched', commit: range && (await findLanded(this.#branches.repo.root, range, record.id)) };
  }

  /**
   * For a bead that the tracker shows as ours and the state does not: the state was lost, or git put an older tracker
   * file in place. Unless it is `known`, a bead without a trace in git is left to another clone that shares the tracker.
   */
  async adopt(record: BeadRecord, known: boolean): Promise<BeadOutcome | undefined> {
    const { root, branch } = this.#branches.repo;
    const claim = { assignee: '', branch };
    if (await this.#wasRolledBack(record)) return { kind: 'rolled_back', claim };
    const { head, tip, hasWork } = await this.#branches.read(record);
    // A trailer from before the bead's branch began is that of an earlier time that it was worked.
    if (hasWork) {
      const since = (await tryGit(root, ['merge-base', head, tip])).stdout.trim() || undefined;
      return { kind: 'claim_found', claim: { ...claim, since }, head };
    }
    const commit = await findLanded(root, claim, record.id);
    if (commit === undefined) return known ? { kind: 'claim_found', claim } : undefined;
    // So is one from before the claim, which was the bead's latest change. Commits are dated to the second.
    const landedBy =
      (Number(await git(root, ['show', '-s', '--no-show-signature', '--format=%ct', commit])) + 1) * 1000;
    const { updatedAt = 0 } = (await this.#tracker.show(record.id)) ?? {};
    return { kind: 'claim_found', claim: { ...claim, since: updatedAt < landedBy ? undefined : tip } };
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
    const { root, branch } = this.#branches.repo;
    return stage.commit === undefined || isAncestor(root, stage.commit, `refs/heads/${branch}`);
  }
}
