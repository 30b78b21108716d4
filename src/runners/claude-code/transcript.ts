import { posix } from 'node:path';
import type { SDKAssistantMessage, SDKMessage, SDKUserMessage } from '@anthropic-ai/claude-agent-sdk';
import type { ApiTrouble } from './ending.ts';
import type { SessionEvent } from '../session.ts';
import { textField, toolUseEvent } from '../tool-calls.ts';

type ToolResult = Extract<SessionEvent, { type: 'tool_result' }>;

const NUMBERED_LINE = /^ *(\d+)[\t→]/gm;

/** Follows the SDK's messages: turns them into events, and remembers what the end of the session will be read from. */
export class Transcript {
  sessionId: string | undefined;
  model = '';
  turns = 0;
  trouble: ApiTrouble = {};
  /** The latest reply of the main agent and of each subagent. A reply arrives as one message per block. */
  readonly #replies = new Map<string | null, string>();
  /** The path of each call of Read that has no result yet. */
  readonly #reads = new Map<string, string>();

  read(message: SDKMessage): SessionEvent[] {
    switch (message.type) {
      case 'assistant':
        return this.#readReply(message);
      case 'user':
        return toolResults(message).flatMap((result) => [result, ...this.#linesRead(result)]);
      case 'stream_event': {
        const { event } = message;
        const isText = event.type === 'content_block_delta' && event.delta.type === 'text_delta';
        return isText && 'text' in event.delta ? [{ type: 'text_delta', text: event.delta.text }] : [];
      }
      case 'rate_limit_event': {
        const { status, resetsAt, isUsingOverage } = message.rate_limit_info;
        if (status === 'rejected' && !isUsingOverage && resetsAt !== undefined) this.trouble.resetsAt = resetsAt * 1000;
        return [];
      }
      case 'system':
        return this.#readSystem(message);
      default:
        return [];
    }
  }

  #readSystem(message: Extract<SDKMessage, { type: 'system' }>): SessionEvent[] {
    if (message.subtype === 'api_retry') {
      const resetsAt = message.usage_limit && message.usage_limit.resets_at * 1000;
      this.trouble = { error: message.error, status: message.error_status, resetsAt };
      const until = Date.now() + Math.round(message.retry_delay_ms);
      if (message.error_status === 429) return [{ type: 'waiting', message: 'The provider limits the rate.', until }];
    } else if (message.subtype === 'model_refusal_no_fallback') {
      this.trouble.refusal = message.api_refusal_explanation ?? message.content;
    } else if (message.subtype === 'init' && this.sessionId === undefined) {
      this.sessionId = message.session_id;
      this.model = message.model;
      return [{ type: 'started', agent: 'claude', sessionId: message.session_id, model: message.model }];
    }
    return [];
  }

  #readReply({ message, error, parent_tool_use_id: parent }: SDKAssistantMessage): SessionEvent[] {
    if (error !== undefined) {
      // Claude Code words an API error as a reply of its own.
      this.trouble.error = error;
      return [];
    }
    this.trouble = {};
    const events: SessionEvent[] = [];
    if (this.#replies.get(parent) !== message.id) events.push({ type: 'reply', turn: ++this.turns });
    this.#replies.set(parent, message.id);
    for (const block of message.content) {
      if (block.type === 'text') events.push({ type: 'text', text: block.text });
      if (block.type !== 'tool_use') continue;
      if (block.name === 'Read') this.#reads.set(block.id, textField(block.input, 'file_path') ?? '');
      events.push(toolUseEvent(block.id, block.name.replace(/^mcp__(atari__)?/, '').replace('__', ' '), block.input));
    }
    return events;
  }

  #linesRead({ id, isError, text }: ToolResult): SessionEvent[] {
    const path = this.#reads.get(id);
    this.#reads.delete(id);
    if (path === undefined || isError) return [];
    const numbers = [...text.matchAll(NUMBERED_LINE)].map((match) => Number(match[1]));
    return [{ type: 'file_read', path: posix.normalize(path), from: numbers[0] ?? 1, to: numbers.at(-1) ?? 0 }];
  }
}

function toolResults({ message }: SDKUserMessage): ToolResult[] {
  if (typeof message.content === 'string') return [];
  return message.content.flatMap((block): ToolResult[] => {
    if (block.type !== 'tool_result') return [];
    const { content = '' } = block;
    const text =
      typeof content === 'string'
        ? content
        : content.map((part) => ('text' in part ? part.text : `[${part.type}]`)).join('\n');
    return [{ type: 'tool_result', id: block.tool_use_id, isError: block.is_error === true, text }];
  });
}
