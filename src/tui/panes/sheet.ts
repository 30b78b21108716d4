import { Scroll } from '../input/cursor.ts';
import type { KeyInput } from '../input/keys.ts';
import type { Size } from '../screen/canvas.ts';
import type { Line } from '../screen/line.ts';
import { type Paragraph, paragraphLines } from '../screen/paragraphs.ts';
import type { Hint, Pane } from './pane.ts';

const BEAD_HINTS: Hint[] = [
  ['t', 'tell'],
  ['D', 'diff'],
  ['L', 'log'],
  ['S', 'stop'],
  ['P', 'priority'],
];

/** A text to read, over the other panes. */
export class Sheet implements Pane {
  paragraphs: Paragraph[];
  readonly #title: string;
  readonly #bead: string | undefined;
  readonly #scroll = new Scroll({ follows: false });

  constructor(title: string, paragraphs: Paragraph[], bead?: string) {
    this.#title = title;
    this.paragraphs = paragraphs;
    this.#bead = bead;
  }

  heading(): ReturnType<Pane['heading']> {
    return { title: this.#title, detail: this.#bead, note: this.#scroll.position };
  }

  draw({ width, height }: Size): Line[] {
    return this.#scroll.draw(paragraphLines(this.paragraphs, width - 2), height);
  }

  hints(): Hint[] {
    return [['esc', 'back'], ['↑↓', 'scroll'], ...(this.#bead === undefined ? [] : BEAD_HINTS)];
  }

  onInput(input: KeyInput): boolean {
    return 'key' in input && this.#scroll.move(input.key);
  }

  selectedBead(): string | undefined {
    return this.#bead;
  }
}
