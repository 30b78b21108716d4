import type { Config } from '../../config/schema.ts';
import type { Repository } from '../../git/repository.ts';
import { branchOf, deleteBeadBranch } from '../../landing/bead-branch.ts';
import { clip, countOf } from '../../support/text.ts';
import { type Backlog, type Bead, isFinished, type Tracker } from '../../tracker/tracker.ts';
import { identityOf } from '../agent/bead-text.ts';
import type { BeadOutcome } from '../bead/outcome.ts';
import type { BeadRecord, BeadClaim, Ending } from '../bead/record.ts';
import type { Publisher } from '../publisher.ts';
import { filterFor } from '../schedule/selection.ts';
import type { EpicSteps } from './epics.ts';

const SUMMARY_LIMIT = 2000;

export interface SettlementParts {
  repo: Repository;
  epics: EpicSteps;
  tracker: Tracker;
  publisher: Publisher;
  workqueue: Config['workqueue'];
  gated: boolean;
}

/** Tells the tracker how an attempt ended. A step that was cut off can be taken again. */
export class SettlementStep {
  readonly #parts: SettlementParts;

  constructor(parts: SettlementParts) {
    this.#parts = parts;
  }

  async take(record: BeadRecord): Promise<BeadOutcome> {
    const { stage } = record;
    if (stage.kind !== 'settling') throw new Error(`${record.id} has no ending to settle.`);
    if (stage.ending.result === 'landed') return this.#close(record, stage.claim, stage.ending);
    await this.#handBack(record, stage.claim, stage.ending);
    return { kind: 'settled', at: Date.now() };
  }

  async #handBack(
    record: BeadRecord,
    { assignee }: BeadClaim,
    ending: Exclude<Ending, { result: 'landed' }>,
  ): Promise<void> {
    const { publisher, tracker } = this.#parts;
    const { id, attempts } = record;
    const { result, reason } = ending;
    const kept = `Any work is kept on the branch ${branchOf(id)}.`;
    if (result === 'interrupted') return publisher.handBack(id, { status: 'open', assignee });
    if (result === 'unlanded') {
      const note = `It has not landed, because ${reason}. ${kept} The next start goes on from there.`;
      return publisher.handBack(id, { status: 'open', assignee, note });
    }
    if ('retryAt' in ending && ending.retryAt !== undefined)
      return publisher.handBack(
        id,
        { status: 'open', assignee, note: `Attempt ${attempts} did not succeed. ${kept}` },
        reason,
      );
    const note =
      result === 'asked'
        ? `The agent has a question. ${kept} Answer with \`atari tell ${id} TEXT\`, or comment here and reopen the bead.`
        : `Abandoned after ${countOf(attempts, 'attempt')}. ${kept} \`atari retry ${id}\` reopens it.`;
    await publisher.handBack(id, { status: 'blocked', assignee, note }, reason);
    // Unless a person has dealt with it since.
    if ((await tracker.show(id))?.status !== 'blocked') return;
    publisher.emit(
      result === 'asked'
        ? { type: 'bead.question', bead_id: id, question: reason }
        : { type: 'bead.abandoned', bead_id: id, attempts, reason },
    );
  }

  async #close(
    { id, head }: BeadRecord,
    { assignee, branch }: BeadClaim,
    { commit, summary, again }: Extract<Ending, { result: 'landed' }>,
  ): Promise<BeadOutcome> {
    const { repo, tracker, publisher, gated } = this.#parts;
    const startedAt = Date.now();
    const outcome = commit === undefined ? 'Closed with no change.' : `Landed as ${commit.slice(0, 12)} on ${branch}.`;
    const note = `${outcome}${gated ? '' : ' It was ungated: verify.commands is empty.'}`;
    await Promise.all([
      deleteBeadBranch(repo, id, head),
      publisher.handBack(id, { status: 'closed', assignee, note }, clip(summary, SUMMARY_LIMIT)),
    ]);
    const [backlog, bead] = await Promise.all([tracker.read(), tracker.show(id)]);
    const epics = await this.#closeEpics(backlog, id, await this.#parts.epics.claimFor(id));
    if (!again) {
      const said = { title: bead?.title ?? '', summary: clip(summary, SUMMARY_LIMIT) };
      publisher.emit({ type: 'bead.landed', bead_id: id, ...said, branch, commit, gated });
      for (const epic of epics) publisher.emit({ type: 'epic.closed', bead_id: epic.id, title: epic.title });
    }
    const at = (bead?.status === 'closed' && bead.updatedAt) || startedAt;
    return { kind: 'settled', at, identity: bead && identityOf(bead) };
  }

  /** Closes the epics above a bead that have nothing left to do. An epic need not carry `workqueue.label` itself. */
  async #closeEpics(backlog: Backlog, id: string, unmerged?: string): Promise<Bead[]> {
    const { tracker, workqueue } = this.#parts;
    const outOfScope = filterFor(backlog, { ...workqueue, label: '' });
    const parentOf = (child: string): Bead | undefined => backlog.beads.get(backlog.beads.get(child)?.parent ?? '');
    const closed: Bead[] = [];
    const seen = new Set<Bead>();
    const isDone = (bead: Bead): boolean => isFinished(bead) || closed.includes(bead);
    for (let epic = parentOf(id); epic !== undefined && !seen.has(epic); epic = parentOf(epic.id)) {
      seen.add(epic);
      if (epic.id === unmerged || !backlog.children(epic.id).every(isDone)) break;
      if (isFinished(epic)) continue;
      if (epic.type !== 'epic' || epic.reference || outOfScope(epic) || !['open', 'in_progress'].includes(epic.status))
        break;
      const change = { status: 'closed', closeReason: 'All its beads are closed.' };
      if (!(await tracker.update(epic.id, change, { status: epic.status }))) break;
      closed.push(epic);
    }
    return closed;
  }
}
