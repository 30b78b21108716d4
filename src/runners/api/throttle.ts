import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { Outage } from '../session.ts';
import type { Failure } from './failure.ts';

const FIRST_WAIT_MS = 500;
const LONGEST_BACKOFF_MS = 32_000;
/** For each reply. So the limit grows by a quarter while every request in flight is answered once. */
const GROWTH = 0.25;

/**
 * Paces the requests of all sessions to one model. A rate limit halves the number in flight and holds all back for as
 * long as the provider asks. Replies raise the number again.
 */
export class Throttle {
  readonly #queue = new PQueue();
  readonly #retries: number;
  #limit = Infinity;
  #heldUntil = 0;
  /** Requests that were sent in the same round meet the same limit, which counts once. */
  #round = 0;
  #roundsWithoutReply = 0;
  #gaveUp: { outage: Outage } | undefined;

  constructor(retries: number) {
    this.#retries = retries;
  }

  get heldUntil(): number {
    return this.#heldUntil;
  }

  /** Gives a final failure when the limit has outlasted all retries. Rejects when `signal` aborts before the turn. */
  async send<T extends { failure?: Failure }>(
    request: () => Promise<T>,
    signal: AbortSignal,
  ): Promise<T | { failure: Failure }> {
    const before = this.#gaveUp;
    const givenUp = (): Failure | undefined =>
      this.#gaveUp && this.#gaveUp !== before ? { kind: 'final', end: { kind: 'outage', ...this.#gaveUp } } : undefined;
    const turn = Promise.withResolvers<void>();
    const done = Promise.withResolvers<void>();
    // The queue would also reject for a request under way, whose usage must still be booked.
    this.#queue.add(() => (turn.resolve(), done.promise), { signal }).catch(turn.reject);
    try {
      await turn.promise;
      while (!givenUp() && this.#heldUntil > Date.now()) await sleep(this.#heldUntil - Date.now(), null, { signal });
      const failure = givenUp();
      if (failure !== undefined) return { failure };
      const round = this.#round;
      const result = await request();
      this.#learn(result.failure, round);
      return result.failure?.kind === 'rate_limit' ? { ...result, failure: givenUp() ?? result.failure } : result;
    } finally {
      done.resolve();
    }
  }

  #learn(failure: Failure | undefined, round: number): void {
    if (failure === undefined) {
      this.#roundsWithoutReply = 0;
      this.#setLimit(this.#limit + GROWTH);
    }
    if (failure?.kind !== 'rate_limit') return;
    if (round === this.#round) {
      this.#round++;
      this.#roundsWithoutReply++;
      this.#setLimit(Math.min(this.#limit, this.#queue.pending) / 2);
    }
    if (this.#roundsWithoutReply > this.#retries) {
      this.#gaveUp = { outage: failure.outage };
      this.#roundsWithoutReply = 0;
    } else {
      this.#heldUntil = Math.max(this.#heldUntil, Date.now() + (failure.waitMs ?? backoffMs(this.#roundsWithoutReply)));
    }
  }

  #setLimit(limit: number): void {
    this.#limit = Math.max(1, limit);
    this.#queue.concurrency = Math.floor(this.#limit);
  }
}

/** The wait after this many failures in a row. It varies, so that sessions do not come back all at once. */
export function backoffMs(failures: number): number {
  return Math.min(FIRST_WAIT_MS * 2 ** (failures - 1), LONGEST_BACKOFF_MS) * (1 - Math.random() / 4);
}
