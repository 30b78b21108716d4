import type { UiSettings } from '../../control/api.ts';
import { costText } from '../header.ts';
import { fit, type Line, span, spread, widthOf } from '../screen/line.ts';
import { BEAD_STYLES, styleOf } from './bead-style.ts';
import type { TreeRow } from './bead-tree.ts';

export type Density = UiSettings['graph']['density'];
export const DENSITIES: readonly Density[] = ['minimal', 'compact', 'standard', 'verbose'];

const SHORT_TITLE = 24;
const STATUS_WIDTH = 11;

export interface RowStyle {
  density: Density;
  collapsed: boolean;
  /** From the drain's status, which is fresher than the graph. */
  running: boolean;
  costGuessed?: boolean;
}

export function beadRow({ branch, guide, matches, folds }: TreeRow, style: RowStyle, width: number): Line {
  const { bead, children, closed } = branch;
  const { density } = style;
  const beadStyle = style.running ? BEAD_STYLES.running : styleOf(bead);
  const glyph = folds && beadStyle.glyph === BEAD_STYLES.epic.glyph ? '' : `${beadStyle.glyph} `;
  const name = [
    span(guide, 'dim'),
    span(folds ? (style.collapsed ? '▸ ' : '▾ ') : '', 'epic'),
    span(glyph, beadStyle.tone),
    span(bead.id, matches ? (bead.type === 'epic' ? 'epic' : 'accent') : 'dim'),
  ];
  const columns: Line = [];
  if (density === 'standard' || density === 'verbose') {
    columns.push(span(` ${width < 60 ? beadStyle.word : beadStyle.word.padEnd(STATUS_WIDTH)}`, beadStyle.tone));
  }
  if (density === 'verbose') {
    columns.push(
      span(` P${bead.priority} ×${bead.attempts} ${costText(bead.cost_usd, style.costGuessed).padStart(6)}`, 'dim'),
    );
  }
  const after = [
    span(children.length > 0 && density !== 'minimal' ? ` ${closed}/${children.length}` : '', 'dim'),
    span(blockersOf(bead.blockers, width < 60 ? 1 : 3), 'warn'),
  ];
  const title = [span(` ${bead.title}`, !matches ? 'dim' : children.length > 0 ? 'strong' : 'plain')];
  const room = width - widthOf([...name, ...after, ...columns]);
  const limit = density === 'minimal' ? 0 : density === 'compact' ? SHORT_TITLE + 1 : Infinity;
  return spread([...name, ...fit(title, Math.min(widthOf(title), room, limit)), ...after], columns, width);
}

function blockersOf(ids: string[], named: number): string {
  if (ids.length === 0) return '';
  return ` ← ${ids.slice(0, named).join(', ')}${ids.length > named ? ` +${ids.length - named}` : ''}`;
}
