// How soon a drain reacts, against a plain SDK session's time to its first request, and what it costs while idle.
import { appendFileSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { beadOf, diligent } from '../test/support/agents.ts';
import { beadLine, until } from '../test/support/project.ts';
import { type Measure, median } from './measure.ts';
import { bareStart, withDrain } from './support/drain.ts';

const SAMPLES = 7;
const IDLE_SECONDS = 30;

export default async function (): Promise<Measure[]> {
  return [...(await daemon()), await handOver(20), await handOver(1000), await handOver(10_000)];
}

function daemon(): Promise<Measure[]> {
  return withDrain({ beads: [] }, async (project, model) => {
    const bare = await bareStart(project, model);
    await project.run(['start', '--daemon']);
    const delays = [];
    for (let n = 0; n < SAMPLES; n++) {
      await sleep(1500);
      const addedAt = performance.now();
      appendFileSync(project.path('.beads/issues.jsonl'), `${beadLine({ id: `t-${n}` })}\n`);
      delays.push(
        (await until(() => model.requests.find((request) => beadOf(request) === `t-${n}`))).receivedAt - addedAt,
      );
      await until(() => project.bead(`t-${n}`).status === 'closed');
    }
    const proc = (name: string) => readFileSync(`/proc/${project.read('.atari/atari.pid').trim()}/${name}`, 'utf8');
    const cpuSeconds = () =>
      proc('stat')
        .split(') ')[1]
        .split(' ')
        .slice(11, 15)
        .reduce((sum, ticks) => sum + Number(ticks) / 100, 0);
    await sleep(2000);
    const before = cpuSeconds();
    await sleep(IDLE_SECONDS * 1000);
    return [
      {
        name: 'new bead to first request',
        value: median(delays),
        unit: 'ms',
        baseline: { name: 'bare', value: bare },
        atMost: 1.3,
      },
      {
        name: 'idle CPU',
        value: (100 * (cpuSeconds() - before)) / IDLE_SECONDS,
        unit: '%',
        baseline: { name: 'one core', value: 100 },
        atMost: 0.005,
      },
      {
        name: 'idle memory',
        value: Number(/VmRSS:\s*(\d+)/.exec(proc('status'))[1]) / 1024,
        unit: 'MB',
        baseline: { name: 'the limit', value: 150 },
        atMost: 1,
      },
    ];
  });
}

/** One worker and no gates. A turn takes 200 ms, as no model is instant. */
function handOver(open: number): Promise<Measure> {
  const beads = Array.from({ length: open }, (_, n) => ({
    id: `t-${n}`,
    description: 'Some words about the task. '.repeat(15),
  }));
  return withDrain({ beads, script: (request) => ({ ...diligent(request), delayMs: 200 }) }, async (project, model) => {
    const bare = await bareStart(project, model);
    project.start(['start']);
    await until(() => model.requests.length > 3 * SAMPLES);
    await project.run(['stop', '--force']);
    const gaps = Array.from(
      { length: SAMPLES },
      (_, n) => model.requests[3 * n + 3].receivedAt - model.requests[3 * n + 2].answeredAt,
    );
    const name = `last reply to the next bead's first request, ${open} open beads`;
    return { name, value: median(gaps), unit: 'ms', baseline: { name: 'bare', value: bare }, atMost: 2 };
  });
}
