// A drain that does what a test tells it, behind the real control server.
import { configSchema } from '../../src/config/schema.ts';
import type {
  BeadNode,
  DrainHandle,
  DrainStatus,
  InboxItem,
  ShownDiff,
  TranscriptPart,
} from '../../src/drain/handle.ts';
import { UsageError } from '../../src/support/errors.ts';

export function node(id: string, fields: Partial<BeadNode> = {}): BeadNode {
  const plain = { type: 'task', status: 'open', priority: 2, blockers: [], attempts: 0, cost_usd: 0 };
  return { id, title: `Task ${id}`, ...plain, ...fields };
}

export class FakeDrain implements DrainHandle {
  current: DrainStatus = {
    state: 'idle',
    branch: 'main',
    workers: 1,
    active: [],
    counts: { landed: 0, ready: 0, waiting: 0, backing_off: 0, abandoned: 0 },
    cost_usd: 0,
    budget_usd: 0,
  };
  nodes: BeadNode[] = [];
  details: object = {};
  readonly calls: string[] = [];

  status() {
    return this.current;
  }

  graph() {
    return this.nodes;
  }

  async report(id: string) {
    const found = this.nodes.find((each) => each.id === id);
    return found && { ...found, description: `About ${id}`, assignee: '', labels: [], ...this.details };
  }

  pause() {
    this.calls.push('pause');
    this.current.state = 'paused';
  }

  resume() {
    this.calls.push('resume');
    this.current.state = 'idle';
  }

  stop(force: boolean) {
    this.calls.push(force ? 'force' : 'stop');
    this.current.state = 'stopping';
  }

  async retry(id?: string) {
    this.calls.push(`retry ${id ?? 'all'}`);
    const stuck = this.nodes
      .filter(({ mark }) => mark === 'abandoned' || mark === 'backing_off')
      .map((each) => each.id);
    if (id !== undefined && !stuck.includes(id)) throw new UsageError(`${id} is not abandoned or backing off.`);
    return id === undefined ? stuck : [id];
  }

  items: InboxItem[] = [];
  shownDiff: Omit<ShownDiff, 'id'> = { state: 'none', patch: '' };
  lines: TranscriptPart['lines'] = [];

  inbox = async () => this.items;
  tell = (id: string, text: string) => this.#act(id, `tell ${id} ${text}`);
  approve = (id: string, head?: string) => this.#act(id, `approve ${id} ${head}`);
  undo = (id: string) => this.#act(id, `undo ${id}`);

  readonly beads: DrainHandle['beads'] = {
    diff: async (id) => ({ id, ...this.shownDiff }),
    transcript: (_id, from) => ({ lines: this.lines.slice(from), total: this.lines.length }),
    stop: (id) => this.#act(id, `stop ${id}`),
    prioritise: (id, priority) => this.#act(id, `prioritise ${id} ${priority}`),
    add: ({ title }) => this.#act('new-1', `add ${title}`),
  };

  async #act(id: string, call: string) {
    this.calls.push(call);
    return { id, done: true, message: `Did ${call}` };
  }

  book = (usd: number) => {
    this.current.cost_usd += usd;
    return this.current.budget_usd === 0 || this.current.cost_usd < this.current.budget_usd;
  };
}

/** The default config, with changes to the UI's sections. */
export function settings({ observer = {}, graph = {} } = {}) {
  return configSchema.parse({ observer, graph });
}
