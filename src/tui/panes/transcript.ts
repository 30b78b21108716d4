import type { ControlClient } from '../../control/client.ts';
import { messageOf } from '../../support/errors.ts';
import type { KeyInput } from '../input/keys.ts';
import type { Size } from '../screen/canvas.ts';
import { type Line, span } from '../screen/line.ts';
import { LongText } from './long-text.ts';
import type { Hint, Pane } from './pane.ts';

/** All that a bead's agents and gates have said, as it grows. */
export class TranscriptPane implements Pane {
  readonly live = true;
  readonly #client: ControlClient;
  readonly #id: string;
  readonly #text = new LongText({ follows: true });
  #notice: Line = [span(' Loading…', 'dim')];

  constructor(client: ControlClient, id: string) {
    this.#client = client;
    this.#id = id;
  }

  async fetch(): Promise<void> {
    try {
      const known = this.#text.length;
      const { lines, total } = await this.#client.transcript(this.#id, known);
      // A very long transcript loses its oldest part.
      if (total < known) this.#text.replace((await this.#client.transcript(this.#id, 0)).lines);
      else this.#text.append(lines);
      this.#notice = [span(' No agent has worked on this bead yet.', 'dim')];
    } catch (error) {
      this.#notice = [span(` ${messageOf(error)}`, 'bad')];
    }
  }

  heading(): ReturnType<Pane['heading']> {
    const { atEnd, position } = this.#text.scroll;
    return { title: 'Log', detail: this.#id, note: atEnd ? 'following' : position };
  }

  draw(size: Size): Line[] {
    return this.#text.length === 0 ? [this.#notice] : this.#text.draw(size);
  }

  hints(): Hint[] {
    const move: Hint = this.#text.scroll.atEnd ? ['↑', 'scroll'] : ['G', 'follow'];
    return [['esc', 'back'], move, ['t', 'tell'], ['D', 'diff'], ['S', 'stop']];
  }

  onInput(input: KeyInput): boolean {
    return 'key' in input && this.#text.scroll.move(input.key);
  }

  selectedBead(): string {
    return this.#id;
  }
}
