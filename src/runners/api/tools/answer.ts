import * as z from 'zod';
import type { JsonSchema, SessionEnd, SessionReply, SessionSpec } from '../../session.ts';
import { ANSWER_TOOL } from '../../tool-calls.ts';
import { clip } from '../../../support/text.ts';
import type { Tool, ToolOutput } from './tool.ts';

/** The sessions of a stage share their schema. */
const parsers = new WeakMap<JsonSchema, z.ZodType>();

/** Takes a session's structured answer, and sends a wrong one back as often as is allowed. */
export class AnswerTool implements Tool {
  readonly name = ANSWER_TOOL;
  readonly description = 'Gives your final answer, which ends the session.';
  readonly parameters: JsonSchema;
  /** Set once an answer is accepted, or the last one allowed is not. */
  end: SessionEnd | undefined;
  readonly #parser: z.ZodType;
  readonly #check: (value: unknown) => Promise<SessionReply>;
  #repairsLeft: number;
  #lastAnswer: unknown;
  #objection = 'The session ended without an answer.';

  constructor(
    { schema, repairAttempts }: NonNullable<SessionSpec['answer']>,
    check: (value: unknown) => Promise<SessionReply>,
  ) {
    const { $schema: _dialect, ...parameters } = schema;
    this.parameters = parameters;
    this.#parser = parsers.getOrInsertComputed(schema, () => z.fromJSONSchema(schema));
    this.#repairsLeft = repairAttempts;
    this.#check = check;
  }

  /** The end of a session that has given up. */
  get missing(): SessionEnd {
    return { kind: 'no_answer', message: this.#objection, lastAnswer: this.#lastAnswer };
  }

  async run(value: object): Promise<ToolOutput> {
    if (this.end !== undefined) return { text: 'Only one answer counts.', isError: true };
    // Nothing is coerced: a null that became false would be a verdict that nobody gave.
    const { error } = this.#parser.safeParse(value);
    if (error) return this.#sendBack(`The answer does not fit the schema:\n${clip(z.prettifyError(error), 3000)}`);
    const { ok, text } = await this.#check(value);
    this.#lastAnswer = value;
    if (!ok) return this.#sendBack(text);
    this.end = { kind: 'finished', text: '', answer: value };
    return { text: 'The answer is accepted.' };
  }

  #sendBack(text: string): ToolOutput {
    this.#objection = text;
    if (this.#repairsLeft-- === 0) this.end = this.missing;
    return { text, isError: true };
  }
}
