import type { SessionPurpose } from '../../events/event.ts';
import type { BudgetReservation } from '../../jobs/ledger.ts';
import type { AgentChoice } from '../agent/choice.ts';

/** What this process holds for a claimed bead. None of it decides the bead's life, and none need survive a crash. */
export class BeadRun {
  readonly id: string;
  readonly reservation: BudgetReservation;
  readonly startedAt = Date.now();
  /** True while its steps are being taken. */
  busy = false;
  /** Its attempt got under way, and so its end is reported. */
  claimed = false;
  /** From 1. */
  worker: number | undefined;
  /** Who does its latest paid step. */
  choice: AgentChoice = { agent: 'claude' };
  costUsd = 0;
  turn = 0;
  /** Of the session that is running, with the tool that it is using. */
  session: { purpose: SessionPurpose; activity?: string } | undefined;
  /** The last obstacle that the user was told of. */
  waitedFor: string | undefined;
  #nudged = false;
  readonly #stop = new AbortController();

  constructor(id: string, reservation: BudgetReservation) {
    this.id = id;
    this.reservation = reservation;
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** Says that a person has just written in the bead. */
  nudge(): void {
    this.#nudged = true;
  }

  takeNudge(): boolean {
    const nudged = this.#nudged;
    this.#nudged = false;
    return nudged;
  }

  /** Stops at once. The work is kept, and no attempt is spent. */
  interrupt(reason: string): void {
    this.#stop.abort(reason);
  }
}
