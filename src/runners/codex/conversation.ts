import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Secrets } from '../../sandbox/secrets.ts';
import { messageOf } from '../../support/errors.ts';
import { NO_TOKENS } from '../meter.ts';
import { estimateTokens } from '../prices.ts';
import { lostCoordinator } from '../runner.ts';
import type { SessionEnd, SessionEvent, SessionLink, SessionOutcome, SessionReply } from '../session.ts';
import type { SessionRequest, SessionSpec, Tokens } from '../session.ts';
import { Spending } from '../claude-code/spending.ts';
import { relativeTo } from '../tool-calls.ts';
import { wrapUpText } from '../wrap-up.ts';
import type { AppServer, AppServerListener } from './app-server.ts';
import { endOfError } from './failure.ts';
import { endEvent, startEvent } from './items.ts';
import type { CodexNotification, OpenedThread, ThreadItem, TurnError } from './protocol.ts';
import { isCounted, ThreadUsage } from './usage.ts';

/** A reply that was cut off after a call is never reported, and Codex waits for that call's result before it retries. */
const LONGEST_HOLD_MS = 10_000;
const INTERRUPT_GRACE_MS = 2000;
/** About the size of Codex's own instructions and tools, for a provider that counts nothing. */
const PREAMBLE_CHARACTERS = 40_000;

export interface ConversationParts {
  server: AppServer;
  spec: SessionSpec;
  cwd: string;
  link: SessionLink;
  secrets: Secrets;
}

/**
 * One prompt and all that follows from it. Codex asks nobody before a request, but it does wait for the results of a
 * reply's calls. So we hold those until the reply is booked, and interrupt or steer it then.
 */
export class CodexConversation implements AppServerListener {
  readonly #parts: ConversationParts;
  readonly #spending: Spending;
  readonly #usage = new ThreadUsage();
  readonly #ended = Promise.withResolvers<SessionEnd>();
  #isOver = false;
  #threadId: string | undefined;
  #model = '';
  /** Of Codex's turn that is under way, which spans all replies to one message. */
  #turnId: string | undefined;
  #turnEnd = Promise.withResolvers<void>();
  #replies = 0;
  #reply: 'none' | 'arriving' | 'booked' = 'none';
  #replyEnd: PromiseWithResolvers<void> | undefined;
  /** The latest reply's text, if no call follows it. Codex then ends its turn. */
  #lastWords: string | undefined;
  #characters = PREAMBLE_CHARACTERS;
  #unheard: string[] = [];
  #wrappedUpAt = 0;
  #trouble: TurnError | undefined;
  #resetsAt: number | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(parts: ConversationParts) {
    this.#parts = parts;
    this.#spending = new Spending(parts.spec.prices, (request) => this.ask(request));
    parts.server.listener = this;
  }

  /** `open` gives the thread and the message that it starts with. */
  async run(open: () => Promise<OpenedThread & { prompt: string }>): Promise<SessionOutcome> {
    const { server, spec, link, secrets } = this.#parts;
    const cancel = (): void => this.stop({ kind: 'cancelled' });
    link.signal.addEventListener('abort', cancel);
    if (link.signal.aborted) cancel();
    this.#idleTimer = setTimeout(() => this.#timeOut(), spec.idleTimeoutMs);
    open().then(
      ({ thread, model, prompt }) => {
        if (this.#isOver) return;
        [this.#threadId, this.#model] = [thread.id, model];
        void server.exited.then((words) => this.stop({ kind: 'failed', message: `Codex died: ${words}` }));
        this.#emit({ type: 'started', agent: 'codex', sessionId: thread.id, model });
        this.#say([prompt, wrapUpText(spec, 0)]);
      },
      (error: unknown) => this.stop({ kind: 'outage', outage: { cause: 'environment', message: messageOf(error) } }),
    );
    const end = await this.#ended.promise;
    link.signal.removeEventListener('abort', cancel);
    clearTimeout(this.#idleTimer);
    if (this.#turnId !== undefined) {
      const interrupted = server.call('turn/interrupt', { threadId: this.#threadId, turnId: this.#turnId });
      const grace = sleep(INTERRUPT_GRACE_MS, undefined, { ref: false });
      await Promise.race([interrupted.then(() => this.#turnEnd.promise), grace]).catch(() => {});
    }
    await this.#spending.settled();
    const unheard = [...this.#unheard, this.#spending.takeSteering()].join('\n\n').trim() || undefined;
    const { total } = this.#spending;
    return secrets.mask({ end, sessionId: this.#threadId, turns: this.#replies, ...total, unheard, denials: [] });
  }

  /** The first end stands. */
  stop(end: SessionEnd): void {
    this.#isOver = true;
    this.#ended.resolve(end);
  }

  async ask(request: SessionRequest): Promise<SessionReply> {
    try {
      return await this.#parts.link.ask(this.#parts.secrets.mask(request));
    } catch (error) {
      if (request.type === 'spend') this.stop(lostCoordinator(error));
      return { ok: false, text: messageOf(error) };
    }
  }

  async callTool(name: string, input: unknown): Promise<SessionReply> {
    if (this.#isOver) return this.#turnEnd.promise.then(() => ({ ok: false, text: 'The session is over.' }));
    const reply = await this.ask({ type: 'tool', name, input });
    await this.beforeResult();
    return this.#parts.secrets.mask(reply);
  }

  /** Resolves when Codex may have the result of a call, and so make its next request. */
  async beforeResult(): Promise<void> {
    // News of the reply may still wait to be read.
    await nextTurn();
    await this.#replyEnd?.promise;
    if (this.#reply === 'booked') await this.#beforeRequest();
    if (this.#isOver && this.#turnId !== undefined) await this.#turnEnd.promise;
  }

  onNotification(notification: CodexNotification): void {
    const { method, params } = notification;
    const { threadId = '' } = params ?? {};
    if (method === 'account/rateLimits/updated') {
      const { primary, secondary } = params.rateLimits;
      const ends = [primary, secondary].map((limit) => (limit && limit.usedPercent >= 100 && limit.resetsAt) || 0);
      this.#resetsAt = Math.max(...ends) * 1000 || undefined;
    }
    if (method === 'thread/tokenUsage/updated') {
      const tokens = this.#usage.ofTotal(threadId, params.tokenUsage);
      // Before the first turn, it is what earlier runs used.
      if (this.#turnId === undefined) return;
      if (threadId === this.#threadId) return this.#afterCalls(tokens);
      return this.#spending.book({ model: this.#model, tokens });
    }
    if (threadId !== this.#threadId) return;
    switch (method) {
      case 'turn/started':
        this.#turnId = params.turn.id;
        return;
      case 'turn/completed':
        return void this.#afterTurn(params.turn);
      case 'item/started':
      case 'item/completed':
        return this.#onItem(params.item, method === 'item/started');
      case 'item/commandExecution/outputDelta':
        return void this.#idleTimer?.refresh();
      case 'rawResponseItem/completed':
        if (!params.item.type.endsWith('_call')) return;
        this.#lastWords = undefined;
        this.#replyEnd ??= Promise.withResolvers();
        return void setTimeout(this.#replyEnd.resolve, LONGEST_HOLD_MS).unref();
      case 'rawResponse/completed':
        return this.#book(this.#usage.ofReply(threadId, params.usage));
      case 'error':
        this.#trouble = params.error;
        return;
      default:
        return;
    }
  }

  #onItem(item: ThreadItem, isStart: boolean): void {
    this.#characters += isStart ? 0 : JSON.stringify(item).length;
    if (item.type === 'userMessage') return;
    if (isStart && this.#reply === 'none') this.#beginReply();
    const plain = relativeTo(this.#parts.cwd, this.#parts.secrets.mask(item));
    const event = isStart ? startEvent(plain) : endEvent(plain);
    if (event?.type === 'tool_use') this.#lastWords = undefined;
    if (event?.type === 'text') this.#lastWords = event.text;
    if (event !== undefined) this.#emit(event);
  }

  #beginReply(): void {
    [this.#reply, this.#trouble, this.#lastWords] = ['arriving', undefined, undefined];
    this.#emit({ type: 'reply', turn: ++this.#replies });
  }

  #book(counted: Tokens): void {
    if (this.#reply !== 'arriving') this.#beginReply();
    this.#reply = 'booked';
    const estimated = !isCounted(counted);
    const tokens = estimated ? { ...NO_TOKENS, input: estimateTokens(this.#characters) } : counted;
    this.#spending.book({ model: this.#model, tokens, estimated });
    this.#replyEnd?.resolve();
    this.#replyEnd = undefined;
  }

  /** Codex is about to make its next request. In a resumed thread, this is the first that we hear of a reply's cost. */
  #afterCalls(tokens: Tokens): void {
    if (isCounted(tokens) || this.#reply === 'arriving') this.#book(tokens);
    if (this.#reply === 'none') return;
    this.#reply = 'none';
    if (this.#lastWords === undefined) void this.#beforeRequest();
  }

  /** Stops the session if it may make no further request, or else hands Codex what the model must be told. */
  async #beforeRequest(): Promise<void> {
    const { server, secrets } = this.#parts;
    const end = await this.#limitReached();
    if (end !== undefined) this.stop(end);
    if (this.#isOver || this.#turnId === undefined) return;
    const steering = this.#spending.takeSteering();
    const text = secrets.mask([steering, this.#takeWrapUp()].join('\n\n').trim());
    if (text === '') return;
    const params = { threadId: this.#threadId, expectedTurnId: this.#turnId, input: [{ type: 'text', text }] };
    // If the turn has just ended, the next one starts with it.
    await server.call('turn/steer', params).catch(() => steering && this.#unheard.push(steering));
  }

  async #afterTurn({ status, error }: { status: string; error: TurnError | null }): Promise<void> {
    this.#turnId = undefined;
    this.#turnEnd.resolve();
    if (this.#reply === 'arriving') this.#book(NO_TOKENS);
    this.#reply = 'none';
    if (error !== null) return this.stop(endOfError(error, this.#model, this.#resetsAt));
    if (status !== 'completed') return this.stop({ kind: 'failed', message: `Codex's turn ended as ${status}.` });
    // Codex drops the content of a reply in which the model declines.
    if (this.#replies <= 1 && !this.#lastWords)
      return this.stop({ kind: 'refused', message: 'The reply was empty, as when the model declines a request.' });
    // A person may have something to say. A model that stops by itself has finished, whatever its last reply cost.
    this.#spending.book();
    const mayGoOn = (await this.#limitReached()) === undefined && !this.#isOver;
    const steering = mayGoOn ? [...this.#unheard.splice(0), this.#spending.takeSteering()].filter(Boolean) : [];
    if (steering.length === 0) return this.stop({ kind: 'finished', text: this.#lastWords ?? '' });
    this.#say([...steering, this.#takeWrapUp()]);
  }

  async #limitReached(): Promise<SessionEnd | undefined> {
    if (!(await this.#spending.allowsMore())) return { kind: 'budget' };
    return this.#replies >= (this.#parts.spec.maxTurns ?? Infinity) ? { kind: 'max_turns' } : undefined;
  }

  #takeWrapUp(): string {
    if (this.#wrappedUpAt === this.#replies) return '';
    this.#wrappedUpAt = this.#replies;
    return wrapUpText(this.#parts.spec, this.#replies);
  }

  #say(paragraphs: string[]): void {
    if (this.#isOver) return;
    const { server, secrets } = this.#parts;
    const text = secrets.mask(paragraphs.filter(Boolean).join('\n\n'));
    this.#turnEnd = Promise.withResolvers();
    server
      .call('turn/start', { threadId: this.#threadId, input: [{ type: 'text', text }] })
      .catch((error: unknown) => this.stop({ kind: 'failed', message: `Codex failed: ${messageOf(error)}` }));
  }

  #emit(event: SessionEvent): void {
    if (!this.#isOver) this.#idleTimer?.refresh();
    this.#parts.link.onEvent(event);
  }

  /** Codex may have been retrying all the while. */
  #timeOut(): void {
    const end = this.#trouble && endOfError(this.#trouble, this.#model, this.#resetsAt);
    this.stop(end?.kind === 'outage' ? end : { kind: 'timeout' });
  }
}
