// The backlog and the drain's records, as the control API shows them.
import { tryGit } from '../git/git.ts';
import { type Backlog, type Bead, isFinished } from '../tracker/tracker.ts';
import { branchOf, type DrainContext } from './context.ts';
import type { BeadNode, BeadReport, DrainStatus } from './handle.ts';
import type { Queue } from './selection.ts';
import type { State } from './state.ts';

const BLOCKING_EDGES = ['blocks', 'conditional-blocks', 'waits-for'];

export interface Snapshot {
  backlog: Backlog;
  queue: Queue;
  state: State;
  running: ReadonlyMap<string, unknown>;
}

export function beadCounts({ backlog, queue, state, running }: Snapshot): DrainStatus['counts'] {
  const abandoned = [...state.records.keys()].filter((id) => isAbandoned(state, backlog.beads.get(id))).length;
  const idle = (id: string): boolean => !running.has(id);
  return {
    landed: state.run?.landed ?? 0,
    ready: queue.ready.filter(({ bead }) => idle(bead.id)).length,
    waiting: queue.waiting.filter(({ id }) => idle(id)).length - queue.backingOff.size - abandoned,
    backing_off: queue.backingOff.size,
    abandoned,
  };
}

export function epicProgress({ backlog, state }: Snapshot): DrainStatus['epic'] {
  const epic = backlog.beads.get(state.focus ?? '');
  if (epic?.type !== 'epic') return undefined;
  const family = new Set([epic]);
  for (const member of family) for (const child of backlog.children(member.id)) family.add(child);
  const work = [...family].filter(({ type, status }) => type !== 'epic' && status !== 'tombstone');
  return { id: epic.id, title: epic.title, closed: work.filter(isFinished).length, total: work.length };
}

export function beadNodes(snapshot: Snapshot): BeadNode[] {
  const { backlog, queue, state, running } = snapshot;
  const ready = new Set(queue.ready.map(({ bead }) => bead.id));
  const markOf = (bead: Bead): BeadNode['mark'] => {
    if (running.has(bead.id)) return 'running';
    if (queue.backingOff.has(bead.id)) return 'backing_off';
    if (isAbandoned(state, bead)) return 'abandoned';
    return ready.has(bead.id) ? 'ready' : undefined;
  };
  const blocks = ({ id, type }: Bead['dependencies'][number]): boolean => {
    const blocker = backlog.beads.get(id);
    return BLOCKING_EDGES.includes(type) && blocker !== undefined && !isFinished(blocker);
  };
  return [...backlog.beads.values()]
    .filter(({ status }) => status !== 'tombstone')
    .map((bead) => {
      const { id, title, type, status, priority, parent } = bead;
      const { attempts = 0, costUsd = 0 } = state.records.get(id) ?? state.landings.get(id) ?? {};
      const blockers = bead.dependencies.filter(blocks).map((edge) => edge.id);
      return { id, title, type, status, priority, parent, blockers, mark: markOf(bead), attempts, cost_usd: costUsd };
    });
}

export async function beadReport(
  { tracker, state, repo }: DrainContext,
  node: BeadNode,
): Promise<BeadReport | undefined> {
  const record = state.records.get(node.id);
  const landed = record === undefined ? state.landings.get(node.id)?.commit : undefined;
  const range = landed === undefined ? `refs/heads/${repo.branch}...refs/heads/${branchOf(node.id)}` : `${landed}^!`;
  const [bead, diff] = await Promise.all([
    tracker.show(node.id),
    tryGit(repo.root, ['diff', '--no-color', '--no-ext-diff', '--stat=80,50,40', range, '--']),
  ]);
  if (bead === undefined) return undefined;
  return {
    ...node,
    description: bead.description,
    assignee: bead.assignee,
    labels: bead.labels,
    retry_at:
      node.mark === 'backing_off' && record?.retryAt !== undefined ? new Date(record.retryAt).toISOString() : undefined,
    last_error: record?.lastError,
    diff_summary: diff.stdout.trimEnd() || undefined,
  };
}

function isAbandoned(state: State, bead: Bead | undefined): boolean {
  return bead?.status === 'blocked' && state.records.get(bead.id)?.abandoned === true;
}
