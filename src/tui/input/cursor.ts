import type { Size } from '../screen/canvas.ts';
import { fit, type Line, span } from '../screen/line.ts';

/** The selected row of a list, and the part of the list that is in view. */
export class Cursor {
  index = 0;
  #top = 0;
  #page = 1;

  /** False for a key that is no movement. */
  move(key: string, count: number): boolean {
    const step = stepOf(key, this.#page);
    if (step !== undefined) this.index = clamp(this.index + step, count - 1);
    return step !== undefined;
  }

  /** Keeps the same rows in view after `count` were taken from the start of the list. */
  dropFirst(count: number): void {
    this.index = Math.max(this.index - count, 0);
    this.#top = Math.max(this.#top - count, 0);
  }

  /** Draws only the rows in view. `lineOf` gets the width between the cursor's mark and the margin. */
  draw<Row>(rows: readonly Row[], size: Size, marked: boolean, lineOf: (row: Row, width: number) => Line): Line[] {
    this.#page = size.height;
    this.index = clamp(this.index, rows.length - 1);
    const nearest = Math.max(Math.min(this.#top, this.index), this.index - size.height + 1);
    this.#top = clamp(nearest, rows.length - size.height);
    return rows.slice(this.#top, this.#top + size.height).map((row, offset) => {
      const line = fit(lineOf(row, size.width - 2), size.width - 2);
      if (!marked || this.#top + offset !== this.index) return [span(' '), ...line];
      return fit([span('›'), ...line], size.width).map(({ text }) => span(text, 'selected'));
    });
  }
}

/** The position in a text that is scrolled as a whole. */
export class Scroll {
  #top = 0;
  #last = 0;
  #page = 1;
  readonly #follows: boolean;

  /** One that `follows` stays at the end of a growing text, for as long as it is scrolled there. */
  constructor({ follows }: { follows: boolean }) {
    this.#follows = follows;
  }

  /** Empty when the whole text is in view. */
  get position(): string {
    return this.#last === 0 ? '' : `${Math.round((100 * this.#top) / this.#last)}%`;
  }

  get atEnd(): boolean {
    return this.#top === this.#last;
  }

  /** The first row in view. */
  get top(): number {
    return this.#top;
  }

  set top(row: number) {
    this.#top = clamp(row, this.#last);
  }

  move(key: string): boolean {
    const step = stepOf(key, this.#page);
    if (step !== undefined) this.top += step;
    return step !== undefined;
  }

  draw(lines: Line[], height: number): Line[] {
    return this.inView(lines, height).map((line) => [span(' '), ...line]);
  }

  inView<Row>(rows: Row[], height: number): Row[] {
    const atEnd = this.#follows && this.atEnd;
    this.#page = height;
    this.#last = Math.max(rows.length - height, 0);
    this.#top = atEnd ? this.#last : clamp(this.#top, this.#last);
    return rows.slice(this.#top, this.#top + height);
  }
}

/** Lines, half pages, pages and the ends, each with its keys for up and for down. */
function stepOf(key: string, page: number): number | undefined {
  const moves: [number, string[], string[]][] = [
    [1, ['up', 'k'], ['down', 'j']],
    [Math.ceil(page / 2), ['ctrl+u'], ['ctrl+d']],
    [page, ['pageup', 'ctrl+b'], ['pagedown', 'ctrl+f']],
    [Infinity, ['home', 'g'], ['end', 'G']],
  ];
  for (const [distance, up, down] of moves) {
    if (up.includes(key)) return -distance;
    if (down.includes(key)) return distance;
  }
  return undefined;
}

function clamp(value: number, most: number): number {
  return Math.max(Math.min(value, most), 0);
}
