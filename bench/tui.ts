// The real UI in tmux at 200x50, on the real control server, while a stand-in for the drain emits 1,000 events a second.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { startControlServer } from '../src/control/server.ts';
import { EventBus } from '../src/events/bus.ts';
import { FakeDrain, node, settings } from '../test/control/fake-drain.ts';
import { Project } from '../test/support/project.ts';
import { stageSampleRun } from '../test/tui/sample-run.ts';
import { hasTmux, Terminal } from '../test/tui/terminal.ts';
import { type Measure, median } from './measure.ts';

const BEADS = 10_000;
const LINES = 50_000;
const KEY_TARGET = { name: 'the limit', value: 50 };

/** Keys that undo each other, each with a text that is on the screen only once it has had its effect. */
const KEYS: Record<string, [key: string, effect: string][]> = {
  'moving in the graph': [
    ['j', ` 2/${BEADS}`],
    ['k', ` 1/${BEADS}`],
  ],
  'collapsing all epics': [
    ['C', '▸'],
    ['C', '▾'],
  ],
  'opening and closing a pane': [
    ['?', 'Keys'],
    ['?', 'Beads'],
  ],
  'opening and closing the inbox': [
    ['I', 'Which one?'],
    ['B', 'Beads'],
  ],
  'from end to end of a long diff': [
    ['G', 'the last line'],
    ['g', 'the first line'],
  ],
  'from end to end of a long transcript': [
    ['g', 'the first line'],
    ['G', 'the last line'],
  ],
};

/** The key that opens the pane for those steps, and a text that shows it loaded. */
const OPENERS: Record<string, [key: string, effect: string]> = {
  'from end to end of a long diff': ['D', 'the first line'],
  'from end to end of a long transcript': ['L', 'the last line'],
};

export default async function (): Promise<Measure[]> {
  if (!hasTmux) throw new Error('This benchmark needs tmux.');
  const project = new Project();
  const [drain, bus] = [new FakeDrain(), new EventBus()];
  const config = settings({ graph: { refresh_on_event: true } });
  const socketPath = project.path('.atari/atari.sock');
  const server = await startControlServer({ socketPath, drain, bus, config, root: project.root });
  stageSampleRun(drain, bus);
  drain.nodes = Array.from({ length: BEADS }, (_, index) =>
    index % 50 === 0
      ? node(`big-${index}`, { type: 'epic' })
      : node(`big-${index}`, { parent: `big-${index - (index % 50)}`, blockers: [`big-${index - 1}`] }),
  );
  drain.items = drain.nodes.slice(0, 500).map(({ id, title }) => ({ id, title, kind: 'question', text: 'Which one?' }));
  const texts = [
    'the first line',
    ...Array.from({ length: LINES }, (_, index) => `line ${index} of 日本語`),
    'the last line',
  ];
  drain.shownDiff = { state: 'waiting', head: 'c0ffee1', patch: texts.map((text) => `+${text}`).join('\n') };
  drain.lines = texts.map((text) => ({ kind: 'said', text }));
  const load = startLoad(drain, bus);
  const alone = await load.costOver(3000);
  const terminal = new Terminal(project, ['attach'], { size: [200, 50] });
  try {
    await terminal.shows(`1/${BEADS}`);
    const pid = terminal.pidOf('attach');
    terminal.press('Tab');
    const keys = await timeKeys(terminal);
    terminal.press('Escape', 'Escape');
    const early = await residentMb(pid);
    const watched = await load.costOver(20_000);
    const late = await residentMb(pid);
    process.kill(pid, 'SIGSTOP');
    const frozen = await load.costOver(12_000).finally(() => process.kill(pid, 'SIGCONT'));
    const baseline = { name: 'without a UI', value: alone };
    return [
      ...keys,
      {
        name: 'UI memory, 25,000 events later',
        value: late,
        unit: 'MB',
        baseline: { name: 'before', value: early },
        atMost: 1.15,
      },
      { name: 'emitting an event to a UI', value: watched, unit: 'µs', baseline },
      {
        name: 'emitting an event to a frozen UI',
        value: frozen,
        unit: 'µs',
        baseline: { name: 'to a live one', value: watched },
        atMost: 1.5,
      },
    ];
  } finally {
    load.stop();
    terminal.close();
    await server.close();
    await project.remove();
  }
}

/** Every tenth event changes the graph, which a UI with `refresh_on_event` then fetches anew. */
function startLoad(drain: FakeDrain, bus: EventBus) {
  const start = performance.now();
  let sent = 0;
  let costs: number[] = [];
  const timer = setInterval(() => {
    const [first, began] = [sent, performance.now()];
    for (; sent < began - start; sent++) {
      const bead_id = `big-${sent % 8}`;
      if (sent % 10 === 0) bus.emit({ type: 'bead.changed', bead_id, title: 'A bead', status: 'open' });
      else
        bus.emit({ type: 'claude.text', bead_id, text: `Step ${sent} ${'reads the file, 日本語 too. '.repeat(10)}` });
    }
    costs.push((1000 * (performance.now() - began)) / Math.max(sent - first, 1));
    drain.nodes = [...drain.nodes];
  }, 10);
  return {
    stop: () => clearInterval(timer),
    /** The microseconds for which an event holds up the drain. */
    costOver: async (ms: number) => {
      costs = [];
      await sleep(ms);
      return median(costs);
    },
  };
}

/** From sending a key to tmux until tmux has the bytes that show its effect. */
async function timeKeys(terminal: Terminal) {
  const tmux = terminal.control();
  let onOutput = (_text: string) => {};
  tmux.stdout.setEncoding('utf8').on('data', (text) => onOutput(text));
  const measures: Measure[] = [];
  for (const [name, steps] of Object.entries(KEYS)) {
    const opener = OPENERS[name];
    if (opener) {
      terminal.press(opener[0]);
      await terminal.shows(opener[1]);
    }
    const times: number[] = [];
    for (let round = 0; round < 30; round++) {
      for (const [key, effect] of steps) {
        await sleep(40 + ((round * 37) % 50));
        const start = performance.now();
        let output = '';
        tmux.stdin.write(`send-keys -l '${key}'\n`);
        await new Promise<void>((shown) => (onOutput = (text) => (output += text).includes(effect) && shown()));
        times.push(performance.now() - start);
      }
    }
    const slow = times.toSorted((a, b) => a - b)[Math.floor(times.length * 0.95)] ?? NaN;
    measures.push(
      { name: `${name}, median`, value: median(times), unit: 'ms', baseline: KEY_TARGET },
      { name: `${name}, 95th percentile`, value: slow, unit: 'ms', baseline: KEY_TARGET, atMost: 1 },
    );
  }
  tmux.stdin.end();
  return measures;
}

/** The median over five seconds, as the heap rises and falls between collections. */
async function residentMb(pid: number) {
  const samples: number[] = [];
  for (; samples.length < 10; await sleep(500)) {
    samples.push(Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' })) / 1024);
  }
  return median(samples);
}
