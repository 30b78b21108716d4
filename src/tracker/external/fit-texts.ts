import { UsageError } from '../../support/errors.ts';
import { MAX_LINE_BYTES } from '../builtin/lines.ts';
import type { BeadChange } from '../tracker.ts';

/** bd stores at most 64 KB in a field, and one argument holds at most 128 KB. */
const PART_BYTES = 48_000;
const CONTINUED = '\n\n(Continued in the comments.)';
const LONG_TEXTS = {
  description: 'Description',
  design: 'Design',
  acceptanceCriteria: 'Acceptance criteria',
  notes: 'Notes',
  closeReason: 'Close reason',
} as const;

/** A change whose texts fit in arguments, with all that goes into comments. */
export interface FittedChange extends Omit<BeadChange, 'comment'> {
  comments: string[];
}

/** Nothing is cut off: the rest of a long text follows in comments. NUL, which no argument can hold, is replaced. */
export function fitTexts(original: BeadChange): FittedChange {
  const json = JSON.stringify(original, (_name, value: unknown) =>
    typeof value === 'string' ? value.replaceAll('\0', '\ufffd').toWellFormed() : value,
  );
  if (Buffer.byteLength(json) > MAX_LINE_BYTES)
    throw new UsageError('The bead would be larger than the limit of 5 MB.');
  const { comment = '', ...change } = JSON.parse(json) as BeadChange;
  const comments: string[] = [];
  for (const name of Object.keys(LONG_TEXTS) as (keyof typeof LONG_TEXTS)[]) {
    const [first, ...rest] = split(change[name] ?? '');
    if (rest.length === 0) continue;
    change[name] = first + CONTINUED;
    comments.push(...rest.map((part, index) => `${LONG_TEXTS[name]}, part ${index + 2}:\n\n${part}`));
  }
  return { ...change, comments: [...comments, ...split(comment).filter((part) => part.trim() !== '')] };
}

function split(text: string): string[] {
  const parts: string[] = [];
  const room = new Uint8Array(PART_BYTES);
  for (let from = 0; from < text.length; ) {
    const { read } = new TextEncoder().encodeInto(text.slice(from), room);
    parts.push(text.slice(from, from + read));
    from += read;
  }
  return parts;
}
