import type { BeadNode } from '../../control/api.ts';
import type { Tone } from '../screen/line.ts';

/** Each state has a glyph of its own, so that none depends on colour. */
export interface BeadStyle {
  glyph: string;
  word: string;
  tone: Tone;
}

export const BEAD_STYLES = {
  running: { glyph: '●', word: 'running', tone: 'good' },
  ready: { glyph: '○', word: 'ready', tone: 'accent' },
  waiting: { glyph: '◌', word: 'waiting', tone: 'dim' },
  backing_off: { glyph: '↻', word: 'backing off', tone: 'warn' },
  abandoned: { glyph: '✗', word: 'abandoned', tone: 'bad' },
  question: { glyph: '?', word: 'question', tone: 'warn' },
  approval: { glyph: '!', word: 'approval', tone: 'warn' },
  stopped: { glyph: '■', word: 'stopped', tone: 'warn' },
  closed: { glyph: '✓', word: 'closed', tone: 'dim' },
  epic: { glyph: '◆', word: 'epic', tone: 'epic' },
  other: { glyph: '·', word: 'any other status', tone: 'dim' },
} satisfies Record<string, BeadStyle>;

export function styleOf(bead: BeadNode): BeadStyle {
  if (bead.mark !== undefined) return BEAD_STYLES[bead.mark];
  if (bead.status === 'closed') return BEAD_STYLES.closed;
  const word = bead.status.replaceAll('_', ' ');
  if (bead.type === 'epic') return { ...BEAD_STYLES.epic, word };
  return bead.status === 'open' && bead.blockers.length > 0 ? BEAD_STYLES.waiting : { ...BEAD_STYLES.other, word };
}
