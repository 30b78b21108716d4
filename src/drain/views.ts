// What a viewer is shown. All of it is derived from the backlog and the beads' records.
import { tryGit } from '../git/git.ts';
import type { Repository } from '../git/repository.ts';
import { branchOf } from '../landing/bead-branch.ts';
import { type Backlog, type Bead, isFinished } from '../tracker/tracker.ts';
import { nextStep } from './bead/next-step.ts';
import { type BeadRecord, retryTime } from './bead/record.ts';
import type { ActiveBead, BeadNode, BeadReport, DrainStatus, Phase } from './handle.ts';
import type { Publisher, TrackerReader } from './publisher.ts';
import type { BacklogSync } from './schedule/backlog-sync.ts';
import type { BeadRun } from './schedule/bead-run.ts';
import { parkedFor } from './schedule/selection.ts';
import type { StateStore } from './state/store.ts';

const BLOCKING_EDGES = ['blocks', 'conditional-blocks', 'waits-for'];
const SESSION_PHASES = {
  work: 'working',
  continue: 'working',
  follow_up: 'follow_up',
  repair: 'repairing',
  recheck: 'rechecking',
  review: 'rechecking',
} as const;

export interface ViewsParts {
  sync: Pick<BacklogSync, 'backlog' | 'queue'>;
  store: StateStore;
  runs: ReadonlyMap<string, BeadRun>;
  tracker: TrackerReader;
  publisher: Publisher;
  repo: Repository;
}

export class DrainViews {
  readonly #parts: ViewsParts;
  #graph: { key: unknown[]; nodes: BeadNode[] } | undefined;

  constructor(parts: ViewsParts) {
    this.#parts = parts;
  }

  active(): ActiveBead[] {
    const { runs, store, sync, publisher } = this.#parts;
    return [...runs.values()].map((run) => {
      const record = store.record(run.id);
      const { stage } = record;
      return {
        id: run.id,
        title: publisher.mask(sync.backlog.beads.get(run.id)?.title ?? ''),
        worker: run.worker,
        phase: phaseOf(record, run),
        agent: record.attempt?.agent,
        attempt: record.attempts,
        turn: run.turn,
        activity: stage.kind === 'waiting' ? stage.ticket.reason : run.session?.activity,
        started_at: new Date(run.startedAt).toISOString(),
        cost_usd: record.costUsd,
      };
    });
  }

  counts(): DrainStatus['counts'] {
    const { sync, store, runs } = this.#parts;
    const { backlog, queue } = sync;
    const abandoned = [...store.records.keys()].filter((id) => this.#isAbandoned(backlog.beads.get(id))).length;
    return {
      landed: store.run?.landed ?? 0,
      ready: queue.ready.filter(({ bead }) => !runs.has(bead.id)).length,
      waiting: queue.waiting.filter(({ id }) => !runs.has(id)).length - queue.backingOff.size - abandoned,
      backing_off: queue.backingOff.size,
      abandoned,
    };
  }

  epic(): DrainStatus['epic'] {
    const { backlog } = this.#parts.sync;
    const epic = backlog.beads.get(this.#parts.store.focus ?? '');
    if (epic?.type !== 'epic') return undefined;
    const family = new Set([epic]);
    for (const member of family) for (const child of backlog.children(member.id)) family.add(child);
    const work = [...family].filter(({ type, status }) => type !== 'epic' && status !== 'tombstone');
    return { id: epic.id, title: epic.title, closed: work.filter(isFinished).length, total: work.length };
  }

  /** The same array for as long as nothing in it has changed. */
  graph(): readonly BeadNode[] {
    const { sync, store, runs } = this.#parts;
    const key = [sync.backlog, sync.queue, runs.size, store.run?.costUsd];
    if (!this.#graph?.key.every((part, index) => part === key[index])) this.#graph = { key, nodes: this.#nodes() };
    return this.#graph.nodes;
  }

  async report(id: string): Promise<BeadReport | undefined> {
    const { tracker, store, repo, publisher } = this.#parts;
    const node = this.graph().find((each) => each.id === id);
    if (node === undefined) return undefined;
    const record = store.record(id);
    const landed = record.stage.kind === 'closed' ? record.stage.commit : undefined;
    const range =
      landed === undefined
        ? `${record.base ?? `refs/heads/${repo.branch}`}...refs/heads/${branchOf(id)}`
        : `${landed}^!`;
    const [bead, diff] = await Promise.all([
      tracker.show(id),
      tryGit(repo.root, ['diff', '--no-color', '--no-ext-diff', '--stat=80,50,40', range, '--']),
    ]);
    if (bead === undefined) return undefined;
    return publisher.mask({
      ...node,
      description: bead.description,
      assignee: bead.assignee,
      labels: bead.labels,
      retry_at: node.mark === 'backing_off' ? new Date(retryTime(record)).toISOString() : undefined,
      last_error: record.lastError && publisher.quote(id, record.lastError),
      diff_summary: diff.stdout.trimEnd() || undefined,
    });
  }

  #nodes(): BeadNode[] {
    const { sync, store, runs } = this.#parts;
    const { backlog, queue } = sync;
    const ready = new Set(queue.ready.map(({ bead }) => bead.id));
    const markOf = (bead: Bead): BeadNode['mark'] => {
      if (runs.has(bead.id)) return 'running';
      if (queue.backingOff.has(bead.id)) return 'backing_off';
      const record = store.records.get(bead.id);
      const why = parkedFor(record, bead);
      if (why !== undefined && why !== 'undone') return why;
      if (record?.stage.kind === 'waiting' && record.stage.ticket.approval) return 'approval';
      return ready.has(bead.id) ? 'ready' : undefined;
    };
    return [...backlog.beads.values()]
      .filter(({ status }) => status !== 'tombstone')
      .map((bead) => {
        const { id, title, type, status, priority, parent } = bead;
        const { attempts = 0, costUsd: cost_usd = 0 } = store.records.get(id) ?? {};
        const blockers = blockersOf(bead, backlog);
        return { id, title, type, status, priority, parent, blockers, mark: markOf(bead), attempts, cost_usd };
      });
  }

  #isAbandoned(bead: Bead | undefined): boolean {
    return parkedFor(this.#parts.store.records.get(bead?.id ?? ''), bead) === 'abandoned';
  }
}

function phaseOf(record: BeadRecord, { session }: BeadRun): Phase {
  if (session !== undefined) return SESSION_PHASES[session.purpose];
  const step = nextStep(record);
  if (step === 'wait') return 'blocked';
  if (step === 'check') return 'rechecking';
  return step === 'claim' || step === 'session' || step === 'rest' ? 'preparing' : 'verifying';
}

function blockersOf({ dependencies }: Bead, { beads }: Backlog): string[] {
  const blocks = ({ id, type }: Bead['dependencies'][number]): boolean => {
    const blocker = beads.get(id);
    return BLOCKING_EDGES.includes(type) && blocker !== undefined && !isFinished(blocker);
  };
  return dependencies.filter(blocks).map(({ id }) => id);
}
