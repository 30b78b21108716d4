import { type Line, render } from './line.ts';

export interface Size {
  width: number;
  height: number;
}

/** Lines at a place on the screen. Each is cut or filled up to `width`. */
export interface Region {
  x: number;
  y: number;
  width: number;
  lines: Line[];
}

/** Around an update, so that a terminal that can will show it all at once. It ends with the cursor at home. */
const SYNCHRONISED = ['\x1b[?2026h', '\x1b[H\x1b[?2026l'];

/** Puts regions on the terminal, and writes only the rows that changed. */
export class Canvas {
  readonly colour: boolean;
  readonly #terminal: NodeJS.WriteStream;
  #shown: string[] = [];

  constructor(terminal: NodeJS.WriteStream, colour: boolean) {
    this.#terminal = terminal;
    this.colour = colour;
  }

  /** A terminal that does not tell its size reports zeros. */
  get size(): Size {
    return { width: this.#terminal.columns || 80, height: this.#terminal.rows || 24 };
  }

  /** Makes the next paint write every row, as after a resize. */
  forget(): void {
    this.#shown = [];
  }

  paint(regions: Region[]): void {
    const rows = Array.from({ length: this.size.height }, () => '');
    for (const { x, y, width, lines } of regions) {
      // Each region moves to its own column, so a character that the terminal measures differently shifts no border.
      for (const [index, line] of lines.slice(0, rows.length - y).entries()) {
        rows[y + index] += `\x1b[${x + 1}G${render(line, width, this.colour)}`;
      }
    }
    const changes = rows.map((row, y) => (row === this.#shown[y] ? '' : `\x1b[${y + 1}H\x1b[2K${row}`)).join('');
    this.#shown = rows;
    if (changes !== '') this.#terminal.write(SYNCHRONISED.join(changes));
  }
}
