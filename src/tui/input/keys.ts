import type { Key } from 'ink';

/** Pasted text is never taken for commands. Any other input is a character, or a name such as `up` or `ctrl+c`. */
export type Input = { key: string } | { paste: string };

const NAMED: [keyof Key, string][] = [
  ['upArrow', 'up'],
  ['downArrow', 'down'],
  ['leftArrow', 'left'],
  ['rightArrow', 'right'],
  ['pageUp', 'pageup'],
  ['pageDown', 'pagedown'],
  ['home', 'home'],
  ['end', 'end'],
  ['return', 'enter'],
  ['escape', 'escape'],
  ['tab', 'tab'],
  ['backspace', 'backspace'],
  // What most terminals send for Backspace, Ink calls delete.
  ['delete', 'backspace'],
];

const CONTROLS: Record<string, string> = { '\r': 'enter', '\n': 'enter', '\t': 'tab', '\x7f': 'backspace' };

/** Gives the handler for Ink's `useInput`, which reports keys that arrive together as one text. */
export function inputReader(onInput: (input: Input) => void): (text: string, flags: Key) => void {
  let pasted: string | undefined;
  return (text, flags) => {
    if (text === '[200~') {
      pasted = '';
    } else if (pasted === undefined) {
      for (const key of keysOf(text, flags)) onInput({ key });
    } else if (text === '[201~' || (flags.ctrl && text === 'c')) {
      onInput({ paste: pasted });
      pasted = undefined;
    } else {
      pasted += text;
    }
  };
}

export function isCharacter(key: string): boolean {
  return /^.$/u.test(key);
}

function keysOf(text: string, flags: Key): string[] {
  const name = NAMED.find(([flag]) => flags[flag])?.[1];
  if (name !== undefined) return [name === 'tab' && flags.shift ? 'shift+tab' : name];
  if (flags.ctrl) return [`ctrl+${text}`];
  // Escape and a letter in quick succession look like Alt and that letter.
  if (flags.meta) return isCharacter(text) ? ['escape', text] : [];
  // A sequence that Ink does not know, less its escape character.
  if (/^\[[\d;?<]+[A-Za-z~]$/.test(text)) return [];
  return Array.from(text, (each) => {
    const code = each.charCodeAt(0);
    return CONTROLS[each] ?? (code < 32 ? `ctrl+${String.fromCharCode(code + 96)}` : each);
  });
}
