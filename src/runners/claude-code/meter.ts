import type { Query } from '@anthropic-ai/claude-agent-sdk';

/** Books what a session spends, at Claude Code's own prices, each dollar once. */
export class Meter {
  /** What this run has booked. */
  costUsd = 0;
  /** The session's total so far. A resumed session starts with what it spent before, and until then it is unknown. */
  #totalUsd: number | undefined;
  #allowed = true;
  #pending: Promise<unknown> = Promise.resolve();
  readonly #book: (usd: number) => Promise<boolean>;

  constructor(book: (usd: number) => Promise<boolean>) {
    this.#book = book;
  }

  /** Notes what a resumed session had spent before; a new one, nothing. Call it before the first request. */
  async startFrom(resumed: Query | undefined): Promise<void> {
    this.#totalUsd = resumed === undefined ? 0 : await totalOf(resumed);
  }

  /** Books up to the session's present total, and says whether more may be spent. */
  async read(session: Query): Promise<boolean> {
    return this.settle(await totalOf(session));
  }

  async settle(totalUsd: number): Promise<boolean> {
    if (this.#totalUsd === undefined) return false;
    const usd = Math.max(0, totalUsd - this.#totalUsd);
    this.#totalUsd += usd;
    this.costUsd += usd;
    this.#pending = this.#pending.then(async () => (this.#allowed = await this.#book(usd)));
    await this.#pending;
    return this.#allowed;
  }
}

async function totalOf(session: Query): Promise<number> {
  // Messages carry tokens but no price. The SDK's version is pinned, and the budget tests cover this call.
  const usage = await session.usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET({ skipBehaviors: true });
  return usage.session.total_cost_usd;
}
