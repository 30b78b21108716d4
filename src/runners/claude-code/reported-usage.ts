import type { SDKMessage, SDKResultMessage } from '@anthropic-ai/claude-agent-sdk';
import { addTokens, NO_TOKENS, type Usage } from '../meter.ts';
import type { Tokens } from '../session.ts';
import { ReplyUsage } from './reply-usage.ts';

/** About the size of Claude Code's own prompt and tools, which no message shows. */
const PROMPT_CHARACTERS = 60_000;

/** What Claude Code's own messages say about usage. It counts where its requests do not pass the relay. */
export class ReportedUsage {
  readonly #streaming = new Map<string | null, ReplyUsage>();
  readonly #counted = new Set<string>();
  #characters = PROMPT_CHARACTERS;

  /** Gives the usage of a reply that has ended with this message. */
  read(message: SDKMessage): Usage | undefined {
    if (message.type === 'user' || message.type === 'assistant')
      this.#characters += JSON.stringify(message.message.content).length;
    if (message.type === 'assistant' && message.error === undefined && !this.#counted.has(message.message.id)) {
      const whole = this.#begin(message.message);
      whole.read(message.message);
      return whole.total();
    }
    if (message.type !== 'stream_event') return undefined;
    const { event, parent_tool_use_id: agent } = message;
    const earlier = this.#streaming.get(agent);
    if (event.type === 'message_start') this.#streaming.set(agent, this.#begin(event.message));
    this.#streaming.get(agent)?.read(event);
    if (event.type === 'message_stop') this.#streaming.delete(agent);
    // A reply that another follows before it has stopped was cut off.
    return event.type === 'message_start' || event.type === 'message_stop' ? earlier?.total() : undefined;
  }

  #begin({ id, model }: { id: string; model: string }): ReplyUsage {
    this.#counted.add(id);
    return new ReplyUsage(model, this.#characters);
  }
}

/** All that a session has used since it began, also for hooks and compaction, and in earlier runs. */
export function sessionTokens({ modelUsage }: SDKResultMessage): Tokens {
  return Object.values(modelUsage ?? {})
    .map((used) => ({
      input: used.inputTokens,
      output: used.outputTokens,
      cacheRead: used.cacheReadInputTokens,
      cacheWrite: used.cacheCreationInputTokens,
    }))
    .reduce(addTokens, NO_TOKENS);
}

export function tokensBeyond(all: Tokens, known: Tokens): Tokens {
  const rest = (kind: Exclude<keyof Tokens, 'cacheWriteHour'>): number => Math.max(0, all[kind] - known[kind]);
  return { input: rest('input'), output: rest('output'), cacheRead: rest('cacheRead'), cacheWrite: rest('cacheWrite') };
}
