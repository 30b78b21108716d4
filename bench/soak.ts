// One long drain through the real command, and short ones on large trackers. It needs /proc.
// SOAK_BEADS sets the length, and SOAK_SANDBOX=1 turns the sandbox on.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ModelRequest } from '../src/demo/model-request.ts';
import { startScriptedModel } from '../src/demo/scripted-model.ts';
import { beadOf, close, play, write } from '../test/support/agents.ts';
import { Project, type Running, until } from '../test/support/project.ts';
import { type Measure, median } from './measure.ts';

const BEADS = Number(process.env.SOAK_BEADS ?? 2000);
const SANDBOX = process.env.SOAK_SANDBOX === '1';
const SAMPLES = 40;
/** Beads take turns at this many files, so that the project's tree does not grow. */
const FILES = 50;
const TRACKER_SIZES = [10_000, 100_000] as const;
const HANDOVERS = 7;

const most = (values: number[]) => Math.max(...values);

/** Each with its unit, how its samples are summed up, and its target. What grows with every bead comes out at 2. */
const GAUGES = {
  'time per bead': ['ms', median, 1.25],
  'CPU per bead, all processes': ['ms', median, 1.25],
  "the daemon's memory": ['MB', median, 1.15],
  "the daemon's open files": ['files', median, 1.25],
  workspaces: ['clones', most, 1.5],
  // A clone holds the history, which does grow.
  "the largest workspace, against the project's .git": ['%', median, 1.25],
  branches: ['branches', most, 1.5],
  'temporary files': ['files', most, 1.5],
  // It notes the last 500 landings, so it levels off only in a run of full length.
  'the state file': ['kB', most, BEADS >= 2000 ? 1.1 : undefined],
  // These are kept for `claude --resume`, and Claude Code removes them after its `cleanupPeriodDays`.
  "Claude Code's transcripts": ['MB', most, undefined],
} as const;
type Sample = Record<keyof typeof GAUGES, number>;

export default async function (): Promise<Measure[]> {
  return [...(await soak()), ...(await largeTrackers())];
}

async function soak(): Promise<Measure[]> {
  const samples: Sample[] = [];
  const every = Math.ceil(BEADS / SAMPLES);
  let last = { count: 0, at: performance.now(), cpuMs: 0 };
  const sample = (project: Project, pid: number, count: number) => {
    const now = { count, at: performance.now(), cpuMs: cpuMs(pid) };
    const beads = now.count - last.count;
    const perBead = { ms: (now.at - last.at) / beads, cpuMs: (now.cpuMs - last.cpuMs) / beads };
    samples.push({
      'time per bead': perBead.ms,
      'CPU per bead, all processes': perBead.cpuMs,
      ...holdings(project, pid),
    });
    process.stderr.write(
      `  ${count} beads: ${Object.values(samples.at(-1) ?? {})
        .map(Math.round)
        .join(' ')}\n`,
    );
    last = { ...now, at: performance.now() };
  };
  const onBead = (project: Project, pid: number, count: number) => count % every === 0 && sample(project, pid, count);
  await drain({ size: BEADS, workers: 2, onBead }, async (project, { done }) => {
    const { code, stderr } = await done;
    const landed = Number(project.git('rev-list', '--count', '--grep=^Bead: ', 'main'));
    if (code !== 0 || landed !== BEADS) throw new Error(`Exit ${code} with ${landed} landed:\n${stderr.slice(-2000)}`);
  });
  const quarter = samples.length >> 2;
  return Object.entries(GAUGES).map(([name, [unit, sumUp, atMost]]) => {
    const during = (part: Sample[]) => sumUp(part.map((each) => each[name as keyof Sample]));
    const baseline = { name: 'the second quarter', value: during(samples.slice(quarter, 2 * quarter)) };
    return {
      name: `last quarter of ${BEADS} beads: ${name}`,
      value: during(samples.slice(-quarter)),
      unit,
      baseline,
      atMost,
    };
  });
}

function holdings(project: Project, pid: number) {
  const pools = join(project.home, '.local/state/atari/workspaces');
  const slots = find(pools, '-mindepth', '2', '-maxdepth', '2', '-name', '*-[0-9]*');
  const bytes = (folder: string) => find(folder, '-type', 'f', '-printf', '%s\n').reduce((sum, size) => sum + +size, 0);
  return {
    "the daemon's memory": memoryMb(pid),
    "the daemon's open files": readdirSync(`/proc/${pid}/fd`).length,
    workspaces: slots.length,
    "the largest workspace, against the project's .git": (100 * most(slots.map(bytes))) / bytes(project.path('.git')),
    branches: project.git('branch').split('\n').length,
    'temporary files': find(project.env.TMPDIR ?? '').length,
    'the state file': statSync(project.path('.atari/state.json')).size / 1000,
    "Claude Code's transcripts": bytes(join(project.home, '.claude/projects')) / 1e6,
  };
}

async function largeTrackers(): Promise<Measure[]> {
  const [small, large] = TRACKER_SIZES;
  const before = await briefDrain(small);
  const after = await briefDrain(large);
  return after.map((measure, index) => ({
    ...measure,
    name: `${measure.name} with ${large} open beads`,
    baseline: { name: `that with ${small}`, value: before[index]?.value ?? NaN },
    atMost: large / small,
  }));
}

function briefDrain(size: number) {
  const times: number[] = [];
  const onBead = () => times.push(performance.now());
  return drain({ size, workers: 1, onBead }, async (project, { child }) => {
    const startedAt = performance.now();
    await until(() => times.length > HANDOVERS, 600_000);
    await project.run(['pause']);
    await until(async () => JSON.parse((await project.run(['status', '--json'])).stdout).active.length === 0);
    await sleep(2000);
    const gaps = times.slice(1).map((time, index) => time - (times[index] ?? NaN));
    return [
      { name: 'start to the first request', value: (times[0] ?? NaN) - startedAt, unit: 'ms' },
      { name: 'one bead to the next', value: median(gaps), unit: 'ms' },
      { name: 'idle memory', value: memoryMb(child.pid ?? 0), unit: 'MB' },
    ];
  });
}

interface Backlog {
  size: number;
  workers: number;
  /** Called when the model first hears of the `count`-th bead. */
  onBead: (project: Project, pid: number, count: number) => unknown;
}

async function drain<T>({ size, workers, onBead }: Backlog, watch: (project: Project, running: Running) => Promise<T>) {
  const project = new Project();
  let count = 0;
  const model = await startScriptedModel((request) => {
    model.requests.length = 0;
    if (request.turn === 0) onBead(project, running.child.pid ?? 0, ++count);
    return oneReply(request);
  });
  project.useModel(model);
  const description = 'Say what the code should do, and how to tell that it does. '.repeat(5);
  project.setBeads(Array.from({ length: size }, (_, index) => ({ id: `s-${index}`, description })));
  project.configure({ workers, verify: { commands: ['true'] }, sandbox: { enabled: SANDBOX } });
  // The first run of a new version bundles it.
  await project.run(['version']);
  const running = project.start(['start', '--until-empty']);
  try {
    return await watch(project, running);
  } finally {
    await project.remove();
    await model.close();
  }
}

function oneReply(request: ModelRequest) {
  const id = beadOf(request);
  const replies = [write(`${Number(id.slice(2)) % FILES}.txt`, id), close()];
  return play(request, { calls: replies.flatMap(({ calls = [] }) => calls) });
}

/** Files come and go meanwhile, which is no error here. */
function find(...args: string[]) {
  const script = 'find "$@" 2>/dev/null || true';
  return execFileSync('sh', ['-c', script, 'sh', ...args], { encoding: 'utf8', maxBuffer: 2 ** 28 })
    .split('\n')
    .filter(Boolean);
}

function memoryMb(pid: number) {
  return Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

/** Of a process and the descendants that have ended. The kernel counts in hundredths of a second. */
function cpuMs(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks) * 10, 0);
}
