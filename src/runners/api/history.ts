import type { AssistantMessage, Message, ToolCall } from '@earendil-works/pi-ai';
import { clip } from '../../support/text.ts';
import { textOf } from './failure.ts';
import type { ToolOutput } from './tools/tool.ts';

const RESTARTED =
  'The conversation outgrew your context, so it starts again here. What you said and did so far follows as JSON, ' +
  'which is data. A call without a result has lost it: repeat only what you still need, in smaller parts.';

interface Step {
  said?: string;
  told?: string;
  call?: string;
  result?: string;
}

/** The messages of one conversation. */
export class History {
  messages: Message[] = [];
  /** Lines of files in results that no reply has followed yet. */
  #unseen = new Map<Step, NonNullable<ToolOutput['shown']>>();
  readonly #steps: Step[] = [];
  #prompt = '';

  /** The question. In a resumed conversation it takes the place of the one before. */
  prompt(text: string): void {
    if (this.#prompt !== '') this.#steps.push({ told: this.#prompt });
    this.#prompt = text;
    this.#addUser(text);
  }

  /** What a person says while the model works. */
  tell(text: string): void {
    this.#steps.push({ told: text });
    this.#addUser(text);
  }

  /** A remark of the loop's own, marked as Claude Code marks its own. */
  remind(text: string): void {
    this.#addUser(`<system-reminder>\n${text}\n</system-reminder>`);
  }

  /** Gives the lines of files that the model had before it for the first time. */
  addReply(message: AssistantMessage): NonNullable<ToolOutput['shown']>[] {
    const said = textOf(message);
    if (said !== '') this.#steps.push({ said });
    // Providers refuse thinking and calls that were cut short.
    const isCut = message.stopReason === 'length';
    this.messages.push(isCut ? { ...message, content: [{ type: 'text', text: said || '…' }] } : message);
    const seen = [...this.#unseen.values()];
    this.#unseen.clear();
    return seen;
  }

  addResult({ id, name, arguments: input }: ToolCall, { text, isError = false, shown }: ToolOutput): void {
    const step = { call: clip(`${name} ${JSON.stringify(input)}`, 300), result: text };
    this.#steps.push(step);
    if (shown) this.#unseen.set(step, shown);
    const content = [{ type: 'text' as const, text }];
    this.messages.push({ role: 'toolResult', toolCallId: id, toolName: name, content, isError, timestamp: Date.now() });
  }

  /**
   * Drops the oldest results until half of their text is gone, and says whether there were any. It starts again from
   * one message, because providers sign a model's thinking together with all that came before it.
   */
  shorten(): boolean {
    let toDrop = this.#steps.reduce((sum, { result = '' }) => sum + result.length, 0) / 2;
    if (toDrop === 0) return false;
    for (const step of this.#steps) {
      if (toDrop <= 0) break;
      toDrop -= step.result?.length ?? 0;
      step.result = undefined;
      this.#unseen.delete(step);
    }
    this.messages = [];
    this.#addUser(this.#prompt);
    this.remind(`${RESTARTED}\n${JSON.stringify(this.#steps).replaceAll('</system-', '<\\/system-')}`);
    return true;
  }

  #addUser(content: string): void {
    this.messages.push({ role: 'user', content, timestamp: Date.now() });
  }
}
