import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { HookInput, Query, SDKMessage, SDKResultMessage, SDKUserMessage } from '@anthropic-ai/claude-agent-sdk';
import type { Secrets } from '../../sandbox/secrets.ts';
import { messageOf } from '../../support/errors.ts';
import { oneLine } from '../../support/text.ts';
import type { Agent } from './agent.ts';
import { type SessionCallbacks } from './callbacks.ts';
import { endOfResult, failedStart, outageOf } from './ending.ts';
import { explainDenial } from './permissions.ts';
import type { RequestEnd } from './relay.ts';
import { ReportedUsage, sessionTokens, tokensBeyond } from './reported-usage.ts';
import { Spending } from './spending.ts';
import { addTokens, NO_TOKENS } from '../meter.ts';
import { claudeDestination } from '../providers.ts';
import { lostCoordinator } from '../runner.ts';
import { wrapUpText } from '../wrap-up.ts';
import { ANSWER_TOOL, relativeTo, summarizeInput } from '../tool-calls.ts';
import type {
  Denial,
  SessionEnd,
  SessionLink,
  SessionOutcome,
  SessionReply,
  SessionRequest,
  Tokens,
} from '../session.ts';
import { Transcript } from './transcript.ts';

/** How long an interrupted session gets to report its result before it is killed. */
const INTERRUPT_GRACE_MS = 2000;
/** A longer wait is the coordinator's to sit out. */
const LONGEST_RETRY_WAIT_MS = 60_000;

/** One prompt and all that follows from it, in one agent. */
export class Conversation implements SessionCallbacks {
  readonly secrets: Secrets;
  readonly #agent: Agent;
  readonly #link: SessionLink;
  readonly #transcript = new Transcript();
  readonly #spending: Spending;
  readonly #reported = new ReportedUsage();
  readonly #usedBefore: Map<string, Tokens>;
  /** It stays open, as hooks and tools are answered beside it. `Agent.finish` closes the process's end. */
  readonly #input = new PassThrough({ objectMode: true });
  readonly #refusals = new Map<string, string>();
  readonly #denials: Denial[] = [];
  readonly #rejected: { value: unknown; reason: string }[] = [];
  #accepted: { value: unknown } | undefined;
  #session: Query | undefined;
  /** Set when we end the session; it stands, whatever Claude Code then reports. */
  #stopped: SessionEnd | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  /** Whether requests come by the relay. An organisation's settings can send them past it. */
  #relayed = false;
  #retryAt: number | undefined;
  #killTimer: NodeJS.Timeout | undefined;

  constructor(agent: Agent, link: SessionLink, usedBefore: Map<string, Tokens>, secrets: Secrets) {
    this.#usedBefore = usedBefore;
    this.#spending = new Spending(agent.launch.spec.prices, (request) => this.ask(request));
    this.#agent = agent;
    this.#link = link;
    this.secrets = secrets;
  }

  /** Gives undefined when the agent cannot serve this prompt, or the session to resume is gone. Nothing is spent then. */
  async run(prompt: string, resume?: string): Promise<SessionOutcome | undefined> {
    const cancel = (): void => this.#stop({ kind: 'cancelled' });
    this.#link.signal.addEventListener('abort', cancel);
    if (this.#link.signal.aborted) cancel();
    this.#awaitActivity();
    this.#say([this.secrets.mask(prompt), wrapUpText(this.#agent.launch.spec, 0)].filter(Boolean).join('\n\n'));
    let result: SDKResultMessage | undefined;
    let failure = 'it exited without a result';
    try {
      this.#session = await this.#agent.start(this.#input, this, resume);
      if (this.#session === undefined && this.#stopped === undefined) return undefined;
      for (let steered = true; steered; steered = await this.#steer(result)) {
        result = undefined;
        result = await this.#readUntilResult();
      }
    } catch (error) {
      failure = messageOf(error);
    } finally {
      this.#link.signal.removeEventListener('abort', cancel);
      for (const timer of [this.#idleTimer, this.#killTimer]) clearTimeout(timer);
      this.#session = undefined;
    }
    if (result?.subtype !== 'success' && result?.startup_failure_reason === 'resume_target_not_found') return undefined;
    if (result !== undefined && !this.#relayed) await this.#bookUnreported(result, resume);
    // A request that is still under way ends with the process, and is booked as far as it came.
    await this.#agent.finish();
    await this.#spending.settled();
    const { sessionId, turns } = this.#transcript;
    const end = this.#end(result, failure);
    const unheard = this.#spending.takeSteering() || undefined;
    const outcome = { end, sessionId, turns, ...this.#spending.total, unheard, denials: this.#denials };
    return this.secrets.mask(outcome);
  }

  async ask(request: SessionRequest): Promise<SessionReply> {
    try {
      return await this.#link.ask(this.secrets.mask(request));
    } catch (error) {
      if (request.type === 'spend' || request.type === 'answer') this.#stop(lostCoordinator(error));
      return { ok: false, text: messageOf(error) };
    }
  }

  async admitRequest(): Promise<RequestEnd | undefined> {
    this.#relayed = true;
    const end = this.#stopped === undefined ? await this.#spending.admit() : undefined;
    if (end === undefined) this.#stop({ kind: 'budget' });
    if (this.#stopped !== undefined) {
      end?.(undefined);
      return undefined;
    }
    return ({ usage, retryAt }) => {
      this.#retryAt = retryAt;
      end?.(usage);
    };
  }

  async mayContinue(at: HookInput): Promise<boolean> {
    // Messages that came before this call may still wait to be read.
    await nextTurn();
    // Others spend from the same budget, and a person may have something to say.
    this.#spending.book();
    const allowed = await this.#spending.allowsMore();
    // A model that stops by itself has finished, whatever its last reply cost.
    const finishing = at.hook_event_name === 'Stop' && !at.stop_hook_active && !this.#agent.launch.spec.answer;
    if (!allowed && !finishing) this.#stop({ kind: 'budget' });
    const answersLeft = this.#rejected.length <= (this.#agent.launch.spec.answer?.repairAttempts ?? 0);
    return allowed && this.#stopped === undefined && this.#accepted === undefined && answersLeft;
  }

  takeNews(): string {
    const news = [this.#spending.takeSteering(), wrapUpText(this.#agent.launch.spec, this.#transcript.turns)];
    return news.filter(Boolean).join('\n\n');
  }

  async checkAnswer(value: unknown): Promise<SessionReply> {
    const reply = await this.ask({ type: 'answer', value });
    if (reply.ok) this.#accepted = { value };
    else this.#rejected.push({ value, reason: reply.text });
    return reply;
  }

  noteRefusal(toolUseId: string, reason: string): void {
    this.#refusals.set(toolUseId, reason);
  }

  #say(content: string): void {
    if (this.#stopped !== undefined) return;
    this.#input.write({
      type: 'user',
      message: { role: 'user', content },
      parent_tool_use_id: null,
    } satisfies SDKUserMessage);
  }

  /** A session that has finished goes on if a person has said something that it has not heard. */
  async #steer(result: SDKResultMessage | undefined): Promise<boolean> {
    if (result?.subtype !== 'success' || result.is_error || this.#accepted !== undefined) return false;
    if (!(await this.#spending.allowsMore()) || this.#stopped !== undefined) return false;
    const text = this.#spending.takeSteering();
    if (text !== '') this.#say(text);
    return text !== '';
  }

  /** Only the result tells of hooks and compaction, and in a resumed session it counts the earlier runs too. */
  async #bookUnreported(result: SDKResultMessage, resume: string | undefined): Promise<void> {
    const all = sessionTokens(result);
    const before = resume === undefined ? NO_TOKENS : (this.#usedBefore.get(resume) ?? all);
    if (this.#agent.launch.spec.resumable) this.#usedBefore.set(result.session_id, all);
    await this.#spending.settled();
    const tokens = tokensBeyond(all, addTokens(before, this.#spending.total.tokens));
    this.#spending.book({ model: this.#transcript.model, tokens });
  }

  async #readUntilResult(): Promise<SDKResultMessage | undefined> {
    // Leaving a `for await` loop would close the process before it has written its transcript.
    for (let next = await this.#session?.next(); next?.value !== undefined; next = await this.#session?.next()) {
      this.#onMessage(next.value);
      if (next.value.type === 'result') return next.value;
    }
    return undefined;
  }

  #onMessage(message: SDKMessage): void {
    const usage = this.#relayed ? undefined : this.#reported.read(message);
    if (usage !== undefined) this.#spending.book(usage);
    if (message.type === 'result') return this.#noteDenials(message);
    if (message.type === 'stream_event' && !this.#agent.launch.spec.streamText) return;
    for (const event of this.#transcript.read(relativeTo(this.#agent.launch.site.cwd, this.secrets.mask(message)))) {
      this.#awaitActivity();
      const { login } = this.#agent.launch;
      this.#link.onEvent(event.type === 'started' ? { ...event, sentTo: claudeDestination(login) } : event);
    }
    if (message.type === 'system' && message.subtype === 'api_retry') this.#onRetry(message.attempt);
  }

  /** Claude Code would go on for three minutes, also if that is hopeless. One retry lets it renew a token. */
  #onRetry(attempt: number): void {
    const retryAt = (this.#retryAt ?? 0) > Date.now() + LONGEST_RETRY_WAIT_MS ? this.#retryAt : undefined;
    const outage = outageOf({ ...this.#transcript.trouble, retryAt }, this.#transcript.model);
    const isLasting = outage?.cause === 'login' || outage?.resetsAt !== undefined;
    if (attempt > 1 && isLasting) this.#stop({ kind: 'outage', outage });
  }

  #awaitActivity(waitMs = this.#agent.launch.spec.idleTimeoutMs): void {
    clearTimeout(this.#idleTimer);
    this.#idleTimer = setTimeout(() => this.#timeOut(), waitMs);
  }

  #timeOut(): void {
    const { idleTimeoutMs } = this.#agent.launch.spec;
    const quietMs = Date.now() - this.#agent.lastOutputAt();
    if (quietMs >= 0 && quietMs < idleTimeoutMs) return this.#awaitActivity(idleTimeoutMs - quietMs);
    const { trouble, model } = this.#transcript;
    const outage = trouble.error && outageOf({ ...trouble, retryAt: this.#retryAt }, model);
    this.#stop(outage ? { kind: 'outage', outage } : { kind: 'timeout' });
  }

  /** Interrupts rather than aborts: an aborted session works on for two seconds, and never reports its cost. */
  #stop(end: SessionEnd): void {
    if (this.#stopped !== undefined) return;
    this.#stopped = end;
    const started = this.#transcript.sessionId !== undefined;
    if (started) this.#session?.interrupt().catch(() => {});
    this.#killTimer = setTimeout(() => void this.#agent.close(), started ? INTERRUPT_GRACE_MS : 0).unref();
  }

  #end(result: SDKResultMessage | undefined, failure: string): SessionEnd {
    const { trouble, model, sessionId } = this.#transcript;
    if (this.#accepted !== undefined) return { kind: 'finished', text: '', answer: this.#accepted.value };
    if (this.#stopped !== undefined) return this.#stopped;
    if (result === undefined) {
      const detail = this.#agent.stderr.trim() || failure;
      const neverStarted = sessionId === undefined && !this.#agent.killed;
      return neverStarted
        ? failedStart(detail)
        : { kind: 'failed', message: `Claude Code died: ${oneLine(detail, 500)}` };
    }
    const end = endOfResult(result, { ...trouble, retryAt: this.#retryAt }, model);
    if (this.#agent.launch.spec.answer === undefined || (end.kind !== 'finished' && end.kind !== 'no_answer'))
      return end;
    const last = this.#rejected.at(-1);
    const message = last?.reason ?? (end.kind === 'no_answer' ? end.message : 'The session ended without an answer.');
    return { kind: 'no_answer', message, lastAnswer: last?.value };
  }

  #noteDenials({ permission_denials: denied }: SDKResultMessage): void {
    for (const { tool_name: tool, tool_use_id: id, tool_input: input } of this.secrets.mask(denied)) {
      const reason = this.#refusals.get(id) ?? explainDenial({ tool, input }, this.#agent.launch.site);
      const advice = `${tool} was denied (${summarizeInput(input)}): ${reason}.`;
      if (tool !== ANSWER_TOOL) this.#denials.push({ tool, advice });
    }
  }
}
