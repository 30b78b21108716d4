import type { ShownDiff } from '../../control/api.ts';
import type { ControlClient } from '../../control/client.ts';
import type { TranscriptLine } from '../../events/transcript.ts';
import { messageOf } from '../../support/errors.ts';
import { patchLines } from '../../support/patch.ts';
import { countOf, plainText } from '../../support/text.ts';
import type { KeyInput } from '../input/keys.ts';
import type { Size } from '../screen/canvas.ts';
import type { Line } from '../screen/line.ts';
import { LongText } from './long-text.ts';
import type { Hint, Pane } from './pane.ts';

const FILE_START = 'diff --git ';
const STATES: Record<ShownDiff['state'], string> = {
  running: 'in progress',
  waiting: 'waiting to land',
  kept: 'kept on its branch',
  landed: 'landed',
  none: 'no change',
};

/** A bead's change. It follows a running agent, and holds still once the work waits, since an approval is for it. */
export class DiffPane implements Pane {
  readonly #client: ControlClient;
  readonly #id: string;
  readonly #preface: () => string;
  readonly #text = new LongText({ follows: false });
  #diff: ShownDiff | undefined;
  #drawn: ShownDiff | undefined;
  #summary = '';

  /** `preface` gives what the inbox says of the work. */
  constructor(client: ControlClient, id: string, preface: () => string) {
    this.#client = client;
    this.#id = id;
    this.#preface = preface;
    this.#text.replace([{ kind: 'note', text: 'Loading…' }]);
  }

  /** The commit on the screen, if it waits to land. */
  get head(): string | undefined {
    return this.#drawn?.state === 'waiting' ? this.#drawn.head : undefined;
  }

  get live(): boolean {
    return this.#diff?.state !== 'waiting';
  }

  async fetch(): Promise<void> {
    try {
      this.#show(await this.#client.diff(this.#id));
    } catch (error) {
      this.#diff = undefined;
      this.#text.replace([{ kind: 'failure', text: messageOf(error) }]);
    }
  }

  heading(): ReturnType<Pane['heading']> {
    return { title: 'Diff', detail: `${this.#id}${this.#summary}`, note: this.#text.scroll.position };
  }

  draw(size: Size): Line[] {
    this.#drawn = this.#diff;
    return this.#text.draw(size);
  }

  hints(): Hint[] {
    const approve: Hint[] = this.head === undefined ? [] : [['A', 'approve']];
    return [['esc', 'back'], ...approve, ['t', this.head ? 'send back' : 'tell'], ['[ ]', 'files'], ['L', 'log']];
  }

  onInput(input: KeyInput): boolean {
    if (!('key' in input)) return false;
    if (input.key !== '[' && input.key !== ']') return this.#text.scroll.move(input.key);
    this.#text.jump(FILE_START, input.key === ']' ? 1 : -1);
    return true;
  }

  selectedBead(): string {
    return this.#id;
  }

  #show(diff: ShownDiff): void {
    const before = this.#diff;
    if (before?.patch === diff.patch && before.head === diff.head && before.state === diff.state) return;
    this.#diff = diff;
    const lines = patchLines(diff.patch);
    const count = (kind: TranscriptLine['kind']): number => lines.filter((line) => line.kind === kind).length;
    const files = countOf(lines.filter(({ text }) => text.startsWith(FILE_START)).length, 'file');
    const size = lines.length === 0 ? '' : ` · ${files} +${count('added')} -${count('removed')}`;
    this.#summary = ` · ${STATES[diff.state]}${size}`;
    const said = diff.state === 'waiting' ? plainText(this.#preface()) : '';
    const preface = said === '' ? [] : [...said.split('\n').map((line) => `│ ${line}`), ''];
    const nothing = diff.hidden
      ? `This is the fix for a security finding. Read it with "atari diff ${this.#id} --show-findings".`
      : 'There is no change to show.';
    const notes = lines.length === 0 ? [...preface, nothing] : preface;
    this.#text.replace([...notes.map((text) => ({ kind: 'said' as const, text })), ...lines]);
    // Work to approve is read from its start.
    if (diff.state === 'waiting') this.#text.scroll.top = 0;
  }
}
