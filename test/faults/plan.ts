// Turns a seed into a night: a backlog, settings and faults. The plan is exact; the timing of processes is not.
import { createHash } from 'node:crypto';

export const FAULT_KINDS = [
  'kill',
  'kill-after-merge',
  'terminate',
  'kill-agent',
  'api-error',
  'cut-stream',
  'full-project',
  'full-home',
  'tracker-hang',
  'index-lock',
  'ref-lock',
  'user-edit',
  'user-commit',
  'user-stash',
  'user-switch',
] as const;
export type FaultKind = (typeof FAULT_KINDS)[number];

const AUDIT_KINDS: FaultKind[] = ['kill', 'terminate', 'kill-agent', 'api-error', 'cut-stream', 'full-home'];
const AUDIT_EVERY = 11;
/** The sample audit makes more requests than this. */
const AUDIT_REQUESTS = 16;

/** How a bead's agent behaves; see agent.ts. */
const HABITS = ['plain', 'commits', 'clashes', 'clashes', 'breaks', 'quits', 'forgets', 'idles'] as const;
export type Habit = (typeof HABITS)[number];

export type Point = 'request' | 'before-merge' | 'after-merge';

export interface Fault {
  kind: FaultKind;
  /** It strikes `delayMs` after the `count`-th time that the run passes this point. With no delay, the run is held. */
  at: Point;
  count: number;
  delayMs: number;
  /** Settles the fault's details, such as which error or which lock. */
  variant: number;
}

export interface Plan {
  seed: number;
  job: 'drain' | 'audit';
  beads: { id: string; habit: Habit; needs: string[]; parent?: string }[];
  workers: number;
  sandbox: boolean;
  /** Whether git tracks the tracker's file. */
  tracked: boolean;
  untilEmpty: boolean;
  maxFailures: number;
  faults: Fault[];
}

export const EPIC = 'n-epic';

export function planFor(seed: number): Plan {
  let draws = 0;
  const below = (limit: number) => createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE() % limit;
  const pick = <T>(items: readonly T[]) => items[below(items.length)] as T;

  const job = seed % AUDIT_EVERY === 0 ? 'audit' : 'drain';
  const beads = Array.from({ length: 2 + below(3) }, (_, index) => ({
    id: `n-${index + 1}`,
    // The first bead always has something to merge.
    habit: pick(index === 0 ? HABITS.slice(0, -1) : HABITS),
    needs: index > 0 && below(3) === 0 ? [`n-${1 + below(index)}`] : [],
    parent: below(2) === 0 ? EPIC : undefined,
  }));
  const first = job === 'audit' ? 'kill' : (FAULT_KINDS[seed % FAULT_KINDS.length] as FaultKind);
  const others = Array.from({ length: 1 + below(3) }, () => pick(job === 'audit' ? AUDIT_KINDS : FAULT_KINDS));
  const kinds = [first, ...others];
  // The stand-in for br cannot move its files to another file system.
  if (kinds.includes('tracker-hang')) {
    for (const [index, kind] of kinds.entries()) if (kind === 'full-project') kinds[index] = 'full-home';
  }
  const moment = (kind: FaultKind): Omit<Fault, 'kind' | 'variant'> => {
    if (job === 'audit') return { at: 'request', count: 1 + below(AUDIT_REQUESTS), delayMs: below(300) };
    if (kind === 'kill-after-merge') return { at: 'after-merge', count: 1, delayMs: 0 };
    if (kind === 'api-error' || kind === 'cut-stream')
      return { at: 'request', count: 1 + below(3 * beads.length), delayMs: 0 };
    const at = pick<Point>(['request', 'request', 'request', 'before-merge', 'after-merge']);
    return at === 'request' || kind === 'kill-agent'
      ? { at: 'request', count: 1 + below(3 * beads.length - 1), delayMs: pick([0, below(100), below(700)]) }
      : { at, count: pick([1, 1, 2]), delayMs: pick([0, below(80)]) };
  };
  return {
    seed,
    job,
    beads: job === 'audit' ? [] : beads,
    workers: 1 + below(4),
    sandbox: below(2) === 0,
    tracked: below(2) === 0,
    untilEmpty: below(3) > 0,
    maxFailures: pick([1, 5]),
    faults: kinds.map((kind) => ({ kind, ...moment(kind), variant: below(1_000_000) })),
  };
}

export function has({ faults }: Pick<Plan, 'faults'>, ...kinds: FaultKind[]) {
  return faults.some(({ kind }) => kinds.includes(kind));
}

/** Takes one detail after another out of a fault's variant. */
export function chooser({ variant }: Fault) {
  let rest = variant;
  return <T>(items: readonly T[]) => {
    const item = items[rest % items.length] as T;
    rest = Math.floor(rest / items.length);
    return item;
  };
}

export function describePlan({ job, beads, workers, sandbox, tracked, untilEmpty }: Plan) {
  if (job === 'audit') return `audit, ${workers} at once`;
  const switches = [sandbox && 'sandbox', tracked && 'tracked', untilEmpty && 'until-empty'].filter(Boolean);
  return [beads.map(({ habit }) => habit).join('+'), `workers ${workers}`, ...switches].join(', ');
}
