// Whole backlogs through `atari start --workers 8 --until-empty`, from the start of the process to its exit.
import { beadOf, diligent } from '../test/support/agents.ts';
import { type Measure, timed } from './measure.ts';
import { manyFiles, withDrain } from './support/drain.ts';

const WORKERS = 8;
const TURNS = 3;

interface Task {
  turnMs: number;
  needs: number[];
}

const tasks = (count: number, make: (n: number) => Task) => Array.from({ length: count }, (_, n) => make(n));
const mixed = tasks(32, (n) => ({
  turnMs: n % 8 === 5 ? 3000 : n % 2 === 1 ? 1000 : 500,
  needs: n % 4 === 3 ? [n - 1, n - 3] : [],
}));
const chain = tasks(10, (n) => ({ turnMs: 500, needs: n === 0 ? [] : [n - 1] }));
const fan = tasks(33, (n) => ({ turnMs: 1000, needs: n === 0 ? [] : [0] }));

export default async function (): Promise<Measure[]> {
  const row = async (name: string, backlog: Task[], files?: Record<string, string>): Promise<Measure> => ({
    name,
    value: await drain(backlog, ['true'], files),
    unit: 's',
    baseline: { name: 'a scheduler without overhead', value: idealSeconds(backlog) },
  });
  return [
    { ...(await row('32 mixed beads', mixed)), atMost: 1.25 },
    {
      name: '32 quick beads and a gate that sleeps 3 s',
      value: await drain(
        tasks(32, () => ({ turnMs: 0, needs: [] })),
        ['sleep 3'],
      ),
      unit: 's',
      baseline: { name: 'gating one by one', value: 32 * 3 },
      atMost: 0.25,
    },
    await row('a chain of 10', chain),
    await row('a fan of 32 behind one bead', fan),
    await row('32 mixed beads in a repository of 20,000 files', mixed, manyFiles(20_000)),
  ];
}

function drain(backlog: Task[], gates: string[], files?: Record<string, string>) {
  const work = backlog.map(({ needs }, n) => ({
    id: `t-${n}`,
    parent: 'epic',
    needs: needs.map((other) => `t-${other}`),
  }));
  const script = (request) => ({ ...diligent(request), delayMs: backlog[Number(beadOf(request).slice(2))].turnMs });
  return withDrain({ beads: [{ id: 'epic', issue_type: 'epic' }, ...work], gates, script, files }, async (project) => {
    const ms = await timed(async () => {
      const { code, stderr } = await project.run(['start', '--until-empty', '--workers', String(WORKERS)]);
      if (code !== 0 || project.bead('epic').status !== 'closed') throw new Error(stderr);
    });
    return ms / 1000;
  });
}

/** Each free worker takes the oldest ready task at once, and only the model takes time. */
function idealSeconds(backlog: Task[]) {
  const ends = new Map<number, number>();
  let now = 0;
  const running = () => [...ends.values()].filter((end) => end > now);
  for (; ends.size < backlog.length; now = Math.min(...running())) {
    backlog.forEach(({ turnMs, needs }, n) => {
      const ready = !ends.has(n) && needs.every((other) => (ends.get(other) ?? Infinity) <= now);
      if (ready && running().length < WORKERS) ends.set(n, now + TURNS * turnMs);
    });
  }
  return Math.max(...ends.values()) / 1000;
}
