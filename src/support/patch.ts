// Diffs as git prints them, made fit to show.
import { showControls, spellOut } from './foreign-text.ts';

export interface PatchLine {
  kind: 'file' | 'hunk' | 'added' | 'removed' | 'context';
  text: string;
}

/** Joiners are part of ordinary spelling in emoji and in many scripts, but not after a Latin letter. */
const UNSEEN = /(?![\u200c\u200d])\p{Cf}|(?<![^\0-\x7f])[\u200c\u200d]/gu; // oxlint-disable-line no-control-regex

/** A person approves by it, so nothing in it is invisible: not a carriage return, nor a character without width. */
export function showPatch(patch: string): string {
  return showControls(patch.replaceAll('\r', '␍').replace(UNSEEN, spellOut));
}

export function patchLines(patch: string): PatchLine[] {
  let inHeader = false;
  const lines = patch === '' ? [] : showPatch(patch).replace(/\n$/, '').split('\n');
  return lines.map((text) => {
    if (text.startsWith('diff --git ')) inHeader = true;
    else if (text.startsWith('@@')) inHeader = false;
    if (inHeader) return { kind: 'file', text };
    const kind = ({ '@': 'hunk', '+': 'added', '-': 'removed' } as const)[text.charAt(0)];
    return { kind: kind ?? 'context', text };
  });
}
