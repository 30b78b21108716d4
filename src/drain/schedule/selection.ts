// Which bead comes next. Pure functions of the backlog, the settings and the clock.
import type { Config } from '../../config/schema.ts';
import type { Hold } from '../../jobs/outage-hold.ts';
import type { ConfidentialBeads } from '../../tracker/confidential-beads.ts';
import { type Backlog, type Bead, isFinished } from '../../tracker/tracker.ts';
import { type BeadRecord, claimOf, retryTime } from '../bead/record.ts';
import type { AgentHolds } from './agent-holds.ts';
import type { RunScope } from './run-scope.ts';

type Filters = Omit<Config['workqueue'], 'poll_interval' | 'discovered'>;

export interface ReadyBead {
  bead: Bead;
  /** Its top-level item: the outermost ancestor, or itself. */
  top: Bead;
}

export interface Queue {
  /** In pick order. */
  ready: ReadyBead[];
  waiting: { id: string; reason: string }[];
  /** Beads that would be ready but for their backoff. */
  backingOff: Set<string>;
  /** Beads that would be ready but for their agent. */
  held: Map<string, Hold>;
  nextRetryAt?: number;
  /** When the queue changes with no change to its inputs. */
  changesAt: number;
}

export interface QueueInputs {
  backlog: Backlog;
  settings: Filters;
  records: ReadonlyMap<string, BeadRecord>;
  /** The top-level item that is being worked through. */
  focus?: string;
  now: number;
  /** The work of an epic reaches other beads only when the epic's pull request is merged. */
  mergesByEpic?: boolean;
  scope?: Pick<RunScope, 'named' | 'overLimit'>;
  agents?: Pick<AgentHolds, 'agentFor'>;
  confidential?: Pick<ConfidentialBeads, 'includes' | 'waitReason'>;
}

const PARKED = {
  abandoned: 'abandoned; `atari retry ID` reopens it',
  question: 'its agent has a question; `atari inbox` shows it',
  undone: 'undone; `atari tell ID TEXT` reopens it',
  stopped: 'stopped by a person; `atari retry ID` goes on with it',
};

export function planQueue(inputs: QueueInputs): Queue {
  const { backlog, settings, records, focus, now, mergesByEpic, scope, confidential, agents } = inputs;
  const readiness = backlog.readiness(now);
  const queue: Queue = {
    ready: [],
    waiting: [],
    backingOff: new Set(),
    held: new Map(),
    changesAt: readiness.changesAt ?? Infinity,
  };
  const topOf = inherited<Bead>(backlog, (bead, above) => above ?? bead);
  const filterOf = scope?.named.length ? onlyNamed(backlog, scope.named) : filterFor(backlog, settings);
  for (const bead of readiness.ready) {
    const record = records.get(bead.id);
    const retryAt = retryTime(record);
    let reason =
      filterOf(bead) ??
      scope?.overLimit(bead.id) ??
      (mergesByEpic ? unmergedBlocker(backlog, bead) : undefined) ??
      (confidential?.includes(bead) ? confidential.waitReason(bead) : undefined) ??
      (record && claimOf(record) && 'being claimed or handed back');
    if (reason === undefined && retryAt > now) {
      reason = `backing off until ${new Date(retryAt).toISOString()}`;
      queue.backingOff.add(bead.id);
      queue.nextRetryAt = Math.min(queue.nextRetryAt ?? Infinity, retryAt);
      queue.changesAt = Math.min(queue.changesAt, retryAt);
    }
    const choice = reason === undefined ? agents?.agentFor(bead, record, now) : undefined;
    if (choice !== undefined && 'message' in choice) {
      reason = choice.message;
      queue.held.set(bead.id, choice);
      queue.changesAt = Math.min(queue.changesAt, choice.until ?? Infinity);
    }
    if (reason === undefined) queue.ready.push({ bead, top: topOf(bead) });
    else queue.waiting.push({ id: bead.id, reason });
  }
  for (const { id, reason } of readiness.waiting) {
    const record = records.get(id);
    const why = parkedFor(record, backlog.beads.get(id));
    const ours =
      record?.stage.kind === 'waiting' ? record.stage.ticket.reason : why && PARKED[why].replace('ID', () => id);
    queue.waiting.push({ id, reason: ours ?? reason });
  }
  queue.ready.sort(pickOrder(settings, focus));
  return queue;
}

/** Why a bead waits for a person, unless one has dealt with it in the tracker since. */
export function parkedFor(record: BeadRecord | undefined, bead: Bead | undefined): keyof typeof PARKED | undefined {
  return record?.stage.kind === 'parked' && bead?.status === 'blocked' ? record.stage.why : undefined;
}

/** Negative when `a` is to be worked first. */
export function pickOrder(settings: Filters, focus: string | undefined): (a: ReadyBead, b: ReadyBead) => number {
  if (settings.selection_mode === 'global') return (a, b) => byRank(a.bead, b.bead);
  return (a, b) => {
    if (a.top.id === b.top.id) return byRank(a.bead, b.bead);
    const byFocus = Number(b.top.id === focus) - Number(a.top.id === focus);
    return (settings.eager_switch && a.top.priority - b.top.priority) || byFocus || byRank(a.top, b.top);
  };
}

/** Whether `a` has a strictly higher priority than `b`, at the level where the selection mode compares them. */
export function isMoreUrgent(a: ReadyBead, b: ReadyBead, { selection_mode }: Filters): boolean {
  const level = selection_mode === 'global' || a.top.id === b.top.id ? 'bead' : 'top';
  return a[level].priority < b[level].priority;
}

/** Gives the function that says why a bead is outside the configured scope. Labels match in any letter case. */
export function filterFor(backlog: Backlog, settings: Filters): (bead: Bead) => string | undefined {
  const { label, epic, unassigned_only, exclude_labels } = settings;
  const isInEpic = inherited<boolean>(backlog, (bead, above) => above === true || bead.id === epic);
  const has = (bead: Bead, wanted: string): boolean =>
    bead.labels.some((own) => own.toLowerCase() === wanted.toLowerCase());
  return (bead) => {
    if (epic !== '' && !isInEpic(bead)) return `not under the epic ${epic}`;
    if (label !== '' && !has(bead, label)) return `lacks the label ${label}`;
    if (unassigned_only && bead.assignee !== '') return `assigned to ${bead.assignee}`;
    const excluded = exclude_labels.find((each) => has(bead, each));
    return excluded && `has the excluded label ${excluded}`;
  };
}

/** The outermost unfinished epic that a bead is in, or is. */
export function openEpicOf(backlog: Backlog, id: string): Bead | undefined {
  return lineOf(backlog, id).findLast((bead) => bead.type === 'epic' && !isFinished(bead));
}

/** A bead and its ancestors. */
function lineOf({ beads }: Backlog, id: string): Bead[] {
  const line = new Set<Bead>();
  for (let bead = beads.get(id); bead && !line.has(bead); bead = beads.get(bead.parent ?? '')) line.add(bead);
  return [...line];
}

function unmergedBlocker(backlog: Backlog, { id }: Bead): string | undefined {
  const own = openEpicOf(backlog, id);
  for (const edge of lineOf(backlog, id).flatMap(({ dependencies }) => dependencies)) {
    const epic = edge.type === 'blocks' ? openEpicOf(backlog, edge.id) : undefined;
    if (epic !== undefined && epic !== own) return `blocked by ${edge.id}, until its epic ${epic.id} is merged`;
  }
  return undefined;
}

/** Beads that the user names are worked whatever the filters say. */
function onlyNamed(backlog: Backlog, named: string[]): (bead: Bead) => string | undefined {
  const isNamed = inherited<boolean>(backlog, (bead, above) => above === true || named.includes(bead.id));
  return (bead) => (isNamed(bead) ? undefined : 'not named');
}

function byRank(a: Bead, b: Bead): number {
  return a.priority - b.priority || a.createdAt - b.createdAt || (a.id < b.id ? -1 : Number(a.id > b.id));
}

/** A value that each bead derives from its parent's. Each ancestor is visited once, and a cycle of parents ends. */
function inherited<T>(backlog: Backlog, derive: (bead: Bead, above: T | undefined) => T): (bead: Bead) => T {
  const known = new Map<Bead, T | undefined>();
  const parentOf = ({ parent }: Bead): Bead | undefined =>
    parent === undefined ? undefined : backlog.beads.get(parent);
  return (bead) => {
    const unknown: Bead[] = [];
    let ancestor = parentOf(bead);
    for (; ancestor !== undefined && !known.has(ancestor); ancestor = parentOf(ancestor)) {
      known.set(ancestor, undefined);
      unknown.push(ancestor);
    }
    let above = ancestor && known.get(ancestor);
    for (const each of unknown.reverse()) known.set(each, (above = derive(each, above)));
    return derive(bead, above);
  };
}
