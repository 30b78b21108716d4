// What all runners say about tool calls.
import { oneLine } from '../support/text.ts';
import type { SessionEvent } from './session.ts';

/** A reader gives its structured answer by calling this tool. */
export const ANSWER_TOOL = 'StructuredOutput';

const SUMMARY_FIELDS = [
  'command',
  'file_path',
  'notebook_path',
  'pattern',
  'url',
  'query',
  'skill',
  'description',
  'title',
  'summary',
];

/** The part of a call that a person wants to see, such as the command or the file. */
export function summarizeInput(input: unknown): string {
  const text = SUMMARY_FIELDS.map((field) => textField(input, field)).find((value) => value !== undefined);
  return oneLine(text ?? '', 200);
}

export function textField(input: unknown, field: string): string | undefined {
  const value: unknown = typeof input === 'object' && input !== null ? Reflect.get(input, field) : undefined;
  return typeof value === 'string' ? value : undefined;
}

/** Paths under the session's folder mean nothing on another machine, or after the lease, so they are made relative. */
export function relativeTo<T>(folder: string, value: T): T {
  const inJson = JSON.stringify(folder).slice(1, -1);
  return JSON.parse(JSON.stringify(value).replaceAll(`${inJson}/`, '').replaceAll(`"${inJson}"`, '"."')) as T;
}

/** Mask secrets in `input` first: the summary is cut short, and half a secret is not recognised. */
export function toolUseEvent(id: string, tool: string, input: unknown): SessionEvent {
  return { type: 'tool_use', id, tool, summary: summarizeInput(input), input };
}
