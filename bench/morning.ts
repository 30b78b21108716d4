// The commands that only read what a drain has done, and the report's page with 500 beads.
import { spawnSync } from 'node:child_process';
import { writeNight } from '../test/drain/report/sample-night.ts';
import { hasChromium, startBrowser } from '../test/support/browser.ts';
import { Project } from '../test/support/project.ts';
import { type Measure, median, timed } from './measure.ts';

const PAGE = ['report', '--format', 'html'];
const COMMANDS = [['inbox'], ['diff', 'shop-1'], ['log', 'shop-1'], ['report'], ['report', '--format', 'json'], PAGE];

export default async function (): Promise<Measure[]> {
  const [usual, large] = [new Project(), new Project()];
  try {
    writeNight(usual, 20);
    writeNight(large, 500);
    usual.git('merge', '-q', 'night');
    usual.commit('Round totals\n\nBead: shop-1', { 'total.ts': 'export const total = 1;\n'.repeat(100) });
    const measures: Measure[] = [];
    for (const args of COMMANDS) {
      const [bare, small, big] = await medians([
        () => timed(() => spawnSync(process.execPath, ['-e', '0'], { env: usual.env })),
        () => timed(() => succeed(usual, args)),
        () => timed(() => succeed(large, args)),
      ]);
      const name = args.join(' ');
      measures.push(
        {
          name: `${name}, 20 beads`,
          value: small,
          unit: 'ms',
          baseline: { name: 'node -e 0', value: bare },
          atMost: 4,
        },
        {
          name: `${name}, 500 beads`,
          value: big,
          unit: 'ms',
          baseline: { name: '20 beads', value: small },
          atMost: 25,
        },
      );
    }
    if (!hasChromium) console.log('  Chromium is missing, so the page is not timed.');
    return hasChromium ? [...measures, await pageLoad(await succeed(large, PAGE))] : measures;
  } finally {
    await Promise.all([usual.remove(), large.remove()]);
  }
}

async function succeed(project: Project, args: string[]) {
  const { code, stdout, stderr } = await project.run(args);
  if (code !== 0) throw new Error(stderr);
  return stdout;
}

async function pageLoad(html: string): Promise<Measure> {
  const browser = await startBrowser();
  try {
    const { page } = await browser.open(html);
    const [value] = await medians([
      () => page.reload().then(() => page.evaluate(() => performance.getEntriesByType('navigation')[0].duration)),
    ]);
    return { name: 'page load, 500 beads', value, unit: 'ms', baseline: { name: 'a second', value: 1000 }, atMost: 1 };
  } finally {
    await browser.close();
  }
}

/** The measures take turns, so that a busy moment slows them all alike. */
async function medians(measures: (() => Promise<number>)[]) {
  const values = measures.map((): number[] => []);
  for (let round = 0; round < 5; round++)
    for (const [index, measure] of measures.entries()) values[index].push(await measure());
  return values.map(median);
}
