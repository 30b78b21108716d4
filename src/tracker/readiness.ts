import { forEachGroup } from './graph.ts';
import { type Backlog, type Bead, isFinished, PARENT_EDGE, type Readiness } from './tracker.ts';

type Graph = Pick<Backlog, 'beads' | 'children'>;

/** Why a bead waits, and with it everything below it. */
interface Hold {
  bead: Bead;
  reason: string;
}

const NOT_WORK = new Set(['epic', 'gate', 'molecule', 'message', 'agent', 'role', 'rig', 'merge-request']);
const NAMED_IN_REASON = 5;

/** Sorts the unfinished work into ready and waiting. With `listed`, br's or bd's ready ids decide, and we explain. */
export function findReadiness(graph: Graph, now: number, listed?: ReadonlySet<string>): Readiness {
  const readiness: Readiness = { ready: [], waiting: [] };
  const unfinished: Bead[] = [];
  for (const bead of graph.beads.values()) if (!isFinished(bead)) unfinished.push(bead);
  const holds = findHolds(graph, unfinished, now);
  for (const bead of unfinished) {
    const { id, deferUntil = 0 } = bead;
    if (deferUntil > now) readiness.changesAt = Math.min(deferUntil, readiness.changesAt ?? Infinity);
    if (listed?.has(id) && bead.type !== 'epic' && bead.status !== 'in_progress') readiness.ready.push(bead);
    else if (isWork(bead)) {
      const reason = reasonToWait(bead, holds.get(bead), now) ?? (listed && "not in the tracker's ready list");
      if (reason === undefined) readiness.ready.push(bead);
      else readiness.waiting.push({ id, reason });
    }
  }
  return readiness;
}

/** Whether an edge of this type can make a bead wait. */
export function isOrdering(type: string): boolean {
  return type === 'blocks' || type === PARENT_EDGE || type === 'conditional-blocks' || type === 'waits-for';
}

function isWork(bead: Bead): boolean {
  return !NOT_WORK.has(bead.type) && bead.reference !== true && bead.status !== 'pinned';
}

/** A pinned bead stays for good, so waiting for it would never end. */
function isPending(bead: Bead): boolean {
  return !isFinished(bead) && bead.status !== 'pinned';
}

function reasonToWait(bead: Bead, hold: Hold | undefined, now: number): string | undefined {
  if (bead.status === 'in_progress') return bead.assignee === '' ? 'in progress' : `in progress (${bead.assignee})`;
  if (bead.status !== 'open') return ownReason(bead, now) ?? `status is ${bead.status}`;
  if (hold === undefined) return ownReason(bead, now);
  return hold.bead === bead ? hold.reason : `its ancestor ${hold.bead.id} is ${hold.reason}`;
}

function ownReason({ status, deferUntil = 0 }: Bead, now: number): string | undefined {
  if (status === 'blocked') return 'marked as blocked';
  if (status === 'deferred') return 'deferred';
  return deferUntil > now ? `deferred until ${new Date(deferUntil).toISOString()}` : undefined;
}

/** Covers the beads that have edges and those that they reach. A bead without edges can only hold itself. */
function findHolds(graph: Graph, unfinished: Bead[], now: number): Map<Bead, Hold> {
  const holds = new Map<Bead, Hold>();
  const blockersOf = blockerFinder(graph);
  const parentsOf = (bead: Bead): Bead[] => {
    const parents: Bead[] = [];
    for (const { id, type } of bead.dependencies) {
      const parent = type === PARENT_EDGE ? graph.beads.get(id) : undefined;
      if (parent !== undefined) parents.push(parent);
    }
    return parents;
  };
  const holdOf = (bead: Bead): Hold | undefined => {
    const blockers = blockersOf(bead);
    if (blockers.length > 0) return { bead, reason: `blocked by ${nameSome(blockers)}` };
    const reason = isFinished(bead) ? undefined : ownReason(bead, now);
    if (reason !== undefined) return { bead, reason };
    const held = parentsOf(bead).find((parent) => holds.has(parent));
    return held && holds.get(held);
  };
  const linked = unfinished.filter((bead) => bead.dependencies.length > 0);
  const targetsOf = (bead: Bead): Bead[] => blockersOf(bead).concat(parentsOf(bead));
  forEachGroup(linked, targetsOf, (group, isCycle) => {
    const cycle = isCycle ? `in a dependency cycle (${nameSome(group)})` : undefined;
    for (const bead of group) {
      const hold = cycle === undefined ? holdOf(bead) : { bead, reason: cycle };
      if (hold !== undefined) holds.set(bead, hold);
    }
  });
  return holds;
}

/** `waits-for` waits for the children of its target, and is blocked by the first of them that is pending. */
function blockerFinder({ beads, children }: Graph): (bead: Bead) => Bead[] {
  const pendingChildren = new Map<string, Bead[]>();
  const pendingChild = (id: string, waiter: Bead): Bead | undefined => {
    if (!pendingChildren.has(id)) pendingChildren.set(id, children(id).filter(isPending));
    return pendingChildren.get(id)?.find((child) => child !== waiter);
  };
  return (bead) => {
    const blockers: Bead[] = [];
    if (isFinished(bead)) return blockers;
    for (const { id, type } of bead.dependencies) {
      if (type === PARENT_EDGE || !isOrdering(type)) continue;
      const blocker = type === 'waits-for' ? pendingChild(id, bead) : beads.get(id);
      if (blocker !== undefined && isPending(blocker)) blockers.push(blocker);
    }
    return blockers;
  };
}

function nameSome(beads: Bead[]): string {
  const ids = beads.slice(0, NAMED_IN_REASON).map(({ id }) => id);
  return ids.join(', ') + (beads.length > ids.length ? ` and ${beads.length - ids.length} more` : '');
}
