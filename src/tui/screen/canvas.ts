import { Writable } from 'node:stream';
import type { DOMElement } from 'ink';
import { type Line, render } from './line.ts';

export interface Size {
  width: number;
  height: number;
}

export type Draw = (size: Size) => Line[];

/** Around an update, so that a terminal that can will show it all at once. It ends with the cursor at home. */
const SYNCHRONISED = ['\x1b[?2026h', '\x1b[H\x1b[?2026l'];

/**
 * Puts Ink's frame on the terminal, fills its boxes, and writes only the rows that changed.
 *
 * Ink lays the screen out and draws the borders, but the text inside goes past it. Ink 6 takes some 35 ms for each frame
 * of a large terminal, keeps every text that it has ever measured, and wipes the scrollback when it fills the screen.
 */
export class Canvas {
  /** Stands in for the terminal. In its `debug` mode, Ink writes each whole frame here. */
  readonly inkOutput: NodeJS.WriteStream;
  readonly colour: boolean;
  readonly #terminal: NodeJS.WriteStream;
  readonly #regions = new Map<DOMElement, Draw>();
  #frame: string[] = [];
  #shown: string[] = [];

  constructor(terminal: NodeJS.WriteStream, colour: boolean) {
    this.#terminal = terminal;
    this.colour = colour;
    const write = (frame: string, _encoding: string, done: () => void): void => {
      this.#frame = frame.split('\n');
      done();
    };
    this.inkOutput = Object.defineProperties(new Writable({ decodeStrings: false, write }), {
      columns: { get: () => this.size.width },
      rows: { get: () => this.size.height },
    }) as NodeJS.WriteStream;
  }

  /** A terminal that does not tell its size reports zeros. */
  get size(): Size {
    return { width: this.#terminal.columns || 80, height: this.#terminal.rows || 24 };
  }

  /** Has `draw` fill a box at each paint. Gives the function that ends this. */
  fill(box: DOMElement, draw: Draw): () => void {
    this.#regions.set(box, draw);
    return () => this.#regions.delete(box);
  }

  /** Makes the next paint write every row, as after a resize. */
  forget(): void {
    this.#shown = [];
  }

  paint(): void {
    const rows = Array.from({ length: this.size.height }, (_, y) => this.#frame[y] ?? '');
    for (const [box, draw] of this.#regions) {
      const { x, y, ...size } = placeOf(box);
      for (const [index, line] of draw(size)
        .slice(0, Math.min(size.height, rows.length - y))
        .entries()) {
        rows[y + index] += `\x1b[${x + 1}G${render(line, size.width, this.colour)}`;
      }
    }
    const changes = rows.map((row, y) => (row === this.#shown[y] ? '' : `\x1b[${y + 1}H\x1b[2K${row}`)).join('');
    this.#shown = rows;
    if (changes !== '') this.#terminal.write(SYNCHRONISED.join(changes));
  }
}

function placeOf(box: DOMElement): Size & { x: number; y: number } {
  const { width = 0, height = 0 } = box.yogaNode?.getComputedLayout() ?? {};
  const place = { x: 0, y: 0, width, height };
  for (let node: DOMElement | undefined = box; node?.yogaNode !== undefined; node = node.parentNode) {
    place.x += node.yogaNode.getComputedLeft();
    place.y += node.yogaNode.getComputedTop();
  }
  return place;
}
