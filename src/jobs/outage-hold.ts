import type { Outage } from '../runners/session.ts';

const FIRST_WAIT_MS = 30_000;
const LONGEST_WAIT_MS = 15 * 60_000;
/** After these waits, trouble with the machine needs a person, though it is still tried again now and then. */
const MACHINE_WAITS_MS = [1000, 4000];
/** Clocks differ, and a request just before the reset would start the wait anew. */
const RESET_MARGIN_MS = 1000;

/** Why nothing may start. Without `until`, a person has to act. */
export interface Hold {
  message: string;
  until?: number;
}

/** Holds back all dispatch during an outage. */
export class OutageHold {
  #hold: Hold | undefined;
  #endsAt = 0;
  #providerWaits = 0;
  #machineWaits = 0;

  holdAt(now: number): Hold | undefined {
    return this.#endsAt > now ? this.#hold : undefined;
  }

  report({ cause, message, resetsAt = 0 }: Outage, now: number): void {
    if (cause !== 'usage_limit' && cause !== 'overloaded' && cause !== 'machine') return this.pause(message);
    if (resetsAt > now)
      return this.#holdUntil(resetsAt + RESET_MARGIN_MS, { message, until: resetsAt + RESET_MARGIN_MS });
    // Sessions that ran at the same time report the same outage.
    if (this.holdAt(now) !== undefined) return;
    const wait =
      cause === 'machine'
        ? MACHINE_WAITS_MS[this.#machineWaits++]
        : Math.min(FIRST_WAIT_MS * 2 ** this.#providerWaits++, LONGEST_WAIT_MS);
    this.#holdUntil(now + (wait ?? LONGEST_WAIT_MS), wait === undefined ? { message } : { message, until: now + wait });
  }

  /** Holds until `clear`. The first reason stands. */
  pause(message: string): void {
    this.#holdUntil(Infinity, { message });
  }

  /** The provider answered, so the next wait for it is a short one again. */
  recovered(): void {
    this.#providerWaits = 0;
  }

  /** A piece of work ran to its end, so the machine is in order. */
  worked(): void {
    this.#machineWaits = 0;
  }

  clear(): void {
    this.#endsAt = 0;
    this.worked();
  }

  #holdUntil(endsAt: number, hold: Hold): void {
    if (endsAt <= this.#endsAt) return;
    this.#endsAt = endsAt;
    this.#hold = hold;
  }
}
