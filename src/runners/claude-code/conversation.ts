import type { Query, SDKMessage, SDKResultMessage, SDKUserMessage } from '@anthropic-ai/claude-agent-sdk';
import { redact } from '../../sandbox/credentials.ts';
import { messageOf } from '../../support/errors.ts';
import type { Environment } from '../../support/process.ts';
import { oneLine } from '../../support/text.ts';
import type { Agent } from './agent.ts';
import { type SessionCallbacks } from './callbacks.ts';
import { endOfResult, failedStart, outageOf } from './ending.ts';
import { Meter } from './meter.ts';
import { NO_TOKENS } from '../meter.ts';
import { ANSWER_TOOL, relativeTo, summarizeInput } from '../tool-calls.ts';
import type { Denial, SessionEnd, SessionLink, SessionOutcome, SessionReply, SessionRequest } from '../session.ts';
import { Transcript } from './transcript.ts';

/** How long an interrupted session gets to report its result before it is killed. */
const INTERRUPT_GRACE_MS = 2000;
/** A reply whose tools run this long is booked without waiting for them, in case atari is killed meanwhile. */
const EARLY_BOOKING_MS = 500;
const DENY_RULE = 'remove the matching rule from permissions.deny, or the hook that blocks it, in your Claude settings';

/** One prompt and all that follows from it, in one agent. */
export class Conversation implements SessionCallbacks {
  readonly #agent: Agent;
  readonly #link: SessionLink;
  readonly #secrets: Environment;
  readonly #transcript = new Transcript();
  readonly #meter = new Meter(
    async (usd) => (await this.ask({ type: 'spend', usd, tokens: NO_TOKENS, guessed: false })).ok,
  );
  readonly #refusals = new Map<string, string>();
  readonly #rejected: { value: unknown; reason: string }[] = [];
  #accepted: { value: unknown } | undefined;
  #session: Query | undefined;
  /** Set when we end the session; it stands, whatever Claude Code then reports. */
  #stopped: SessionEnd | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #bookingTimer: NodeJS.Timeout | undefined;
  #killTimer: NodeJS.Timeout | undefined;

  constructor(agent: Agent, link: SessionLink) {
    this.#agent = agent;
    this.#link = link;
    this.#secrets = {
      ...process.env,
      ...Object.fromEntries(Object.entries(agent.launch.login.env).filter(([, value]) => value)),
    };
  }

  /** Gives undefined when the agent cannot serve this prompt, or the session to resume is gone. Nothing is spent then. */
  async run(prompt: string, resume?: string): Promise<SessionOutcome | undefined> {
    const cancel = (): void => this.#stop({ kind: 'cancelled' });
    this.#link.signal.addEventListener('abort', cancel);
    if (this.#link.signal.aborted) cancel();
    this.#idleTimer = setTimeout(() => this.#timeOut(), this.#agent.launch.spec.idleTimeoutMs);
    let result: SDKResultMessage | undefined;
    let failure = 'it exited without a result';
    try {
      this.#session = await this.#agent.start(this.#input(prompt, resume !== undefined), this, resume);
      if (this.#session === undefined && this.#stopped === undefined) return undefined;
      result = await this.#readUntilResult();
    } catch (error) {
      failure = messageOf(error);
    } finally {
      this.#link.signal.removeEventListener('abort', cancel);
      for (const timer of [this.#idleTimer, this.#bookingTimer, this.#killTimer]) clearTimeout(timer);
      this.#session = undefined;
    }
    if (result?.subtype !== 'success' && result?.startup_failure_reason === 'resume_target_not_found') return undefined;
    if (result?.total_cost_usd) await this.#meter.settle(result.total_cost_usd);
    const { sessionId, turns } = this.#transcript;
    const end = this.#end(result, failure);
    return redact(
      { end, sessionId, turns, costUsd: this.#meter.costUsd, denials: this.#denials(result) },
      this.#secrets,
    );
  }

  async ask(request: SessionRequest): Promise<SessionReply> {
    try {
      return await this.#link.ask(redact(request, this.#secrets));
    } catch (error) {
      if (request.type === 'spend' || request.type === 'answer') this.#stop(lostCoordinator(error));
      return { ok: false, text: messageOf(error) };
    }
  }

  async mayContinue(): Promise<boolean> {
    clearTimeout(this.#bookingTimer);
    try {
      if (this.#session !== undefined && !(await this.#meter.read(this.#session))) this.#stop({ kind: 'budget' });
    } catch (error) {
      this.#stop({ kind: 'failed', message: `The cost could not be read: ${messageOf(error)}` });
    }
    const answersLeft = this.#rejected.length <= (this.#agent.launch.spec.answer?.repairAttempts ?? 0);
    return this.#stopped === undefined && this.#accepted === undefined && answersLeft;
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

  async *#input(prompt: string, resumed: boolean): AsyncGenerator<SDKUserMessage> {
    // The SDK reads this before `start` has returned the session.
    if (resumed) await new Promise(setImmediate);
    // If this fails the process is gone, and its messages say why.
    await this.#meter.startFrom(resumed ? this.#session : undefined).catch(() => {});
    if (this.#stopped === undefined)
      yield { type: 'user', message: { role: 'user', content: prompt }, parent_tool_use_id: null };
    // The input stays open, as hooks and tools are answered over it. `Agent.finish` closes it.
    await new Promise(() => {});
  }

  async #readUntilResult(): Promise<SDKResultMessage | undefined> {
    // Leaving a `for await` loop would close the process before it has written its transcript.
    for (let next = await this.#session?.next(); next?.value !== undefined; next = await this.#session?.next()) {
      if (next.value.type === 'result') return next.value;
      this.#onMessage(next.value);
    }
    return undefined;
  }

  #onMessage(message: SDKMessage): void {
    for (const event of this.#transcript.read(
      relativeTo(this.#agent.launch.site.cwd, redact(message, this.#secrets)),
    )) {
      this.#idleTimer?.refresh();
      if (event.type === 'reply' || event.type === 'tool_use') this.#bookSoon();
      this.#link.onEvent(event);
    }
    // Claude Code would retry a refused login for three minutes. One retry lets it renew a token.
    if (message.type === 'system' && message.subtype === 'api_retry' && message.attempt > 1) {
      const outage = outageOf(this.#transcript.trouble, this.#transcript.model);
      if (outage?.cause === 'login' || outage?.resetsAt !== undefined) this.#stop({ kind: 'outage', outage });
    }
  }

  #bookSoon(): void {
    clearTimeout(this.#bookingTimer);
    // The checkpoint before the next request acts on the answer, and on a failure.
    this.#bookingTimer = setTimeout(
      () => void (this.#session && this.#meter.read(this.#session).catch(() => {})),
      EARLY_BOOKING_MS,
    );
  }

  #timeOut(): void {
    const { trouble, model } = this.#transcript;
    const outage = trouble.error && outageOf(trouble, model);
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
    const end = endOfResult(result, trouble, model);
    if (this.#agent.launch.spec.answer === undefined || (end.kind !== 'finished' && end.kind !== 'no_answer'))
      return end;
    const last = this.#rejected.at(-1);
    const message = last?.reason ?? (end.kind === 'no_answer' ? end.message : 'The session ended without an answer.');
    return { kind: 'no_answer', message, lastAnswer: last?.value };
  }

  #denials(result: SDKResultMessage | undefined): Denial[] {
    const denied = (result?.permission_denials ?? []).filter(({ tool_name: tool }) => tool !== ANSWER_TOOL);
    return denied.map(({ tool_name: tool, tool_use_id: id, tool_input: input }) => ({
      tool,
      advice: `${tool} was denied (${summarizeInput(input)}): ${this.#refusals.get(id) ?? DENY_RULE}.`,
    }));
  }
}

function lostCoordinator(error: unknown): SessionEnd {
  return {
    kind: 'outage',
    outage: { cause: 'machine', message: `A session's progress could not be recorded: ${messageOf(error)}` },
  };
}
