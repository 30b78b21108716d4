import type { Lander } from '../../landing/lander.ts';
import { requireBead } from '../../tracker/tracker.ts';
import { unheard } from '../agent/bead-text.ts';
import type { AttemptOutcome } from '../bead/outcome.ts';
import type { BeadRecord, WorkingRecord } from '../bead/record.ts';
import type { Publisher, TrackerReader } from '../publisher.ts';
import type { BeadRun } from '../schedule/bead-run.ts';
import type { BeadBranches } from './branches.ts';

export interface LandingStepsParts {
  lander: Lander;
  branches: BeadBranches;
  tracker: TrackerReader;
  publisher: Publisher;
}

/** Hands finished work to the lander, and asks after work that has to wait. */
export class LandingSteps {
  readonly #parts: LandingStepsParts;

  constructor(parts: LandingStepsParts) {
    this.#parts = parts;
  }

  async land(record: WorkingRecord, { signal }: BeadRun): Promise<AttemptOutcome> {
    const { lander, tracker, publisher } = this.#parts;
    const { id, attempt } = record;
    const { title, type } = await requireBead(tracker, id);
    const head = record.head ?? (await lander.tip());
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
      isCurrent: () => this.#isCurrent(record),
    };
    return lander.submit(change, signal);
  }

  /** Gives undefined while the wait goes on. */
  async lookUp(record: BeadRecord): Promise<AttemptOutcome | undefined> {
    const { lander, branches } = this.#parts;
    const { stage } = record;
    if (stage.kind !== 'waiting') return undefined;
    if (stage.on === 'branch') return (await branches.read(record)).inUse ? undefined : { kind: 'cleared' };
    const status = await lander.lookUp(stage.ticket);
    if (status.kind !== 'pending') return status;
    if (!(await this.#isCurrent(record))) return { kind: 'outdated' };
    // The user may have added to the branch, or deleted it.
    const { approval } = status.ticket;
    if (approval !== undefined && (await branches.read(record)).head !== approval.head) return { kind: 'cleared' };
    return JSON.stringify(status.ticket) === JSON.stringify(stage.ticket) ? undefined : status;
  }

  async #isCurrent({ id, attempt }: BeadRecord): Promise<boolean> {
    const bead = await this.#parts.tracker.show(id);
    return bead === undefined || unheard(bead, attempt?.heard) === '';
  }
}
