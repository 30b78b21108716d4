import type { Paragraph } from '../screen/paragraphs.ts';
import { BEAD_STYLES } from './bead-style.ts';
import type { Hint } from './pane.ts';

const KEYS_WIDTH = 16;

export function helpText(owner: boolean): Paragraph[] {
  const groups: Record<string, Hint[]> = {
    Drain: [
      ['p  r', 'pause (running attempts finish), resume'],
      ['R', 'retry the selected bead, or else all that are abandoned or backing off'],
      ['q  ctrl+c', owner ? 'stop the drain and quit' : 'leave; the drain goes on'],
    ],
    'The selected bead': [
      ['D  L', 'its diff, its live log'],
      ['t', 'tell: answer its question, steer its agent, or send its work back'],
      ['A', 'approve the diff on the screen; elsewhere, open that diff'],
      ['S', 'stop it and keep its work, until R or t reopens it'],
      ['U', 'undo: revert its landed commit'],
      ['P', 'set its priority'],
      ['n', 'add a new bead'],
      ['[  ]', 'in a diff: previous file, next file'],
    ],
    Panes: [
      ['e  b  i  o', 'show or hide events, beads, inbox, observer'],
      ['E  B  I  O  W', 'full screen: events, beads, inbox, observer, workers'],
      ['tab  shift+tab', 'next pane, previous pane'],
      ['esc', 'back: out of details, a filter or full screen'],
      ['ctrl+l', 'redraw, and fetch the beads again'],
    ],
    Lists: [
      ['↑ ↓  k j', 'move'],
      ['pgup pgdn', 'a page; ctrl+u and ctrl+d half of one'],
      ['g  G', 'first, last; in events, G follows again'],
      ['enter', 'details'],
      ['f', 'only the events of the selected bead, or all again'],
      ['/', 'search'],
    ],
    Beads: [
      ['a', 'view: active, backlog, closed'],
      ['c  C', 'collapse or expand one, or all'],
      ['← →  h l', 'collapse or go to the parent, expand'],
      ['d', 'density: minimal, compact, standard, verbose'],
    ],
    Observer: [
      ['enter', 'ask; when not typing, start to type'],
      ['esc', 'cancel the answer, or stop typing'],
    ],
    Marks: [
      ...Object.values(BEAD_STYLES).map(({ glyph, word }): Hint => [glyph, word]),
      ['← id', 'blocked by that bead'],
      ['~$', 'a cost that is partly a guess'],
    ],
  };
  return Object.entries(groups).flatMap(([name, hints]): Paragraph[] => [
    { text: name, tone: 'heading' },
    ...hints.map(([keys, text]): Paragraph => ({ label: keys.padEnd(KEYS_WIDTH), labelTone: 'strong', text })),
    { text: '' },
  ]);
}
