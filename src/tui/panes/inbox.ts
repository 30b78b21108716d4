import type { InboxItem } from '../../control/api.ts';
import { clip } from '../../support/text.ts';
import { Cursor } from '../input/cursor.ts';
import type { KeyInput } from '../input/keys.ts';
import type { Size } from '../screen/canvas.ts';
import { type Line, span } from '../screen/line.ts';
import { paragraphLines } from '../screen/paragraphs.ts';
import { BEAD_STYLES } from './bead-style.ts';
import type { Hint, Pane, PaneHost } from './pane.ts';
import { Sheet } from './sheet.ts';

const HINTS: Record<InboxItem['kind'], Hint[]> = {
  question: [
    ['t', 'answer'],
    ['enter', 'read'],
    ['L', 'log'],
    ['D', 'diff'],
  ],
  approval: [
    ['enter', 'read and approve'],
    ['t', 'send back'],
    ['L', 'log'],
  ],
  abandoned: [
    ['R', 'retry'],
    ['t', 'reopen with advice'],
    ['L', 'log'],
    ['D', 'diff'],
  ],
};

/** What waits for a person, and under the list the text of the selected item. */
export class InboxPane implements Pane {
  readonly #host: PaneHost;
  readonly #cursor = new Cursor();
  #items: InboxItem[] = [];

  constructor(host: PaneHost) {
    this.#host = host;
  }

  get count(): number {
    return this.#items.length;
  }

  /** The cursor stays on its bead. */
  show(items: InboxItem[]): void {
    const selected = this.selectedBead();
    const index = items.findIndex(({ id }) => id === selected);
    this.#cursor.index = index === -1 ? Math.max(Math.min(this.#cursor.index, items.length - 1), 0) : index;
    this.#items = items;
  }

  find(id: string): InboxItem | undefined {
    return this.#items.find((item) => item.id === id);
  }

  heading(): ReturnType<Pane['heading']> {
    return { title: 'Inbox', note: this.count > 0 ? `${this.#cursor.index + 1}/${this.count}` : '' };
  }

  draw({ width, height }: Size, focused: boolean): Line[] {
    if (this.count === 0) return [[span(' Nothing needs you.', 'dim')]];
    const size = { width, height: Math.min(this.count, Math.max(height >> 1, 1)) };
    const list = this.#cursor.draw(this.#items, size, focused, ({ id, kind, title }) => {
      const { glyph, word, tone } = BEAD_STYLES[kind];
      return [span(`${glyph} ${word.padEnd(9)} `, tone), span(id, 'accent'), span(` ${title}`)];
    });
    const room = height - list.length - 1;
    const lines = paragraphLines([{ text: clip(this.#selected?.text ?? '', width * height) }], width - 2);
    const preview = lines.length > room ? [...lines.slice(0, Math.max(room - 1, 0)), [span('…', 'dim')]] : lines;
    return [...list, [span('─'.repeat(width), 'dim')], ...preview.map((line) => [span(' '), ...line])];
  }

  hints(): Hint[] {
    return this.#selected ? [...HINTS[this.#selected.kind]] : [];
  }

  onInput(input: KeyInput): boolean {
    if (!('key' in input)) return false;
    const item = this.#selected;
    if (input.key !== 'enter' || item === undefined) return this.#cursor.move(input.key, this.count);
    const { id, kind, title, text } = item;
    if (kind === 'approval') this.#host.openDiff(id);
    else this.#host.open(new Sheet('Inbox', [{ text: title, tone: 'strong' }, { text: '' }, { text }], id));
    return true;
  }

  selectedBead(): string | undefined {
    return this.#selected?.id;
  }

  get #selected(): InboxItem | undefined {
    return this.#items[this.#cursor.index];
  }
}
