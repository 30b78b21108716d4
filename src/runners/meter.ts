import { costOf, priceOf } from './prices.ts';
import type { SessionLink, SessionOutcome, SessionReply, SessionSpec, Tokens } from './session.ts';

export const NO_TOKENS: Tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** What one request to a model used. */
export interface Usage {
  model: string;
  /** As the reply names it. It gives the price if `model` is a gateway's own name. */
  servedBy?: string;
  tokens: Tokens;
  /** The provider did not count them. */
  estimated?: boolean;
  /** For a dearer way to run the model. */
  priceFactor?: number;
  /** What is billed beside the tokens, such as a web search. */
  extraUsd?: number;
}

/** Prices what a session uses, and books it with the coordinator. */
export class Meter {
  /** What has been booked, for the session's outcome. */
  readonly total: Required<Pick<SessionOutcome, 'costUsd' | 'tokens' | 'guessed'>> = {
    costUsd: 0,
    tokens: NO_TOKENS,
    guessed: false,
  };
  readonly #prices: SessionSpec['prices'];
  readonly #ask: SessionLink['ask'];

  constructor(prices: SessionSpec['prices'], ask: SessionLink['ask']) {
    this.#prices = prices;
    this.#ask = ask;
  }

  /** Sends one `spend` request, also when nothing was used: its reply says whether the session may go on. */
  book(...usages: Usage[]): Promise<SessionReply> {
    const spend = { usd: 0, tokens: NO_TOKENS, guessed: false };
    for (const { model, servedBy = model, tokens, estimated = false, priceFactor = 1, extraUsd = 0 } of usages) {
      const asked = priceOf(model, this.#prices);
      const price = asked.guessed ? priceOf(servedBy, this.#prices) : asked;
      const usd = costOf(price, tokens) * priceFactor + extraUsd;
      spend.usd += usd;
      spend.tokens = addTokens(spend.tokens, tokens);
      spend.guessed ||= usd > 0 && (estimated || price.guessed);
    }
    this.total.costUsd += spend.usd;
    this.total.tokens = addTokens(this.total.tokens, spend.tokens);
    this.total.guessed ||= spend.guessed;
    return this.#ask({ type: 'spend', ...spend });
  }
}

export function addTokens(a: Tokens, b: Tokens): Tokens {
  return {
    input: a.input + b.input,
    output: a.output + b.output,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
  };
}
