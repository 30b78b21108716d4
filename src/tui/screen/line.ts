import { plainText } from '../../support/text.ts';
import { take } from './width.ts';

/** Select Graphic Rendition codes with colour and without. The 16 named colours follow the terminal's own theme. */
const TONES = {
  plain: ['', ''],
  dim: ['2', '2'],
  strong: ['1', '1'],
  accent: ['36', ''],
  heading: ['1;36', '1'],
  good: ['32', ''],
  warn: ['33', ''],
  bad: ['31', '1'],
  epic: ['35', ''],
  inverse: ['1;7', '1;7'],
  selected: ['44;97', '7'],
} as const;

/** Wider than any terminal. */
const WIDEST = 1000;

export type Tone = keyof typeof TONES;

/** A run of text on one row. The terminal gets text in no other way, so none of it can carry a control sequence. */
export class Span {
  readonly #text: string;
  readonly tone: Tone;

  constructor(text: string, tone: Tone) {
    this.#text = plainText(text.slice(0, 4 * WIDEST)).replace(/[\n\t\u2028\u2029]/g, ' ');
    this.tone = tone;
  }

  get text(): string {
    return this.#text;
  }
}

export type Line = Span[];

export function span(text: string, tone: Tone = 'plain'): Span {
  return new Span(text, tone);
}

export function widthOf(line: Line): number {
  return line.reduce((sum, { text }) => sum + take(text, WIDEST).width, 0);
}

/** Exactly `width` cells: cut with an ellipsis, or filled up. */
export function fit(line: Line, width: number, filler = span(' ')): Line {
  const { kept, room, overflow } = cut(line, width);
  if (overflow === undefined) return [...kept, span(filler.text.repeat(room), filler.tone)];
  if (width < 1) return [];
  const shorter = cut(kept, width - 1);
  return [...shorter.kept, span('…'.padEnd(shorter.room + 1), overflow.tone)];
}

/** `left` and `right` at the two ends of `width` cells. `left` gives way first, down to a third. */
export function spread(left: Line, right: Line, width: number, filler?: Span): Line {
  const rightWidth = Math.min(widthOf(right), width - Math.min(widthOf(left), Math.ceil(width / 3)));
  return [...fit(left, width - rightWidth, filler), ...fit(right, rightWidth)];
}

/** A column of a table, with the gap after it. */
export function cell(text: string, width: number, tone?: Tone): Line {
  return [...fit([span(text, tone)], width), span(' ')];
}

/** As many of `parts` as fit in `width`, from the first. */
export function joinFitting(parts: Line[], separator: Span, width: number): Line {
  let joined: Line = [];
  for (const part of parts) {
    const longer = joined.length === 0 ? part : [...joined, separator, ...part];
    if (widthOf(longer) > width) break;
    joined = longer;
  }
  return joined;
}

export function bar(share: number, width: number, tone: Tone): Line {
  const filled = Math.round(Math.min(Math.max(share, 0), 1) * width);
  return [span('━'.repeat(filled), tone), span('─'.repeat(width - filled), 'dim')];
}

/** The bytes that show a line in `width` cells. */
export function render(line: Line, width: number, colour: boolean): string {
  const styled = ({ text, tone }: Span): string => {
    const codes = TONES[tone][colour ? 0 : 1];
    return codes === '' || text === '' ? text : `\x1b[${codes}m${text}\x1b[m`;
  };
  return fit(line, width).map(styled).join('');
}

function cut(line: Line, width: number): { kept: Line; room: number; overflow?: Span } {
  const kept: Line = [];
  let room = Math.max(width, 0);
  for (const part of line) {
    const piece = take(part.text, room);
    room -= piece.width;
    if (piece.text.length < part.text.length)
      return { kept: [...kept, span(piece.text, part.tone)], room, overflow: part };
    kept.push(part);
  }
  return { kept, room };
}
