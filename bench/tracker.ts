// The built-in tracker: a quick command on a usual project, growth with size, and what one step of the drain costs.
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { Project } from '../test/support/project.ts';
import { trackerOf } from '../test/support/trackers.ts';
import { type Measure, median, timed } from './measure.ts';

const QUEUE = ['queue', '--json'];
const FILE = '.beads/issues.jsonl';

export default async function (): Promise<Measure[]> {
  const project = new Project();
  try {
    const runQueue = async () => {
      const { code, stderr } = await project.run(QUEUE);
      if (code !== 0) throw new Error(stderr);
    };
    const queue = (count: number, runs: number) => {
      project.setBeads(backlog(count));
      return medianOf(runs, runQueue);
    };
    // The first runs fill the caches. The rest alternate, so that other load weighs on both alike.
    await queue(300, 2);
    const [bare, quick] = [[], []] as [number[], number[]];
    for (let run = 0; run < 21; run++) {
      bare.push(await timed(() => spawnSync(process.execPath, ['-e', '0'], { env: project.env })));
      quick.push(await timed(runQueue));
    }
    const [node, usual] = [median(bare), median(quick)];
    const large = await queue(10_000, 5);
    const step = await drainStep(project);
    const huge = await queue(100_000, 3);
    const hugeStep = await drainStep(project);
    project.setBeads(backlog(200_001, 0));
    const refusal = await medianOf(3, async () => {
      const { stderr } = await project.run(QUEUE, { env: { NODE_OPTIONS: '--max-old-space-size=32' } });
      if (!stderr.includes('limit of 200,000 records')) throw new Error(`Not refused: ${stderr}`);
    });
    const row = (name: string, value: number, against: string, baseline: number, atMost?: number): Measure => ({
      name,
      value,
      unit: 'ms',
      baseline: { name: against, value: baseline },
      atMost,
    });
    return [
      row('queue --json, 300 beads', usual, 'node -e 0', node, 4),
      row('queue --json, 100,000 beads', huge, '10,000 beads', large, 10),
      row('200,001 records refused, 32 MB heap', refusal, 'reading 10,000 beads', large, 2),
      row('close, pick and claim, 10,000 beads', step.ms, 'two plain synced copies of the file', step.floor),
      row('close, pick and claim, 100,000 beads', hugeStep.ms, '10,000 beads', step.ms, 15),
      row("read after another program's edit, 10,000 beads", step.reread, 'the first read', step.first, 1),
    ];
  } finally {
    await project.remove();
  }
}

/** Epics of 50 beads, half of them closed; every fourth bead waits for the one before it. */
function backlog(count: number, textLength = 500) {
  return Array.from({ length: count }, (_, n) => ({
    id: `app-${n}`,
    description: 'x'.repeat(textLength),
    status: n < count / 2 ? 'closed' : 'open',
    ...(n % 50 === 0 ? { issue_type: 'epic' } : { parent: `app-${n - (n % 50)}` }),
    ...(n % 4 === 3 && { needs: [`app-${n - 1}`] }),
  }));
}

/** What the drain asks of the tracker between two beads. */
async function drainStep(project: Project) {
  const tracker = await trackerOf(project);
  const first = await timed(() => tracker.read());
  let current = 'app-1';
  const ms = await medianOf(7, async () => {
    await tracker.update(current, { status: 'closed', closeReason: 'Landed' });
    current = (await tracker.read()).readiness(Date.now()).ready[0]?.id ?? '';
    await tracker.update(current, { status: 'in_progress', assignee: 'atari' }, { status: 'open' });
    await tracker.show(current);
  });
  const copy = () => writeFileSync(project.path('../copy'), readFileSync(project.path(FILE)), { flush: true });
  const floor = await medianOf(3, () => [copy(), copy()]);
  project.write({ [FILE]: project.read(FILE).replace('Task app-7"', 'Edited"') });
  return { first, ms, floor, reread: await timed(() => tracker.read()) };
}

async function medianOf(runs: number, work: () => unknown) {
  const times: number[] = [];
  for (let run = 0; run < runs; run++) times.push(await timed(work));
  return median(times);
}
