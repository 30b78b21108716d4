import { randomUUID } from 'node:crypto';
import type { SessionEnd, SessionEvent, SessionReply, SessionRequest, SessionSpec } from '../runners/session.ts';
import type { Config } from '../config/schema.ts';
import type { DrainHandle } from '../drain/handle.ts';
import type { EventBus } from '../events/bus.ts';
import type { Executor } from '../jobs/job.ts';
import { messageOf } from '../support/errors.ts';
import { readPackageFile } from '../support/package-files.ts';
import { oneLine } from '../support/text.ts';
import type { ObserverHistory, ObserverExchange, Observer, ObserverUpdate } from './api.ts';
import { RunBriefing } from './observer-briefing.ts';
import { callObserverTool, observerToolSpecs } from './observer-tools.ts';

export type { Observer };

const MAX_TURNS = 15;
const IDLE_TIMEOUT_MS = 120_000;
const KEPT_EXCHANGES = 50;
const BUDGET_SPENT = 'The budget (budget.max_usd) is spent.';

export interface ObserverOptions {
  config: Config;
  root: string;
  drain: DrainHandle;
  bus: EventBus;
  /** Called at the first question. It must run jobs on this machine, where the checkout and the transcript are. */
  executor: () => Promise<Executor>;
}

/** Answers questions about the run, one at a time, beside the drain's workers. */
export function createObserver(options: ObserverOptions): Observer {
  return new RunObserver(options);
}

class RunObserver implements Observer {
  readonly #options: ObserverOptions;
  readonly #briefing: RunBriefing;
  readonly #stopped = new AbortController();
  #exchanges: ObserverExchange[] = [];
  #costUsd = 0;
  #sessionId: string | undefined;
  #latest: Promise<void> = Promise.resolve();

  constructor(options: ObserverOptions) {
    this.#options = options;
    this.#briefing = new RunBriefing(options.drain, options.config.observer.recent_events);
    if (!options.config.observer.enabled) return;
    options.bus.subscribe((event) => {
      this.#briefing.record(event);
      // What it spent from here on would be in no total.
      if (event.type === 'drain.stop') this.#stopped.abort();
    });
  }

  conversation(): ObserverHistory {
    return { exchanges: this.#exchanges, cost_usd: this.#costUsd };
  }

  /** Questions share one session, so each waits for the one before, which may still be winding up after a cancel. */
  ask(question: string, signal: AbortSignal, onUpdate: (update: ObserverUpdate) => void): Promise<void> {
    this.#latest = this.#latest.then(async () => {
      const exchange: ObserverExchange = { question, answer: '' };
      const either = AbortSignal.any([signal, this.#stopped.signal]);
      exchange.problem = await this.#answer(exchange, either, onUpdate).catch(messageOf);
      this.#exchanges = [...this.#exchanges, exchange].slice(-KEPT_EXCHANGES);
      onUpdate({ type: 'end', problem: exchange.problem });
    });
    return this.#latest;
  }

  /** Fills in the answer, and gives the problem if there was one. */
  async #answer(
    exchange: ObserverExchange,
    signal: AbortSignal,
    onUpdate: (update: ObserverUpdate) => void,
  ): Promise<string | undefined> {
    const executor = await this.#options.executor();
    if (signal.aborted) return problemOf({ kind: 'cancelled' });
    const { budget_usd, cost_usd } = this.#options.drain.status();
    if (budget_usd > 0 && cost_usd >= budget_usd) return BUDGET_SPENT;

    let streaming = false;
    const onEvent = (event: SessionEvent): void => {
      if (event.type === 'started') this.#sessionId = event.sessionId;
      if (event.type === 'tool_use') onUpdate({ type: 'tool', summary: summarise(event.tool, event.input) });
      // A block comes in pieces and then whole, or only whole when the request was repeated without streaming.
      if (event.type === 'text_delta' || (event.type === 'text' && !streaming)) {
        const text = streaming || exchange.answer === '' ? event.text : `\n\n${event.text}`;
        exchange.answer += text;
        onUpdate({ type: 'text', text });
      }
      if (event.type !== 'reply') streaming = event.type === 'text_delta';
    };
    const id = `observer-${randomUUID()}`;
    const place = { kind: 'snapshot', folder: this.#options.root } as const;
    const { end } = await executor.runSession(
      { id, kind: 'session', place, session: this.#session(exchange.question) },
      { signal, onEvent, ask: (request) => this.#reply(request, onUpdate) },
    );
    executor.forget(id);
    return problemOf(end);
  }

  #session(question: string): SessionSpec {
    const prompt = this.#briefing.prompt(question);
    const earlier = this.#exchanges.length === 0 ? '' : `Earlier questions: ${JSON.stringify(this.#exchanges)}\n\n`;
    return {
      profile: {
        kind: 'reader',
        systemPrompt: readPackageFile('src/control/prompts/observer.md'),
        tools: ['Read', 'Grep', 'Glob'],
        permissionMode: 'dontAsk',
      },
      prompt: earlier + prompt,
      ...(this.#sessionId !== undefined && { resume: { sessionId: this.#sessionId, prompt } }),
      resumable: true,
      model: this.#options.config.observer.model,
      maxTurns: MAX_TURNS,
      idleTimeoutMs: IDLE_TIMEOUT_MS,
      tools: observerToolSpecs(),
      streamText: true,
    };
  }

  async #reply(request: SessionRequest, onUpdate: (update: ObserverUpdate) => void): Promise<SessionReply> {
    if (request.type === 'tool') return callObserverTool(request.name, request.input, this.#options);
    if (request.type !== 'spend') return { ok: false, text: 'The observer only reads.' };
    this.#costUsd += request.usd;
    onUpdate({ type: 'cost', cost_usd: this.#costUsd });
    return { ok: this.#options.drain.book(request.usd, request.guessed), text: '' };
  }
}

function summarise(tool: string, input: unknown): string {
  const values = Object.values(input ?? {}).filter((value) => typeof value === 'string');
  return oneLine([tool, ...values].join(' '), 200);
}

function problemOf(end: SessionEnd): string | undefined {
  switch (end.kind) {
    case 'finished':
      return undefined;
    case 'cancelled':
      return 'Cancelled.';
    case 'budget':
      return BUDGET_SPENT;
    case 'max_turns':
      return `Stopped after ${MAX_TURNS} turns. Ask it to go on.`;
    case 'timeout':
      return 'The model went silent. Ask again.';
    case 'outage':
      return end.outage.cause === 'model' ? `${end.outage.message} (observer.model)` : end.outage.message;
    default:
      return end.message;
  }
}
