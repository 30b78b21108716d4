import { oneLine } from '../support/text.ts';
import { LineEditor } from './input/editor.ts';
import type { KeyInput } from './input/keys.ts';
import type { Hint } from './panes/pane.ts';
import { joinFitting, type Line, span, spread, type Tone, widthOf } from './screen/line.ts';
import { wrapLine } from './screen/width.ts';

const NOTICE_MS = 5000;
const LONGEST_NOTICE = 400;

type Mode =
  | { kind: 'question'; text: string; onYes: () => void; yes: string[] }
  | { kind: 'search'; editor: LineEditor; onChange: (text: string) => void }
  | { kind: 'prompt'; label: string; editor: LineEditor; onEnter: (text: string) => void };

/** The last rows: the keys that apply, or a notice, or a question, a search or a prompt that takes all input. */
export class Footer {
  #mode: Mode | undefined;
  /** Its time starts when it is first drawn, as it may have to wait for the end of some typing. */
  #notice: { text: string; tone: Tone; until?: number } | undefined;

  /** Bad news stays until the next key. */
  say(text: string, tone: Tone = 'good'): void {
    this.#notice = { text: oneLine(text, LONGEST_NOTICE), tone, until: tone === 'bad' ? Infinity : undefined };
  }

  /** `alsoYes` is a key that counts as `y`. */
  confirm(text: string, onYes: () => void, alsoYes = 'y'): void {
    this.#mode = { kind: 'question', text, onYes, yes: ['y', 'Y', alsoYes] };
  }

  search(text: string, onChange: (text: string) => void): void {
    this.#mode = { kind: 'search', editor: new LineEditor(text), onChange };
  }

  /** `onEnter` is not called for an empty text. */
  prompt(label: string, text: string, onEnter: (text: string) => void): void {
    this.#mode = { kind: 'prompt', label, editor: new LineEditor(text), onEnter };
  }

  /** False when the input is for others. */
  onInput(input: KeyInput): boolean {
    const mode = this.#mode;
    const key = 'key' in input ? input.key : '';
    const cancels = key === 'escape' || key === 'ctrl+c';
    switch (mode?.kind) {
      case 'question':
        this.#mode = undefined;
        if (mode.yes.includes(key)) mode.onYes();
        return true;
      case 'search':
        if (mode.editor.edit(input)) {
          mode.onChange(mode.editor.text);
          return true;
        }
        this.#mode = undefined;
        if (cancels) mode.onChange('');
        return cancels || key === 'enter';
      case 'prompt':
        if (cancels || key === 'enter') this.#mode = undefined;
        else mode.editor.edit(input);
        if (key === 'enter' && mode.editor.text.trim() !== '') mode.onEnter(mode.editor.text.trim());
        return true;
      default:
        this.#notice = undefined;
        return false;
    }
  }

  /** `always` keeps its place when not all of `hints` fit. Rows before the last lie over the panes. */
  lines(hints: Hint[], always: Hint[], width: number): Line[] {
    const [mode, notice] = [this.#mode, this.#notice];
    if (mode?.kind === 'search') return [[span(' /', 'heading'), ...mode.editor.line(width - 2)]];
    if (mode?.kind === 'prompt') {
      const keys: Hint[] = [
        ['enter', 'send'],
        ['esc', 'cancel'],
      ];
      return [
        spread([span(` ${mode.label} `, 'inverse')], [span(' '), ...hintLine(keys, width)], width - 1),
        [span(' > ', 'heading'), ...mode.editor.line(width - 3)],
      ];
    }
    if (mode?.kind === 'question') {
      const rows = wrapLine(oneLine(mode.text, LONGEST_NOTICE), width - 7).map((row) => [span(` ${row} `, 'inverse')]);
      rows.at(-1)?.push(span(' y/n', 'heading'));
      return rows;
    }
    if (notice !== undefined && Date.now() < (notice.until ??= Date.now() + NOTICE_MS))
      return wrapLine(notice.text, width - 2).map((row) => [span(` ${row}`, notice.tone)]);
    const right = hintLine(always, width);
    return [spread([span(' '), ...hintLine(hints, width - widthOf(right) - 4)], right, width - 1)];
  }
}

function hintLine(hints: Hint[], width: number): Line {
  const parts = hints.map(([keys, effect]) => [span(keys, 'heading'), span(` ${effect}`, 'dim')]);
  return joinFitting(parts, span('  '), width);
}
