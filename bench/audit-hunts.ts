// 50 hunts at once against an instant model, beside 50 plain SDK sessions with the same prompts. Linux only.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { buildOptions } from '../src/runners/claude-code/options.ts';
import { messageFor, stageSession } from '../src/audit/stages/session.ts';
import { loadSettings } from '../src/audit/stages/settings.ts';
import { answer, read, roleOf } from '../src/demo/audit/request.ts';
import type { ModelRequest } from '../src/demo/model-request.ts';
import { found, LONGEST_SUMMARY, type Parts, task } from '../test/audit/reviewer.ts';
import { hasSandbox } from '../test/support/needs.ts';
import type { Project } from '../test/support/project.ts';
import { megabytesWhenAllWait } from './audit/memory.ts';
import { type Bench, withAudit } from './audit/support.ts';
import { type Measure, median } from './measure.ts';

const HUNTS = 50;
const READS = 5;
const ROUNDS = 2;
const NAMES = Array.from({ length: HUNTS }, (_, index) => `file-${index}.js`);
const SETTINGS = loadSettings().stages.hunt;
const SESSION = stageSession('hunt', SETTINGS, { scopeNotes: '', recon: LONGEST_SUMMARY });

export default async function (): Promise<Measure[]> {
  if (!hasSandbox) throw new Error('This benchmark needs bubblewrap and socat.');
  let hold: (() => Promise<void>) | undefined;
  const parts: Parts = {
    recon: () => answer({ ...LONGEST_SUMMARY, tasks: NAMES.map((name) => task(name)) }),
    hunt: async (_question, { turn }) => {
      if (turn < READS) return read([NAMES[turn]!]);
      await hold?.();
      return found([]);
    },
  };
  return withAudit(Object.fromEntries(NAMES.map((name) => [name, 'export {};\n'])), parts, async (bench) => {
    const hunts = () => bench.model.requests.filter((request) => roleOf(request) === 'hunt');
    const seconds = async (start: typeof ours) => {
      bench.model.requests.length = 0;
      const startedAt = await start(bench).done;
      return (Math.max(...hunts().map(({ answeredAt }) => answeredAt!)) - startedAt) / 1000;
    };
    const megabytes = async (start: typeof ours) => {
      const { pid, done } = start(bench);
      const all = megabytesWhenAllWait(pid, HUNTS);
      hold = all.wait;
      await done;
      hold = undefined;
      return all.megabytes;
    };
    const memory = { plain: await megabytes(plain), ours: await megabytes(ours) };
    const times = { plain: [] as number[], ours: [] as number[] };
    for (let round = 0; round < ROUNDS; round++) {
      times.plain.push(await seconds(plain));
      times.ours.push(await seconds(ours));
    }
    const baseline = (value: number) => ({ name: 'plain SDK sessions', value });
    return [
      {
        name: '50 hunts of six turns',
        value: median(times.ours),
        unit: 's',
        baseline: baseline(median(times.plain)),
        atMost: 0.25,
      },
      { name: 'their memory (PSS)', value: memory.ours, unit: 'MB', baseline: baseline(memory.plain), atMost: 0.2 },
      ...requestMeasures(hunts().filter(({ turn }) => turn === 0)),
    ];
  });
}

/** `done` gives the time at which the hunts could begin. */
function ours({ project, model }: Bench) {
  project.write({ '../stages.yaml': 'loops: { gapfill_iterations: 0 }' });
  const { child, done } = project.start([
    'audit',
    'run',
    '--no-sweep',
    '--max-cost-usd',
    '0',
    '--config',
    '../stages.yaml',
  ]);
  const startedAt = done.then(({ code, stderr }) => {
    if (code !== 0) throw new Error(stderr);
    return model.requests.findLast((request) => roleOf(request) === 'recon')!.answeredAt!;
  });
  return { pid: child.pid!, done: startedAt };
}

function plain({ project }: Bench) {
  project.write({ '../sessions.json': JSON.stringify(NAMES.map((name) => plainSession(project, name))) });
  const args = [join(import.meta.dirname, 'audit/plain-sdk.js'), project.path('../sessions.json')];
  const child = spawn(process.execPath, args, { env: project.env, stdio: ['ignore', 'pipe', 'inherit'] });
  const startedAt = once(child.stdout, 'data').then(() => performance.now());
  const done = once(child, 'close').then(([code]) =>
    code === 0 ? startedAt : Promise.reject(new Error('It failed.')),
  );
  return { pid: child.pid!, done };
}

function plainSession(project: Project, name: string) {
  const folder = join(project.env.TMPDIR!, name);
  const scope = { folder, scratch: join(folder, 'tmp'), mark: { ATARI_JOB: name }, close: async () => {} };
  const login = { mode: 'gateway' as const, source: '', env: {}, helpers: {}, ignored: [] };
  mkdirSync(scope.scratch, { recursive: true });
  // The options take in this process's environment, which must be the project's for that moment.
  const own = process.env;
  process.env = project.env;
  try {
    const options = buildOptions({ spec: SESSION, site: { cwd: project.root }, login }, scope);
    return { prompt: messageFor('hunt', { task: task(name) }), options };
  } finally {
    process.env = own;
  }
}

function requestMeasures([first, ...others]: ModelRequest[]): Measure[] {
  const prefix = ({ body }: ModelRequest) => JSON.stringify([body.tools, body.system]);
  const uncached = others.filter((other) => other.receivedAt < first!.answeredAt! || prefix(other) !== prefix(first!));
  return [
    {
      name: "a hunter's first request, with the longest summary that Recon may give",
      value: first!.bytes / 1000,
      unit: 'KB',
      baseline: { name: 'the limit', value: 10 },
      atMost: 1,
    },
    {
      name: 'hunters that pay for the shared prefix',
      value: 1 + uncached.length,
      unit: 'requests',
      baseline: { name: 'all starting together', value: HUNTS },
      atMost: 1 / HUNTS,
    },
  ];
}
