// Makes docs/tui.svg: the real UI in tmux while the demo's project is drained by its scripted model.
// Run it with `node test/tui/picture.ts`.
import { writeFileSync } from 'node:fs';
import xterm, { type IBufferCell } from '@xterm/headless';
import { SAMPLE_FILES, sampleBeadOf, sampleScript } from '../../src/demo/drain/sample.ts';
import { startScriptedModel } from '../../src/demo/scripted-model.ts';
import { packagePath } from '../../src/support/package-files.ts';
import { Project } from '../support/project.ts';
import { Terminal } from './terminal.ts';

const [COLUMNS, ROWS] = [150, 26];
const CELL = { width: 8.4, height: 18 };
const MARGIN = 12;
const [BACKGROUND, FOREGROUND] = ['#1b1e24', '#d6dae1'];
const PALETTE = ['#1b1e24', '#f0717b', '#8fd07a', '#e8c170', '#34589c', '#cf92ee', '#5fc6d4', '#d6dae1'];
const project = new Project({ name: 'shop', files: SAMPLE_FILES });
// The demo's script, slowed down, and held at the moment when the repair is written and a question waits.
const model = await startScriptedModel((request) => {
  const held = sampleBeadOf(request)?.key === 'discount' && request.prompts.length > 1 && request.step === 2;
  return { ...sampleScript(request), delayMs: held ? 600_000 : 700 };
});
project.useModel(model);
await project.run(['plan', 'spec.md', '--yes']);
const terminal = new Terminal(project, ['start', '--workers', '2', '--max-cost-usd', '5'], { size: [COLUMNS, ROWS] });
try {
  await terminal.shows(/I will round it[^]*Write/, '1 in the inbox');
  terminal.press('i', 'C-l');
  await terminal.shows('t answer', /\? shop-\w+ Add/, /● shop-\w+ Apply/);
  writeFileSync(packagePath('docs/tui.svg'), await toSvg(terminal.screen({ styles: true })));
} finally {
  await project.run(['stop', '--force']);
  terminal.close();
  await model.close();
  await project.remove();
}

async function toSvg(capture: string) {
  const screen = new xterm.Terminal({ cols: COLUMNS, rows: ROWS, convertEol: true, allowProposedApi: true });
  await new Promise<void>((done) => screen.write(capture.trimEnd(), done));
  const rows = Array.from({ length: ROWS }, (_, y) => {
    const cells = Array.from({ length: COLUMNS }, (_, x) => screen.buffer.active.getLine(y)?.getCell(x) as IBufferCell);
    return runsOf(cells).map((run) => drawRun(run, y));
  });
  const [width, height] = [COLUMNS * CELL.width + 2 * MARGIN, ROWS * CELL.height + 2 * MARGIN];
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" role="img">
<title>atari's terminal UI during the demo, whose model is scripted</title>
<rect width="100%" height="100%" rx="8" fill="${BACKGROUND}"/>
<g transform="translate(${MARGIN} ${MARGIN})" font-family="Menlo, 'DejaVu Sans Mono', Consolas, monospace" font-size="14">
${rows.map((runs) => runs.join('')).join('\n')}
</g>
</svg>
`;
}

/** Neighbouring cells of one style. Anything but ASCII stands alone or with its like, as its font may differ. */
function runsOf(cells: IBufferCell[]) {
  const runs: { x: number; text: string; key: string; style: ReturnType<typeof styleOf> }[] = [];
  for (const [x, cell] of cells.entries()) {
    const [text, style, last] = [cell.getChars() || ' ', styleOf(cell), runs.at(-1)];
    const key = JSON.stringify([style, text <= '~' || text]);
    if (last?.key === key) last.text += text;
    else runs.push({ x, text, key, style });
  }
  return runs;
}

function styleOf(cell: IBufferCell) {
  const colour = (index: number) => (index === 15 ? '#fff' : PALETTE[index]);
  const ink = cell.isFgDefault() ? FOREGROUND : colour(cell.getFgColor());
  const paper = cell.isBgDefault() ? undefined : colour(cell.getBgColor());
  const shades = cell.isInverse() ? { ink: BACKGROUND, paper: ink } : { ink: cell.isDim() ? '#7f8794' : ink, paper };
  return { ...shades, bold: cell.isBold() !== 0 };
}

function drawRun({ x, text, style: { ink, paper, bold } }: ReturnType<typeof runsOf>[number], row: number) {
  const round = (value: number) => Number(value.toFixed(1));
  const [left, top, width] = [round(x * CELL.width), row * CELL.height, round(text.length * CELL.width)];
  const fill = paper
    ? `<rect x="${left}" y="${top}" width="${width + 0.5}" height="${CELL.height}" fill="${paper}"/>`
    : '';
  // Fonts leave gaps between lines that are drawn with characters, so these become paths.
  const [across, down] = [CELL.width / 2, CELL.height / 2];
  const upright = `m${across} 0v${CELL.height}`;
  const path = {
    '─': `m0 ${down}h${width}`,
    '━': `m0 ${down}h${width}m0 -1h${-width}m0 2h${width}`,
    '│': Array.from(text, () => upright).join(`m${across} ${-CELL.height}`),
    '├': `${upright}m0 ${-down}h${across}`,
    '└': `m${across} 0v${down}h${across}`,
    '╭': `m${across} ${CELL.height}q0 ${-down} ${across} ${-down}`,
    '╮': `m${across} ${CELL.height}q0 ${-down} ${-across} ${-down}`,
    '╰': `m${across} 0q0 ${down} ${across} ${down}`,
    '╯': `m${across} 0q0 ${down} ${-across} ${down}`,
  }[text.charAt(0)];
  if (path) return `${fill}<path d="M${left} ${top}${path}" fill="none" stroke="${ink}"/>`;
  if (text.trim() === '') return fill;
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll(' ', '\u00a0');
  const weight = bold ? ' font-weight="bold"' : '';
  return `${fill}<text x="${left}" y="${top + 14}" textLength="${width}" fill="${ink}"${weight}>${escaped}</text>`;
}
