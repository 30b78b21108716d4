import type { Lander } from '../../landing/lander.ts';
import { isClaimed } from '../../tracker/claims.ts';
import { type Bead, requireBead, type Tracker } from '../../tracker/tracker.ts';
import { unheard } from '../agent/bead-text.ts';
import type { AttemptOutcome } from '../bead/outcome.ts';
import type { BeadRecord, WorkingRecord } from '../bead/record.ts';
import type { Publisher } from '../publisher.ts';
import type { BeadRun } from '../schedule/bead-run.ts';
import type { BeadBranches } from './branches.ts';
import { WAITS_FOR_APPROVAL } from './claims.ts';
import type { EpicSteps } from './epics.ts';

export interface LandingStepsParts {
  lander: Lander;
  branches: BeadBranches;
  epics: EpicSteps;
  tracker: Tracker;
  publisher: Publisher;
}

/** Hands finished work to the lander, and asks after work that has to wait. */
export class LandingSteps {
  readonly #parts: LandingStepsParts;
  /** The issues that had no news. A comment makes an issue another object. */
  readonly #quiet = new WeakSet<Bead>();

  constructor(parts: LandingStepsParts) {
    this.#parts = parts;
  }

  async land(record: WorkingRecord, { signal }: BeadRun): Promise<AttemptOutcome> {
    const { lander, branches, epics, tracker, publisher } = this.#parts;
    const { id, attempt } = record;
    const { title, type } = await requireBead(tracker, id);
    const head = record.head ?? (await branches.read(record)).tip;
    const change = {
      id,
      title: publisher.mask(title),
      type,
      subject: publisher.quote(id, attempt.decision?.subject ?? '', '') || undefined,
      summary: publisher.quote(id, attempt.decision?.text ?? '', ''),
      confidential: publisher.isConfidential(id),
      work: { head, base: record.head === undefined ? head : record.base },
      needsApproval: record.needsApproval,
      heldBecause: attempt.heldBecause,
      approved: attempt.approved,
      epic: epics.of(id),
      progress: { costUsd: record.costUsd, repairs: attempt.repairs, heard: attempt.heard },
      isCurrent: () => this.#isCurrent(record),
    };
    const outcome = await lander.submit(change, signal);
    if (outcome.kind === 'pending' && outcome.ticket.approval && tracker.backend === 'forge')
      await tracker.update(id, { comment: WAITS_FOR_APPROVAL });
    return outcome;
  }

  /** Gives undefined while the wait goes on. */
  async lookUp(record: BeadRecord): Promise<AttemptOutcome | undefined> {
    const { lander, branches, epics, tracker } = this.#parts;
    const { stage } = record;
    if (stage.kind !== 'waiting') return undefined;
    if (stage.on === 'branch') return (await branches.read(record)).inUse ? undefined : { kind: 'cleared' };
    // What a person has closed or taken over is not merged.
    const isCurrent = async (): Promise<boolean> => isClaimed(await tracker.show(record.id)) && this.#isCurrent(record);
    const status = await lander.lookUp(stage.ticket, { epic: epics.of(record.id), isCurrent });
    if (status.kind === 'declined') await epics.park(record.id, status.reason);
    if (status.kind !== 'pending') return status;
    if (await this.#hasNews(record)) return { kind: 'outdated' };
    // The user may have added to the branch, or deleted it.
    const { approval } = status.ticket;
    if (approval !== undefined && (await branches.read(record)).head !== approval.head) return { kind: 'cleared' };
    return JSON.stringify(status.ticket) === JSON.stringify(stage.ticket) ? undefined : status;
  }

  async #hasNews(record: BeadRecord): Promise<boolean> {
    const { tracker, publisher } = this.#parts;
    const issue = tracker.backend === 'forge' ? publisher.findBead(record.id) : undefined;
    if (issue !== undefined && this.#quiet.has(issue)) return false;
    const isCurrent = await this.#isCurrent(record);
    if (isCurrent && issue !== undefined) this.#quiet.add(issue);
    return !isCurrent;
  }

  async #isCurrent({ id, attempt }: BeadRecord): Promise<boolean> {
    const bead = await this.#parts.tracker.show(id);
    return bead === undefined || unheard(bead, attempt?.heard) === '';
  }
}
