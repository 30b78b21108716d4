import type { Outage } from '../agent/session.ts';

const FIRST_WAIT_MS = 30_000;
const LONGEST_WAIT_MS = 15 * 60_000;
/** Clocks differ, and a request just before the reset would start the wait anew. */
const RESET_MARGIN_MS = 1000;

/** Why nothing may start. Without `until`, a person has to act. */
export interface Hold {
  message: string;
  until?: number;
}

/** Holds back all dispatch during an outage. */
export class OutageGate {
  #hold: Hold | undefined;
  #waits = 0;

  holdAt(now: number): Hold | undefined {
    return (this.#hold?.until ?? Infinity) > now ? this.#hold : undefined;
  }

  report(outage: Outage, now: number): void {
    const current = this.holdAt(now);
    if (outage.cause !== 'usage_limit' && outage.cause !== 'overloaded') {
      this.pause(outage.message, now);
    } else if (outage.resetsAt !== undefined && outage.resetsAt > now) {
      const until = outage.resetsAt + RESET_MARGIN_MS;
      if (current === undefined || until > (current.until ?? Infinity)) this.#hold = { message: outage.message, until };
    } else if (current === undefined) {
      const wait = Math.min(FIRST_WAIT_MS * 2 ** this.#waits++, LONGEST_WAIT_MS);
      this.#hold = { message: outage.message, until: now + wait };
    }
  }

  /** Holds until `clear`. The first reason stands. */
  pause(message: string, now: number): void {
    const current = this.holdAt(now);
    if (current === undefined || current.until !== undefined) this.#hold = { message };
  }

  /** The provider answered, so the next wait is a short one again. */
  recovered(): void {
    this.#waits = 0;
  }

  clear(): void {
    this.#hold = undefined;
  }
}
