import * as z from 'zod';
import type { Usage } from '../meter.ts';
import { estimateTokens } from '../prices.ts';

const WEB_SEARCH_USD = 0.01;
/** No table has the price of fast mode. This is the most that it has cost, as a multiple of the usual price. */
const FAST_MODE_FACTOR = 6;

const count = z.number().nonnegative().catch(0);
const Counts = z
  .object({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
    cache_creation: z.object({ ephemeral_1h_input_tokens: count }).catch({ ephemeral_1h_input_tokens: 0 }),
    server_tool_use: z.object({ web_search_requests: count }).catch({ web_search_requests: 0 }),
    speed: z.string().catch(''),
  })
  .optional()
  .catch(undefined);

/** An event of the Messages API's stream, or a whole message. A gateway may leave out any part. */
interface ReplyPart {
  type?: string;
  message?: { model?: unknown; usage?: unknown };
  usage?: unknown;
  content?: unknown;
  delta?: object;
}

/** Adds up what one reply of the Messages API used, and estimates what the provider does not count. */
export class ReplyUsage {
  readonly #model: string;
  readonly #requestCharacters: number;
  readonly #tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0 };
  #servedBy: string | undefined;
  #searches = 0;
  #fast = false;
  #characters = 0;
  #outputCounted = false;

  constructor(model: string, requestCharacters: number) {
    this.#model = model;
    this.#requestCharacters = requestCharacters;
  }

  read({ type, message, usage, content, delta }: ReplyPart): void {
    if (type === 'content_block_delta') {
      for (const [key, value] of Object.entries(delta ?? {}))
        if (key !== 'type' && key !== 'signature') this.#characters += String(value).length;
      return;
    }
    if (typeof message?.model === 'string') this.#servedBy = message.model;
    if (content !== undefined) this.#characters += JSON.stringify(content).length;
    const counts = Counts.parse(message?.usage ?? usage);
    if (counts === undefined) return;
    // Later events repeat the counts so far, or leave them out.
    const tokens = this.#tokens;
    tokens.input = counts.input_tokens || tokens.input;
    tokens.output = counts.output_tokens || tokens.output;
    tokens.cacheRead = counts.cache_read_input_tokens || tokens.cacheRead;
    tokens.cacheWrite = counts.cache_creation_input_tokens || tokens.cacheWrite;
    tokens.cacheWriteHour = counts.cache_creation.ephemeral_1h_input_tokens || tokens.cacheWriteHour;
    this.#searches = counts.server_tool_use.web_search_requests || this.#searches;
    this.#fast ||= counts.speed === 'fast';
    this.#outputCounted ||= type !== 'message_start' && counts.output_tokens > 0;
  }

  total(): Usage {
    const counted = this.#tokens;
    const inputCounted = counted.input + counted.cacheRead + counted.cacheWrite > 0;
    const input = inputCounted ? counted.input : estimateTokens(this.#requestCharacters);
    const output = this.#outputCounted ? counted.output : Math.max(counted.output, estimateTokens(this.#characters));
    return {
      model: this.#model,
      servedBy: this.#servedBy,
      tokens: { ...counted, input, output },
      estimated: this.#fast || !inputCounted || output !== counted.output,
      priceFactor: this.#fast ? FAST_MODE_FACTOR : 1,
      extraUsd: this.#searches * WEB_SEARCH_USD,
    };
  }
}
