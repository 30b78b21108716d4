import type { AssistantMessage, Context } from '@earendil-works/pi-ai';
import { estimateContextTokens } from '@earendil-works/pi-ai/utils/estimate';
import { normalizeContext } from '@earendil-works/pi-ai/utils/transcript';
import type { Secrets } from '../../sandbox/secrets.ts';
import { messageOf } from '../../support/errors.ts';
import { Meter, type Usage } from '../meter.ts';
import { lostCoordinator, type SessionRun } from '../runner.ts';
import type {
  ReaderProfile,
  SessionEnd,
  SessionEvent,
  SessionLink,
  SessionReply,
  SessionRequest,
  SessionSpec,
} from '../session.ts';
import { ANSWER_TOOL, relativeTo, toolUseEvent } from '../tool-calls.ts';
import { wrapUpText } from '../wrap-up.ts';
import { textOf } from './failure.ts';
import type { History } from './history.ts';
import type { Asker, ModelClient } from './model-client.ts';
import { AnswerTool } from './tools/answer.ts';
import type { ReaderFolder } from './tools/folder.ts';
import { coordinatorTool, OWN_TOOL_PREFIX, Toolbox } from './tools/toolbox.ts';

const MOST_RESULT_CHARACTERS = 100_000;
/** Other sessions spend too, so an older leave to spend is asked for again. */
const LEAVE_HOLDS_MS = 250;
const MOST_CUT_REPLIES = 3;
/** Some local servers drop the start of a conversation that is too long, and say nothing. */
const USABLE_CONTEXT = 0.85;
const CUT_SHORT = 'Your reply hit the limit on output, and its tool calls were not run. Go on, in shorter replies.';
const ANSWER_NOW = `Nobody reads your text. Give your answer by calling ${ANSWER_TOOL}.`;

export interface ToolLoopOptions {
  spec: SessionSpec & { profile: ReaderProfile };
  sessionId: string;
  /** It ends with the prompt. */
  history: History;
  client: ModelClient;
  folder: ReaderFolder;
  secrets: Secrets;
}

/** One prompt and all that follows from it: asks the model, runs its tool calls, and asks again. */
export class ToolLoop {
  readonly #options: ToolLoopOptions;
  readonly #link: SessionLink;
  readonly #meter: Meter;
  readonly #answer: AnswerTool | undefined;
  readonly #toolbox: Toolbox;
  /** Aborts with the end of the session, when the coordinator is lost. */
  readonly #lost = new AbortController();
  readonly #signal: AbortSignal;
  #leave = { ok: true, at: performance.now() };
  /** What a person said, and the model has not heard yet. */
  readonly #told: string[] = [];
  #turns = 0;
  #announced = 0;
  #cutReplies = 0;
  #cutText = '';
  #wasAskedToAnswer = false;

  constructor(options: ToolLoopOptions, link: SessionLink) {
    const { spec, folder, client } = options;
    const ask = (request: SessionRequest): Promise<SessionReply> => this.#ask(request);
    this.#options = options;
    this.#link = link;
    this.#signal = AbortSignal.any([link.signal, this.#lost.signal]);
    this.#meter = new Meter(spec.prices, ask);
    this.#answer = spec.answer && new AnswerTool(spec.answer, (value) => ask({ type: 'answer', value }));
    // As many characters as the window has tokens, which fills about a third of it.
    const limit = Math.min(client.model.contextWindow || Infinity, MOST_RESULT_CHARACTERS);
    const more = [...(spec.tools ?? []).map((tool) => coordinatorTool(tool, ask)), this.#answer ?? []].flat();
    this.#toolbox = new Toolbox(spec.profile.tools, { folder, limit, signal: this.#signal }, more);
  }

  async run(): Promise<SessionRun> {
    const { sessionId, client, secrets } = this.#options;
    this.#emit({ type: 'started', agent: 'api', sessionId, model: client.model.id, sentTo: client.destination });
    let end: SessionEnd | undefined;
    try {
      while (end === undefined) end = await this.#turn();
    } catch (error) {
      end = this.#link.signal.aborted ? { kind: 'cancelled' } : { kind: 'failed', message: messageOf(error) };
    }
    if (this.#lost.signal.aborted && end.kind !== 'finished') end = this.#lost.signal.reason as SessionEnd;
    const outcome = { end: secrets.mask(end), sessionId, turns: this.#turns, denials: [], ...this.#meter.total };
    return { outcome, gone: this.#toolbox.close() };
  }

  async #turn(): Promise<SessionEnd | undefined> {
    const { spec, history } = this.#options;
    this.#signal.throwIfAborted();
    if (!this.#leave.ok) return { kind: 'budget' };
    if (this.#turns >= (spec.maxTurns || Infinity)) return { kind: 'max_turns' };
    const reply = await this.#request();
    if ('kind' in reply) return reply;
    this.#turns++;
    for (const shown of history.addReply(reply)) this.#emit({ type: 'file_read', ...shown });
    const text = textOf(reply);
    if (text !== '') this.#emit({ type: 'text', text });
    if (reply.stopReason === 'length') return this.#afterCut(text);
    if (await this.#runCalls(reply)) return this.#answer?.end;
    if (this.#told.length > 0) return undefined;
    if (this.#answer === undefined) return { kind: 'finished', text: this.#cutText + text };
    if (this.#wasAskedToAnswer) return this.#answer.missing;
    this.#wasAskedToAnswer = true;
    history.remind(ANSWER_NOW);
    return undefined;
  }

  async #request(): Promise<AssistantMessage | SessionEnd> {
    const { spec, history, client, sessionId, secrets } = this.#options;
    const { id, contextWindow } = client.model;
    const asker: Asker = {
      sessionId,
      signal: this.#signal,
      maySpend: () => this.#maySpend(),
      book: (usage) => this.#book(usage),
      onStart: () => this.#announced === this.#turns && this.#emit({ type: 'reply', turn: ++this.#announced }),
      onText: (text) => spec.streamText && this.#emit({ type: 'text_delta', text }),
      onWait: (message, until) => this.#emit({ type: 'waiting', message, until }),
    };
    const tools = this.#toolbox.tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
    await this.#maySpend();
    for (const text of this.#told.splice(0)) history.tell(secrets.mask(text));
    const wrapUp = wrapUpText(spec, this.#turns);
    if (wrapUp !== '') history.remind(wrapUp);
    const systemPrompt = secrets.mask(spec.profile.systemPrompt);
    for (;;) {
      const context: Context = { systemPrompt, tools, messages: history.messages };
      const share = contextWindow && estimateContextTokens(normalizeContext(context)).tokens / contextWindow;
      const reply = share > USABLE_CONTEXT ? undefined : await client.reply(context, asker);
      if (reply !== undefined && !('kind' in reply)) return reply;
      if (reply?.kind === 'final') return reply.end;
      if (!history.shorten())
        return { kind: 'failed', message: `The question does not fit in the context of ${id}.`, tooLarge: true };
      if (wrapUp !== '') history.remind(wrapUp);
    }
  }

  #afterCut(text: string): SessionEnd | undefined {
    if (++this.#cutReplies > MOST_CUT_REPLIES)
      return { kind: 'failed', message: 'The replies keep hitting the limit on output.' };
    this.#cutText += text;
    this.#options.history.remind(CUT_SHORT);
    return undefined;
  }

  /** Says whether the reply had any. */
  async #runCalls({ content }: AssistantMessage): Promise<boolean> {
    const { history, folder, secrets } = this.#options;
    const calls = content.filter((block) => block.type === 'toolCall');
    this.#answer?.expect(calls);
    const running = calls.map(async (call) => {
      const input = relativeTo(folder.root, secrets.mask(call.arguments));
      this.#link.onEvent(toolUseEvent(call.id, call.name.replace(OWN_TOOL_PREFIX, ''), input));
      const result = await this.#toolbox.run(call);
      const output = { ...result, text: secrets.mask(result.text) };
      const text = output.text.replaceAll(`${folder.root}/`, '');
      this.#link.onEvent({ type: 'tool_result', id: call.id, isError: output.isError ?? false, text });
      return { call, output };
    });
    for (const { call, output } of await Promise.all(running)) history.addResult(call, output);
    return calls.length > 0;
  }

  async #maySpend(): Promise<boolean> {
    if (this.#leave.ok && performance.now() - this.#leave.at > LEAVE_HOLDS_MS) await this.#book();
    return this.#leave.ok;
  }

  async #book(...usages: Usage[]): Promise<void> {
    const { ok, text } = await this.#meter.book(...usages);
    this.#leave = { ok, at: performance.now() };
    if (ok && text !== '') this.#told.push(text);
  }

  async #ask(request: SessionRequest): Promise<SessionReply> {
    try {
      return await this.#link.ask(this.#options.secrets.mask(request));
    } catch (error) {
      if (request.type !== 'tool') this.#lost.abort(lostCoordinator(error));
      return { ok: false, text: messageOf(error) };
    }
  }

  #emit(event: SessionEvent): void {
    this.#link.onEvent(this.#options.secrets.mask(event));
  }
}
