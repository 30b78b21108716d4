import { type Backlog, type Bead, isFinished } from './tracker.ts';

/** Every condition that is given must hold. */
export interface BeadFilter {
  /** Any of these. Without it or `all`, only unfinished beads are listed. */
  status?: string[];
  /** Closed beads too. */
  all?: boolean;
  type?: string[];
  priority?: number[];
  /** All of these. */
  labels?: string[];
  anyLabel?: string[];
  /** Empty means unassigned. */
  assignee?: string;
  parent?: string;
  /** Part of the id or the title, in any letter case. */
  text?: string;
  readiness?: 'ready' | 'waiting';
  /** 0 is no limit. */
  limit?: number;
}

/** The beads that match, the most urgent first and then the oldest. */
export function listBeads(backlog: Backlog, filter: BeadFilter, now = Date.now()): Bead[] {
  const { status, all, type, priority, labels, anyLabel, assignee, parent, readiness, limit } = filter;
  const text = filter.text?.toLowerCase();
  const ids = readiness && new Set(backlog.readiness(now)[readiness].map(({ id }) => id));
  const matches = (bead: Bead): boolean =>
    (status?.includes(bead.status) ?? (all ? bead.status !== 'tombstone' : !isFinished(bead))) &&
    (ids?.has(bead.id) ?? true) &&
    (type?.includes(bead.type) ?? true) &&
    (priority?.includes(bead.priority) ?? true) &&
    (labels?.every((label) => bead.labels.includes(label)) ?? true) &&
    (anyLabel?.some((label) => bead.labels.includes(label)) ?? true) &&
    (assignee === undefined || bead.assignee === assignee) &&
    (text === undefined || `${bead.id}\n${bead.title}`.toLowerCase().includes(text));
  const found = (parent === undefined ? [...backlog.beads.values()] : backlog.children(parent)).filter(matches);
  return found.sort((a, b) => a.priority - b.priority || a.createdAt - b.createdAt).slice(0, limit || undefined);
}
