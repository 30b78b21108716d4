import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AssistantMessage, Context } from '@earendil-works/pi-ai';
import { normalizeContext } from '@earendil-works/pi-ai/utils/transcript';
import type { Usage } from '../meter.ts';
import { estimateTokens } from '../prices.ts';
import type { Provider } from '../providers.ts';
import type { Destination } from '../session.ts';
import { type RequestResult, type Failure, failureOf, isRefusalEvent } from './failure.ts';
import type { ChosenModel } from './model.ts';
import { backoffMs, type Throttle } from './throttle.ts';

/** One request may lose the race for a rate limit this often, while others get through. */
const MOST_RATE_LIMITS = 30;
const TIMED_OUT: Failure = { kind: 'final', end: { kind: 'timeout' } };
const OUT_OF_BUDGET: Failure = { kind: 'final', end: { kind: 'budget' } };

export interface ClientOptions extends ChosenModel {
  provider: Provider;
  fetch: typeof fetch;
  throttle: Throttle;
  idleTimeoutMs: number;
}

/** The session's side of a request. */
export interface Asker {
  sessionId: string;
  signal: AbortSignal;
  /** Asked last thing before each try, which may have waited long. */
  maySpend(): Promise<boolean>;
  /** Called for each try that the provider may bill, also one that failed. */
  book(usage: Usage): Promise<void>;
  /** A reply began to arrive. */
  onStart(): void;
  onText(text: string): void;
  /** The next try is not sent before `until`. */
  onWait(message: string, until: number): void;
}

type Result = { message: AssistantMessage; failure?: undefined } | { failure: Failure };

/** Gets replies from one model, through rate limits and passing failures. */
export class ModelClient {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  get model(): ChosenModel['model'] {
    return this.#options.model;
  }

  get destination(): Destination {
    const { name, baseUrl } = this.#options.provider;
    return { provider: name, host: new URL(baseUrl).host };
  }

  /** Rejects when the signal aborts. */
  async reply(
    context: Context,
    asker: Asker,
  ): Promise<AssistantMessage | Extract<Failure, { kind: 'full' | 'final' }>> {
    const { throttle, provider, idleTimeoutMs } = this.#options;
    const failures = { rate_limit: 0, passing: 0 };
    let waitedMs = 0;
    for (;;) {
      const result = await throttle.send(() => this.#try(context, asker), asker.signal);
      asker.signal.throwIfAborted();
      const { failure } = result;
      if (failure === undefined) return result.message;
      if (failure.kind === 'full' || failure.kind === 'final') return failure;
      const count = ++failures[failure.kind];
      // For a rate limit, the throttle does the waiting.
      const waitMs = failure.kind === 'passing' ? (failure.waitMs ?? backoffMs(count)) : 0;
      waitedMs += waitMs;
      if (count > (failure.kind === 'passing' ? provider.retries : MOST_RATE_LIMITS) || waitedMs > idleTimeoutMs) {
        return { kind: 'final', end: { kind: 'outage', outage: failure.outage } };
      }
      asker.onWait(failure.outage.message, Math.round(Math.max(Date.now() + waitMs, throttle.heldUntil)));
      await sleep(waitMs, null, { signal: asker.signal });
    }
  }

  async #try(context: Context, asker: Asker): Promise<Result> {
    if (!(await asker.maySpend())) return { failure: OUT_OF_BUDGET };
    const { model, effort, stream, provider, idleTimeoutMs } = this.#options;
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(), idleTimeoutMs);
    const seen: Omit<RequestResult, 'message'> = { refused: false };
    let hasBegun = false;
    try {
      const events = stream(model, normalizeContext(context), {
        // The real key is added by `fetch`.
        apiKey: 'sk-none',
        reasoning: effort,
        // OpenAI routes by this key, so sessions that share a prompt must share it to share a cache.
        sessionId: createHash('sha256').update(`${context.systemPrompt}`).digest('hex').slice(0, 32),
        cacheRetention: 'short',
        headers: { 'x-atari-session-id': asker.sessionId },
        identity: { userAgent: { custom: 'atari' } },
        signal: AbortSignal.any([asker.signal, silence.signal]),
        timeoutMs: 2 * idleTimeoutMs,
        fetch: async (...request) => (seen.response = await this.#options.fetch(...request)),
        onProviderStreamEvent: (event) => {
          timer.refresh();
          seen.refused ||= isRefusalEvent(event);
          if (!hasBegun) asker.onStart();
          hasBegun = true;
        },
      });
      for await (const event of events) if (event.type === 'text_delta') asker.onText(event.delta);
      const message = await events.result();
      if (hasBegun) await asker.book(usageOf(message, context));
      const failure = silence.signal.aborted ? TIMED_OUT : failureOf({ ...seen, message }, provider);
      return failure ? { failure } : { message };
    } finally {
      clearTimeout(timer);
    }
  }
}

/** Some servers count no tokens, and a stream that breaks off has not given its last count. */
function usageOf({ model, usage, content, rawStopReason }: AssistantMessage, context: Context): Usage {
  const { input, output, cacheRead, cacheWrite, cacheWrite1h: cacheWriteHour } = usage;
  const tokens = { input, output, cacheRead, cacheWrite, cacheWriteHour };
  if (input + cacheRead + cacheWrite === 0) tokens.input = estimateTokens(JSON.stringify(context).length);
  if ((output === 0 || rawStopReason === undefined) && content.length > 0) {
    tokens.output = Math.max(output, estimateTokens(JSON.stringify(content).length));
  }
  return { model, tokens, estimated: tokens.input !== input || tokens.output !== output };
}
