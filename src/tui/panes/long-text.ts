import type { TranscriptLine } from '../../events/transcript.ts';
import { Scroll } from '../input/cursor.ts';
import type { Size } from '../screen/canvas.ts';
import { type Line, span, type Tone } from '../screen/line.ts';
import { wrapLine } from '../screen/width.ts';

export const LINE_TONES: Record<TranscriptLine['kind'], Tone> = {
  heading: 'heading',
  note: 'dim',
  failure: 'bad',
  said: 'plain',
  tool: 'accent',
  output: 'dim',
  file: 'strong',
  hunk: 'accent',
  added: 'good',
  removed: 'bad',
  context: 'plain',
};

interface Row extends TranscriptLine {
  /** It is the rest of the row above, and is marked so that it cannot pass for a line of its own. */
  continues: boolean;
}

/** A diff or a transcript of any length. Each line is wrapped once for a width, and only the rows in view are drawn. */
export class LongText {
  readonly scroll: Scroll;
  #lines: TranscriptLine[] = [];
  #wrapped = { width: 0, lines: 0, rows: [] as Row[] };

  constructor(options: { follows: boolean }) {
    this.scroll = new Scroll(options);
  }

  get length(): number {
    return this.#lines.length;
  }

  replace(lines: TranscriptLine[]): void {
    this.#lines = lines;
    this.#wrapped = { width: 0, lines: 0, rows: [] };
  }

  append(lines: TranscriptLine[]): void {
    this.#lines = this.#lines.concat(lines);
  }

  /** Scrolls to the next or the previous row that starts so. */
  jump(start: string, direction: 1 | -1): void {
    const { rows } = this.#wrapped;
    const { top } = this.scroll;
    const starts = ({ text, continues }: Row, index: number): boolean =>
      Math.sign(index - top) === direction && !continues && text.startsWith(start);
    const index = direction === 1 ? rows.findIndex(starts) : rows.findLastIndex(starts);
    if (index !== -1) this.scroll.top = index;
  }

  draw({ width, height }: Size): Line[] {
    if (this.#wrapped.width !== width) this.#wrapped = { width, lines: 0, rows: [] };
    const { rows, lines } = this.#wrapped;
    for (const { kind, text } of this.#lines.slice(lines)) {
      for (const [index, row] of wrapLine(text.replaceAll('\t', '    '), width - 4).entries())
        rows.push({ kind, text: row, continues: index > 0 });
    }
    this.#wrapped.lines = this.#lines.length;
    return this.scroll
      .inView(rows, height)
      .map(({ kind, text, continues }) => [span(continues ? ' ↪ ' : ' ', 'dim'), span(text, LINE_TONES[kind])]);
  }
}
