import type { Outage } from '../runners/session.ts';
import type { Change, Lander, LandingOutcome, RemoteLanding, Ticket, TicketStatus, WaitingBead } from './lander.ts';
import type { MergeLander } from './merge-lander.ts';

/** The data of a ticket whose work, once approved, is to be pushed. */
export const FOR_PULL_REQUEST = 'pull request';

type GatingLander = Lander & Pick<MergeLander, 'tryOut'>;

/** Has work that passed its gates wait for a person: all of it, or only the changes that a check has held. */
export class ApprovalLander implements Lander {
  readonly remote: RemoteLanding | undefined;
  readonly #merge: GatingLander;
  readonly #always: (change: Change) => boolean;

  constructor(merge: GatingLander, always: boolean | ((change: Change) => boolean)) {
    this.remote = merge.remote;
    this.#merge = merge;
    this.#always = typeof always === 'boolean' ? () => always : always;
  }

  async submit(change: Change, signal: AbortSignal): Promise<LandingOutcome> {
    const { approved, heldBecause, work } = change;
    const asks = this.#always(change) || change.needsApproval || heldBecause !== undefined;
    if (!asks || approved === work.head) return this.#merge.submit(change, signal);
    const outcome = await this.#merge.tryOut(change, signal);
    if (outcome.kind !== 'passed') return outcome;
    const approval = { head: work.head, heldBecause };
    const ticket = { reason: 'it waits for your approval', waitsIn: 'any_run', holdsUpAll: false } as const;
    return { kind: 'pending', ticket: { ...ticket, approval, data: this.remote ? FOR_PULL_REQUEST : null } };
  }

  /** An approval does not come through here: the work is submitted again, as approved. */
  async lookUp(ticket: Ticket, bead?: WaitingBead): Promise<TicketStatus> {
    // A pull request from an earlier run stays one, and its work does not land here as well.
    const isForOthers = ticket.waitsIn === 'any_run' && this.remote === undefined;
    return ticket.approval === undefined && !isForOthers
      ? this.#merge.lookUp(ticket, bead)
      : { kind: 'pending', ticket };
  }

  tip(): Promise<string> {
    return this.#merge.tip();
  }

  checkTip(...args: Parameters<Lander['checkTip']>): Promise<Outage | undefined> {
    return this.#merge.checkTip(...args);
  }

  prepare(signal: AbortSignal): Promise<void> {
    return this.#merge.prepare(signal);
  }

  remarks(): string[] {
    return this.#merge.remarks();
  }

  close(): Promise<void> {
    return this.#merge.close();
  }
}
