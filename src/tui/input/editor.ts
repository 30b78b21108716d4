import { oneLine } from '../../support/text.ts';
import { type Line, span, widthOf } from '../screen/line.ts';
import { graphemes, take } from '../screen/width.ts';
import { type KeyInput, isCharacter } from './keys.ts';

const LONGEST_PASTE = 20_000;

/** One line of typed text with a caret. */
export class LineEditor {
  #before: string;
  #after = '';

  constructor(text = '') {
    this.#before = text;
  }

  get text(): string {
    return this.#before + this.#after;
  }

  /** False for input that is not about editing. */
  edit(input: KeyInput): boolean {
    if ('paste' in input) return this.#set(this.#before + oneLine(input.paste.replaceAll('\r', ' '), LONGEST_PASTE));
    const last = graphemes(this.#before.slice(-64)).at(-1) ?? '';
    const shorter = this.#before.slice(0, this.#before.length - last.length);
    switch (input.key) {
      case 'backspace':
        return this.#set(shorter);
      case 'left':
        return this.#set(shorter, last + this.#after);
      case 'right':
        return this.#set(this.#before + this.#next, this.#after.slice(this.#next.length));
      case 'home':
      case 'ctrl+a':
        return this.#set('', this.text);
      case 'end':
      case 'ctrl+e':
        return this.#set(this.text, '');
      case 'ctrl+u':
        return this.#set('');
      case 'ctrl+k':
        return this.#set(this.#before, '');
      case 'ctrl+w':
        return this.#set(this.#before.slice(0, this.#before.trimEnd().lastIndexOf(' ') + 1));
      default:
        return isCharacter(input.key) && this.#set(this.#before + input.key);
    }
  }

  /** Scrolled so that the caret is within `width`. */
  line(width: number): Line {
    const caret = span(this.#next || ' ', 'inverse');
    const backwards = graphemes(this.#before.slice(-4 * width)).reverse();
    const visible = take(backwards.join(''), width - widthOf([caret]) - 1).text;
    return [
      span(this.#before.slice(this.#before.length - visible.length)),
      caret,
      span(this.#after.slice(this.#next.length)),
    ];
  }

  get #next(): string {
    return graphemes(this.#after.slice(0, 64))[0] ?? '';
  }

  #set(before: string, after = this.#after): true {
    this.#before = before;
    this.#after = after;
    return true;
  }
}
