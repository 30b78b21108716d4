import { UsageError } from '../support/errors.ts';

export interface Dependency {
  /** The bead that is depended on. */
  id: string;
  /** `blocks`, `parent-child`, `discovered-from` and so on: an open set. */
  type: string;
}

/** What selection needs of a bead. An unchanged bead is the same object in the next `read`, where that is cheap. */
export interface Bead {
  id: string;
  title: string;
  /** In lower case, like `type`. Both are open sets. */
  status: string;
  type: string;
  priority: number;
  /** Empty when nobody has it. */
  assignee: string;
  labels: string[];
  /** Milliseconds since the epoch. */
  createdAt: number;
  parent?: string;
  externalRef?: string;
  /** The edge to the parent is one of them. */
  dependencies: Dependency[];
  /** Milliseconds since the epoch, before which it is not ready. */
  deferUntil?: number;
  /** Pinned, ephemeral or a template: kept in the tracker, but not to be worked. */
  reference?: boolean;
}

export interface Comment {
  author: string;
  text: string;
  createdAt: number;
}

/** A bead with its texts. Missing ones are empty. */
export interface BeadDetail extends Bead {
  description: string;
  design: string;
  acceptanceCriteria: string;
  notes: string;
  closeReason: string;
  comments: Comment[];
  updatedAt?: number;
  closedAt?: number;
  /** When atari's claim was made, if the tracker knows that apart from `updatedAt`. */
  claimedAt?: number;
}

export interface Readiness {
  /** In no particular order. Epics and beads in progress are never ready. */
  ready: Bead[];
  /** Every other unfinished bead that is work, with a reason for a person, such as `blocked by a-1`. */
  waiting: { id: string; reason: string }[];
  /** When the next `defer_until` ends, so that the answer changes without a write. */
  changesAt?: number;
}

/** The tracker at one moment. */
export interface Backlog {
  /** Closed beads too. */
  beads: ReadonlyMap<string, Bead>;
  children(id: string): readonly Bead[];
  readiness(now: number): Readiness;
}

export interface NewBead {
  title: string;
  description?: string;
  design?: string;
  acceptanceCriteria?: string;
  notes?: string;
  type?: string;
  status?: string;
  priority?: number;
  assignee?: string;
  labels?: string[];
  parent?: string;
  externalRef?: string;
  dependencies?: Dependency[];
  deferUntil?: number;
}

export interface BeadChange {
  status?: string;
  /** Empty removes the assignee. */
  assignee?: string;
  /** Goes with the status `closed`. */
  closeReason?: string;
  /** Added in the same call. */
  comment?: string;
  title?: string;
  description?: string;
  design?: string;
  acceptanceCriteria?: string;
  notes?: string;
  type?: string;
  priority?: number;
  externalRef?: string;
  /** Empty removes the parent. */
  parent?: string;
  /** Null ends the deferral. */
  deferUntil?: number | null;
  addLabels?: string[];
  removeLabels?: string[];
  addDependencies?: Dependency[];
  /** Ids. Edges of every type to them go. */
  removeDependencies?: string[];
}

/** What a bead must still be for a change to apply, so that a person's edit is never written over. */
export interface Expectation {
  status: string;
  assignee?: string;
}

export interface WatchOptions {
  /** Delays are in milliseconds. */
  settings: { enabled: boolean; reconnect_delay: number; max_reconnect_delay: number };
  /** The tracker may have changed, by our own hand too. */
  onChange(this: void): void;
  onError(this: void, message: string, retryInMs: number): void;
}

/**
 * Calls run one at a time, in order. A write that resolves has been read back. A call rejects with a `UsageError` when
 * a person must mend something, such as a broken line or a missing program, and with another error otherwise.
 */
export interface Tracker {
  readonly backend: 'builtin' | 'br' | 'bd' | 'forge';
  /** Where the beads are, for a person to read. */
  readonly place: string;
  /** The `.beads` folder in use, after `BEADS_DIR` and any redirect, if the beads are kept in one. */
  readonly folder?: string;
  /** Gives the same object again while nothing has changed, where that is cheap to know. */
  read(): Promise<Backlog>;
  show(id: string): Promise<BeadDetail | undefined>;
  /** Gives the new id. */
  create(bead: NewBead): Promise<string>;
  /** False, with nothing written, when the bead is gone or is not as expected. Claims and closes are updates too. */
  update(id: string, change: BeadChange, expected?: Expectation): Promise<boolean>;
  /** Tells of changes sooner than the next poll would, where that costs nothing. */
  watch(options: WatchOptions): { close(): void };
}

export async function requireBead(tracker: Pick<Tracker, 'show'>, id: string): Promise<BeadDetail> {
  const bead = await tracker.show(id);
  if (bead === undefined) throw noSuchBead(id);
  return bead;
}

export function noSuchBead(id: string): UsageError {
  return new UsageError(`There is no bead ${id}. \`atari bead list --all\` shows the ids.`);
}

export function isFinished(bead: Bead): boolean {
  return bead.status === 'closed' || bead.status === 'tombstone';
}

export const PARENT_EDGE = 'parent-child';
export const DEFAULT_PRIORITY = 2;

export function meets(bead: Bead, expected: Expectation | undefined): boolean {
  if (expected === undefined) return true;
  return bead.status === expected.status && (expected.assignee === undefined || bead.assignee === expected.assignee);
}
