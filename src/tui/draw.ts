import type { Pane } from './panes/pane.ts';
import type { Region, Size } from './screen/canvas.ts';
import { type Line, span, spread } from './screen/line.ts';
import type { Layout, Ui } from './ui.ts';

const SMALLEST: Size = { width: 60, height: 15 };
/** Events have the longest lines, and get more where that leaves the others their 40 columns. */
const SHARES = { workers: 1, events: 4, graph: 3, inbox: 3, observer: 3, sheet: 1 };
const WIDTH_FOR_SHARES = 47;

const LIGHT = { top: ['╭', '╮'], bottom: ['╰', '╯'], rule: '─', side: '│' } as const;
const HEAVY = { top: ['┏', '┓'], bottom: ['┗', '┛'], rule: '━', side: '┃' } as const;

type Box = Size & { x: number; y: number };

/** The whole screen: the header, each pane in its frame, and the footer. */
export function drawScreen(ui: Ui, screen: Size, colour: boolean): Region[] {
  const { width, height } = screen;
  const layout = ui.layout(screen);
  const rows = (y: number, lines: Line[]): Region => ({ x: 0, y, width, lines });
  const footer = (): Region => {
    const lines = ui.footer(width).slice(-height);
    return rows(height - lines.length, lines);
  };
  if (width < SMALLEST.width || height < SMALLEST.height) {
    return [rows(0, [[span(`Too small: atari needs ${SMALLEST.width}x${SMALLEST.height}.`, 'warn')]]), footer()];
  }
  const header = ui.header(screen);
  const frames = placePanes(layout, { x: 0, y: header.length, width, height: height - header.length - 1 }).flatMap(
    ([name, box]) => {
      const pane = ui.pane(name);
      return pane ? drawFrame(pane, box, layout.focus === name, colour) : [];
    },
  );
  return [rows(0, header), ...frames, footer()];
}

function placePanes({ workersHeight, direction, body }: Layout, room: Box): [Layout['focus'], Box][] {
  const placed: [Layout['focus'], Box][] = workersHeight > 0 ? [['workers', { ...room, height: workersHeight }]] : [];
  const rest = { ...room, y: room.y + workersHeight, height: room.height - workersHeight };
  const [start, length] = direction === 'row' ? (['x', 'width'] as const) : (['y', 'height'] as const);
  const shareOf = (name: Layout['focus']): number => (room.width >= WIDTH_FOR_SHARES * body.length ? SHARES[name] : 1);
  let shares = body.reduce((sum, name) => sum + shareOf(name), 0);
  for (const name of body) {
    const taken = Math.round((rest[length] * shareOf(name)) / shares);
    placed.push([name, { ...rest, [length]: taken }]);
    rest[start] += taken;
    rest[length] -= taken;
    shares -= shareOf(name);
  }
  return placed;
}

/** Without colour, a heavy border shows the focus. */
function drawFrame(pane: Pane, { x, y, ...outer }: Box, focused: boolean, colour: boolean): Region[] {
  const [width, height] = [outer.width - 2, Math.max(outer.height - 2, 0)];
  const { top, bottom, rule, side } = focused && !colour ? HEAVY : LIGHT;
  const tone = focused ? 'accent' : 'dim';
  // The content is drawn first, as the heading tells its position.
  const content = pane.draw({ width, height }, focused).slice(0, height);
  const { title, detail, note } = pane.heading();
  const padded = (text: string | undefined): Line => (text ? [span(` ${text} `, 'dim')] : []);
  const left = [span(` ${title}${detail ? '' : ' '}`, focused ? 'heading' : 'strong'), ...padded(detail)];
  const line = span(rule, tone);
  const heading = [line, ...spread(left, padded(note), width - 2, line), line];
  const edge = (end: 0 | 1): Line[] =>
    [top[end], ...Array.from({ length: height }, () => side), bottom[end]].map((character) => [span(character, tone)]);
  return [
    { x, y, width: 1, lines: edge(0) },
    { x: x + 1, y, width, lines: [heading, ...content] },
    { x: x + 1, y: y + height + 1, width, lines: [[span(rule.repeat(width), tone)]] },
    { x: x + width + 1, y, width: 1, lines: edge(1) },
  ];
}
