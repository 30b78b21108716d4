import { isDeepStrictEqual } from 'node:util';
import type { ToolCall } from '@earendil-works/pi-ai';
import type { JsonSchema, SessionEnd, SessionReply, SessionSpec } from '../../session.ts';
import { ANSWER_TOOL } from '../../tool-calls.ts';
import type { Tool, ToolOutput } from './tool.ts';

const AT_ODDS = { ok: false, text: 'The answers of this reply contradict each other. Give one that holds everything.' };

/** Hands an answer to the coordinator as it came, and sends a wrong one back as often as is allowed. */
export class AnswerTool implements Tool {
  readonly name = ANSWER_TOOL;
  readonly description = 'Gives your final answer, which ends the session.';
  readonly parameters: JsonSchema;
  /** Set once an answer is accepted, or the last one allowed is not. */
  end: SessionEnd | undefined;
  readonly #check: (value: unknown) => Promise<SessionReply>;
  #repairsLeft: number;
  #lastAnswer: unknown;
  #unchecked: ToolCall[] = [];
  #objection = 'The session ended without an answer.';

  constructor(
    { schema, repairAttempts }: NonNullable<SessionSpec['answer']>,
    check: (value: unknown) => Promise<SessionReply>,
  ) {
    const { $schema: _dialect, ...parameters } = schema;
    this.parameters = parameters;
    this.#repairsLeft = repairAttempts;
    this.#check = check;
  }

  /** The end of a session that has given up. */
  get missing(): SessionEnd {
    return { kind: 'no_answer', message: this.#objection, lastAnswer: this.#lastAnswer };
  }

  /** Must be given a reply's calls before they run. Some models spread one answer over several. */
  expect(calls: ToolCall[]): void {
    this.#unchecked = calls.filter(({ name }) => name === this.name);
  }

  async run(): Promise<ToolOutput> {
    const calls = this.#unchecked.splice(0);
    if (calls.length === 0) return { text: 'It was taken together with the first answer of this reply.' };
    const value = joined(calls);
    const { ok, text } = value === undefined ? AT_ODDS : await this.#check(value);
    this.#lastAnswer = value ?? this.#lastAnswer;
    if (ok) {
      this.end = { kind: 'finished', text: '', answer: value };
      return { text: 'The answer is accepted.' };
    }
    this.#objection = text;
    if (this.#repairsLeft-- === 0) this.end = this.missing;
    return { text, isError: true };
  }
}

/** Lists are put together. Undefined if the calls differ in anything else, or one cannot be read. */
function joined(calls: ToolCall[]): object | undefined {
  if (calls.some(({ argumentsError }) => argumentsError !== undefined)) return undefined;
  const fields = new Map<string, unknown>();
  for (const [name, value] of calls.flatMap((call) => Object.entries(call.arguments))) {
    const before = fields.getOrInsert(name, value);
    if (isDeepStrictEqual(before, value)) continue;
    if (!Array.isArray(before) || !Array.isArray(value)) return undefined;
    fields.set(name, before.concat(value));
  }
  return Object.fromEntries(fields);
}
