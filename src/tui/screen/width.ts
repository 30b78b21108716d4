// Measuring text in terminal cells. This runs for every row of every frame, so it reads no more than will be shown.
import stringWidth from 'string-width';

/** ASCII, Latin letters, punctuation, arrows and box drawing: one cell each, whatever stands next to them. */
const NARROW = /^[ -~\u00b7\u00c0-\u024f\u2010-\u2027\u2190-\u21ff\u2500-\u25fc\u2713\u2717]*$/;
/** More code units than this in a cell are piled-up accents, which need not all be shown. */
const UNITS_PER_CELL = 12;
const KEPT_WIDTHS = 20_000;

const segmenter = new Intl.Segmenter();
const widths = new Map<string, number>();

export interface MeasuredText {
  text: string;
  width: number;
}

/** The longest start of one line of plain text that fits in `limit` cells. */
export function take(text: string, limit: number): MeasuredText {
  if (limit <= 0) return { text: '', width: 0 };
  if (NARROW.test(text.slice(0, limit + 1))) return { text: text.slice(0, limit), width: Math.min(text.length, limit) };
  const piece = { text: '', width: 0 };
  for (const { segment } of segmenter.segment(text.slice(0, (limit + 1) * UNITS_PER_CELL))) {
    const width = piece.width + graphemeWidth(segment);
    if (width > limit) break;
    piece.text += segment;
    piece.width = width;
  }
  return piece;
}

export function graphemes(text: string): string[] {
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}

/** Breaks one line of plain text into rows of at most `width` cells, at a space where there is one. */
export function wrapLine(line: string, width: number): string[] {
  const rows: string[] = [];
  let rest = line;
  do {
    const head = take(rest, Math.max(width, 2)).text || rest.slice(0, 1);
    const space = head.length === rest.length ? -1 : rest.slice(0, head.length + 1).lastIndexOf(' ');
    const breaks = space > head.search(/\S|$/);
    rows.push(breaks ? rest.slice(0, space) : head);
    rest = rest.slice(breaks ? space + 1 : head.length);
  } while (rest !== '');
  return rows;
}

function graphemeWidth(grapheme: string): number {
  if (widths.size > KEPT_WIDTHS) widths.clear();
  const width = widths.get(grapheme) ?? stringWidth(grapheme);
  widths.set(grapheme, width);
  return width;
}
