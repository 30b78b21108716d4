import { LineEditor } from './input/editor.ts';
import type { KeyInput } from './input/keys.ts';
import type { Hint } from './panes/pane.ts';
import { joinFitting, type Line, span, spread, type Tone, widthOf } from './screen/line.ts';

const NOTICE_MS = 5000;

type Mode =
  | { kind: 'hints' }
  | { kind: 'notice'; text: string; tone: Tone; until: number }
  | { kind: 'question'; text: string; onYes: () => void }
  | { kind: 'search'; editor: LineEditor; onChange: (text: string) => void };

/** The last row: the keys that apply, or a notice, or a question or a search that takes all input. */
export class Footer {
  #mode: Mode = { kind: 'hints' };

  get busy(): boolean {
    return this.#mode.kind === 'question' || this.#mode.kind === 'search';
  }

  say(text: string, tone: Tone = 'good'): void {
    if (!this.busy) this.#mode = { kind: 'notice', text, tone, until: Date.now() + NOTICE_MS };
  }

  confirm(text: string, onYes: () => void): void {
    this.#mode = { kind: 'question', text, onYes };
  }

  search(text: string, onChange: (text: string) => void): void {
    this.#mode = { kind: 'search', editor: new LineEditor(text), onChange };
  }

  /** False when the input is for others. */
  onInput(input: KeyInput): boolean {
    const mode = this.#mode;
    const key = 'key' in input ? input.key : '';
    if (mode.kind === 'search' && mode.editor.edit(input)) {
      mode.onChange(mode.editor.text);
      return true;
    }
    this.#mode = { kind: 'hints' };
    if (mode.kind === 'question' && (key === 'y' || key === 'Y' || key === 'ctrl+c')) mode.onYes();
    if (mode.kind !== 'search') return mode.kind === 'question';
    if (key === 'escape' || key === 'ctrl+c') mode.onChange('');
    return key === 'escape' || key === 'ctrl+c' || key === 'enter';
  }

  /** `always` keeps its place when not all of `hints` fit. */
  line(hints: Hint[], always: Hint[], width: number): Line {
    const mode = this.#mode;
    if (mode.kind === 'search') return [span(' /', 'heading'), ...mode.editor.line(width - 2)];
    if (mode.kind === 'question') return [span(` ${mode.text} `, 'inverse'), span(' y/n', 'heading')];
    if (mode.kind === 'notice' && Date.now() < mode.until) return [span(` ${mode.text}`, mode.tone)];
    const right = hintLine(always, width);
    return spread([span(' '), ...hintLine(hints, width - widthOf(right) - 4)], right, width - 1);
  }
}

function hintLine(hints: Hint[], width: number): Line {
  const parts = hints.map(([keys, effect]) => [span(keys, 'heading'), span(` ${effect}`, 'dim')]);
  return joinFitting(parts, span('  '), width);
}
