// What a running drain shows and accepts. The views are plain JSON, and the control API serves them as they are.
import type { DrainState } from '../events/event.ts';
import type { TranscriptLine } from '../events/transcript.ts';
import type { RemoteWorker } from '../jobs/job.ts';
import type { NewBead } from '../tracker/tracker.ts';
import type { BeadDiff } from './history/bead-diff.ts';

export type Phase = 'preparing' | 'working' | 'follow_up' | 'repairing' | 'verifying' | 'rechecking' | 'blocked';

/** A bead that is being worked or landed. */
export interface ActiveBead {
  id: string;
  title: string;
  /** From 1. Absent while the bead is in the merge queue and its worker has moved on. */
  worker?: number;
  phase: Phase;
  /** `claude` or `codex`. */
  agent?: string;
  attempt: number;
  turn: number;
  /** The tool that is running, or in phase `blocked` what is in the way. */
  activity?: string;
  started_at: string;
  cost_usd: number;
}

export interface DrainStatus {
  state: DrainState;
  /** What it is waiting or paused for, and what to do. */
  reason?: string;
  /** When it goes on by itself: the end of an outage, or the next retry of an idle drain. */
  until?: string;
  pid?: number;
  started_at?: string;
  branch?: string;
  workers: number;
  /** The top-level item in focus, if it is an epic. */
  epic?: { id: string; title: string; closed: number; total: number };
  active: ActiveBead[];
  /** `landed` counts this run. The others count what is there now. */
  counts: { landed: number; ready: number; waiting: number; backing_off: number; abandoned: number };
  cost_usd: number;
  /** Some of the cost rests on a guessed price or on estimated tokens. */
  cost_guessed?: boolean;
  /** 0 is no limit. */
  budget_usd: number;
  /** Present when jobs run on other machines. */
  remote_workers?: RemoteWorker[];
}

export interface BeadNode {
  id: string;
  title: string;
  type: string;
  status: string;
  priority: number;
  parent?: string;
  /** Unfinished beads that it waits for. */
  blockers: string[];
  mark?: 'running' | 'ready' | 'backing_off' | 'abandoned' | 'question' | 'approval' | 'stopped';
  attempts: number;
  cost_usd: number;
}

export interface BeadReport extends BeadNode {
  description: string;
  assignee: string;
  labels: string[];
  retry_at?: string;
  last_error?: string;
  /** `git diff --stat` of its landed commit, or else of its kept branch. */
  diff_summary?: string;
}

/** Something that waits for a person. */
export interface InboxItem {
  id: string;
  kind: 'question' | 'approval' | 'abandoned';
  text: string;
  title: string;
  /** For an approval: the commit that is to be approved. */
  head?: string;
}

/** `message` is for a person. Unless it is `done`, it says what stood in the way. */
export interface ActionResult {
  id: string;
  done: boolean;
  message: string;
}

/** With its secrets masked. The fix for an audit finding is `hidden`, and has no patch and no head. */
export type ShownDiff = BeadDiff & { hidden?: boolean };

export interface TranscriptPart {
  lines: TranscriptLine[];
  /** How many the whole has. */
  total: number;
}

export type AddedBead = Pick<NewBead, 'title' | 'description' | 'priority' | 'parent'>;

/** Looks at one bead, or changes it in the person's name. */
export interface BeadActions {
  diff(id: string): Promise<ShownDiff>;
  /** Leaves out the first `from` lines. */
  transcript(id: string, from: number): TranscriptPart;
  /** Resolves when the bead is parked. Its work is kept. */
  stop(id: string): Promise<ActionResult>;
  prioritise(id: string, priority: number): Promise<ActionResult>;
  add(bead: AddedBead): Promise<ActionResult>;
}

/** A wrong id is a `UsageError` everywhere. */
export interface DrainHandle {
  readonly beads: BeadActions;
  status(): DrainStatus;
  /** The same array for as long as nothing in it has changed. */
  graph(): readonly BeadNode[];
  report(id: string): Promise<BeadReport | undefined>;
  /** Running attempts finish; no new one starts. */
  pause(): void;
  /** Ends a pause or a wait. */
  resume(): void;
  /** Running attempts get `shutdown.graceful_timeout`, or with `force` no time. Their work is kept. */
  stop(force: boolean): void;
  /** Reopens one abandoned or backing-off bead, or all, and gives their ids. */
  retry(id?: string): Promise<string[]>;
  inbox(): Promise<InboxItem[]>;
  /** Answers a question, steers a running agent, or sends waiting work back. */
  tell(id: string, text: string): Promise<ActionResult>;
  /** Resolves when the work has landed, or cannot. `shown` is the commit that the person has seen. */
  approve(id: string, shown?: string): Promise<ActionResult>;
  undo(id: string): Promise<ActionResult>;
  /** Books the cost of something beside the work, such as the observer, against the run's budget. */
  book(usd: number, guessed?: boolean): boolean;
}
