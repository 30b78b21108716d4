import { createInterface, emitKeypressEvents, type Key } from 'node:readline';
import { PassThrough, type Readable } from 'node:stream';

/** Pasted text is never taken for commands. Any other input is a character, or a name such as `up` or `ctrl+c`. */
export type KeyInput = { key: string } | { paste: string };

const ESCAPE = '\x1b';
/** How long Escape waits for the rest of a sequence before it counts as a key. Node's own default is half a second. */
const ESCAPE_WAIT_MS = 20;

const RENAMED: Record<string, string> = { return: 'enter', delete: 'backspace' };
const NAMED = /^(up|down|left|right|pageup|pagedown|home|end|enter|escape|tab|backspace)$/;

export function readInput(terminal: Readable, onInput: (input: KeyInput) => void): void {
  let pasted: string | undefined;
  emitKeypressEvents(terminal, createInterface({ input: new PassThrough(), escapeCodeTimeout: ESCAPE_WAIT_MS }));
  terminal.on('keypress', (_text, press: Key) => {
    if (pasted === undefined) {
      if (press.name === 'paste-start') pasted = '';
      else for (const key of keysOf(press)) onInput({ key });
    } else if (press.name === 'paste-end' || (press.ctrl && press.name === 'c')) {
      // Ctrl-C is the way out of a paste whose end never came.
      onInput({ paste: pasted });
      pasted = undefined;
    } else {
      pasted += press.sequence;
    }
  });
}

export function isCharacter(key: string): boolean {
  return /^.$/u.test(key);
}

function keysOf({ sequence = '', name = '', ctrl, shift }: Key): string[] {
  // Escape and another key in quick succession look like Alt and that key.
  const afterEscape = sequence.startsWith(ESCAPE) && (sequence.length === 2 || sequence[1] === ESCAPE);
  const before = afterEscape ? ['escape'] : [];
  const known = RENAMED[name] ?? name;
  if (NAMED.test(known)) return [...before, known === 'tab' && shift ? 'shift+tab' : known];
  const text = sequence.slice(before.length);
  if (!isCharacter(text)) return before;
  if (ctrl) return [...before, `ctrl+${name}`];
  return /\p{Cc}/u.test(text) ? before : [...before, text];
}
