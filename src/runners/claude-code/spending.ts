import { Meter, type Usage } from '../meter.ts';
import type { SessionLink, SessionSpec } from '../session.ts';

/** Books a session's requests in order, and remembers what the coordinator said to that. */
export class Spending {
  readonly #meter: Meter;
  readonly #inFlight = new Set<Promise<void>>();
  #booked: Promise<void> = Promise.resolve();
  #allowed = true;
  #leftUsd = Infinity;
  #dearestUsd = 0;
  #steering: string[] = [];

  /** `ask` must not reject. */
  constructor(prices: SessionSpec['prices'], ask: SessionLink['ask']) {
    this.#meter = new Meter(prices, ask);
  }

  get total(): Meter['total'] {
    return this.#meter.total;
  }

  book(...usages: Usage[]): void {
    this.#booked = this.#booked.then(async () => {
      const before = this.total.costUsd;
      const { ok, text, leftUsd = Infinity } = await this.#meter.book(...usages);
      this.#dearestUsd = Math.max(this.#dearestUsd, this.total.costUsd - before);
      this.#allowed &&= ok;
      this.#leftUsd = leftUsd;
      if (ok && text !== '') this.#steering.push(text);
    });
  }

  /** Waits for all bookings, and says whether more may be spent. */
  async allowsMore(): Promise<boolean> {
    for (let awaited; awaited !== this.#booked; ) await (awaited = this.#booked);
    return this.#allowed;
  }

  /**
   * Gives the function that ends a request, or undefined if none may be made. Near the end of the budget, requests that
   * come side by side, as those of subagents do, go one after another.
   */
  async admit(): Promise<((usage: Usage | undefined) => void) | undefined> {
    for (; await this.allowsMore(); await Promise.race(this.#inFlight)) {
      if (this.#inFlight.size > 0 && this.#leftUsd <= 2 * this.#inFlight.size * this.#dearestUsd) continue;
      const { promise, resolve } = Promise.withResolvers<void>();
      this.#inFlight.add(promise);
      return (usage) => {
        if (usage !== undefined) this.book(usage);
        this.#inFlight.delete(promise);
        resolve();
      };
    }
    return undefined;
  }

  /** Resolves when no request is under way, and all are booked. */
  async settled(): Promise<void> {
    await Promise.all(this.#inFlight);
    await this.allowsMore();
  }

  /** What people have said since this was last called. */
  takeSteering(): string {
    return this.#steering.splice(0).join('\n\n');
  }
}
