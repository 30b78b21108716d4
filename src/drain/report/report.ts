// What `atari report` says. This is also its JSON form, so a change that breaks a reader needs a new version.
import type { InboxItem } from '../handle.ts';

export interface DrainReport {
  version: 1;
  project: string;
  /** All times are RFC 3339 in UTC. */
  since: string;
  until: string;
  cost_usd: number;
  cost_guessed: boolean;
  /** Whatever its age. `next` has the commands that deal with it. */
  needs_you: (InboxItem & { next: string })[];
  landed: FinishedBead[];
  no_change: FinishedBead[];
  failed: FailedBead[];
  flaky_gates: FlakyGate[];
  filed: { id: string; title: string; by: string; status: string }[];
  /** Errors, and the reasons for which all work was held up. */
  problems: { message: string; count: number; at: string }[];
  runs: ReportedRun[];
  timeline: TimeSpan[];
  /** The running total. */
  cost_over_time: { at: string; cost_usd: number }[];
}

/** Over all of a bead's attempts, also those before `since`. */
export interface BeadEffort {
  attempts: number;
  working_ms: number;
  gates_ms: number;
  cost_usd: number;
  cost_guessed: boolean;
}

export interface ReportedBead extends BeadEffort {
  id: string;
  title: string;
  /** When it closed, or last failed. */
  at: string;
  /** Why each attempt that did not succeed ended. */
  failures: { at: string; reason: string }[];
}

export interface FinishedBead extends ReportedBead {
  summary: string;
  commit?: string;
  gated: boolean;
  undone: boolean;
  /** It fixes a security finding, or is no longer in the tracker to say, so its diff is left out. */
  confidential: boolean;
  files: ChangedFile[];
}

export interface FailedBead extends ReportedBead {
  /** In the tracker, now. */
  status: string;
}

export interface ChangedFile {
  path: string;
  added: number;
  removed: number;
  /** The first lines of its patch, after the header. */
  patch: string;
  lines_left_out: number;
}

export interface FlakyGate {
  command: string;
  count: number;
  bead_ids: string[];
  /** The end of its latest failure. */
  output: string;
}

export interface ReportedRun {
  start: string;
  end: string;
  branch: string;
  workers: number;
  /** `cut_off` ended without a word, as by a kill or a loss of power. */
  state: 'running' | 'on_hold' | 'stopped' | 'cut_off';
  reason?: string;
}

export interface TimeSpan {
  kind: 'working' | 'gates' | 'hold';
  start: string;
  end: string;
  bead_ids: string[];
  /** For gates, the workers that did the beads' work. */
  workers: number[];
  /** A session's purpose, `passed` or `failed`, or the reason for a hold. */
  note: string;
}
