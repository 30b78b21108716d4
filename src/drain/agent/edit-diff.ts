import { diff } from 'node:util';
import { textField } from '../../runners/tool-calls.ts';
import { clip } from '../../support/text.ts';

const DIFF_LIMIT = 32_000;
/** Matching lines up takes time by the square of their number, so a longer edit is all removed and all added. */
const MOST_MATCHED_LINES = 400;
const SIGNS = { '1': '-', '0': ' ', '-1': '+' };

/** What a tool call writes to a file, as lines that start with `-`, `+` or a space. Undefined for any other call. */
export function editDiff(input: unknown): string | undefined {
  if (textField(input, 'file_path') === undefined) return undefined;
  const { edits } = input as { edits?: unknown };
  const hunks = (Array.isArray(edits) ? edits : [input]).flatMap((edit: unknown) => {
    const after = textField(edit, 'new_string') ?? textField(edit, 'content');
    return after === undefined ? [] : hunkOf(linesOf(textField(edit, 'old_string') ?? ''), linesOf(after));
  });
  return clip(hunks.join('\n@@\n'), DIFF_LIMIT) || undefined;
}

function hunkOf(before: string[], after: string[]): string {
  if (before.length === 0 || before.length + after.length > MOST_MATCHED_LINES)
    return [...before.map((line) => `-${line}`), ...after.map((line) => `+${line}`)].join('\n');
  return diff(before, after)
    .map(([side, line]) => `${SIGNS[side]}${line}`)
    .join('\n');
}

function linesOf(text: string): string[] {
  return text === '' ? [] : clip(text, DIFF_LIMIT).replace(/\n$/, '').split('\n');
}
