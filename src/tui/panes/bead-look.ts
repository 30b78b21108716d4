import type { BeadNode } from '../../control/api.ts';
import type { Tone } from '../screen/line.ts';

/** Each state has a glyph of its own, so that none depends on colour. */
export interface Look {
  glyph: string;
  word: string;
  tone: Tone;
}

export const LOOKS = {
  running: { glyph: '●', word: 'running', tone: 'good' },
  ready: { glyph: '○', word: 'ready', tone: 'accent' },
  waiting: { glyph: '◌', word: 'waiting', tone: 'dim' },
  backing_off: { glyph: '↻', word: 'backing off', tone: 'warn' },
  abandoned: { glyph: '✗', word: 'abandoned', tone: 'bad' },
  closed: { glyph: '✓', word: 'closed', tone: 'dim' },
  epic: { glyph: '◆', word: 'epic', tone: 'epic' },
  other: { glyph: '·', word: 'any other status', tone: 'dim' },
} satisfies Record<string, Look>;

export function lookOf(bead: BeadNode): Look {
  if (bead.mark !== undefined) return LOOKS[bead.mark];
  if (bead.status === 'closed') return LOOKS.closed;
  const word = bead.status.replaceAll('_', ' ');
  if (bead.type === 'epic') return { ...LOOKS.epic, word };
  return bead.status === 'open' && bead.blockers.length > 0 ? LOOKS.waiting : { ...LOOKS.other, word };
}
