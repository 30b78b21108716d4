import type { JsonSchema, SessionEnd, SessionReply, SessionSpec } from '../../session.ts';
import { ANSWER_TOOL } from '../../tool-calls.ts';
import type { Tool, ToolOutput } from './tool.ts';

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

  async run(value: object): Promise<ToolOutput> {
    if (this.end !== undefined) return { text: 'Only one answer counts.', isError: true };
    const { ok, text } = await this.#check(value);
    this.#lastAnswer = value;
    if (ok) {
      this.end = { kind: 'finished', text: '', answer: value };
      return { text: 'The answer is accepted.' };
    }
    this.#objection = text;
    if (this.#repairsLeft-- === 0) this.end = this.missing;
    return { text, isError: true };
  }
}
