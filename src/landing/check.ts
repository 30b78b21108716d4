import type { RunReader } from '../jobs/ask-reader.ts';
import type { SessionEnd } from '../runners/session.ts';
import type { BeadDetail } from '../tracker/tracker.ts';

/** A bead's work: the diff between two commits of the repository `repo`. */
export interface ChangeToCheck {
  bead: BeadDetail;
  repo: string;
  base: string;
  commit: string;
}

export type CheckVerdict =
  | { kind: 'passed' }
  /** `advice` goes back to the agent. */
  | { kind: 'rejected'; advice: string }
  /** A person has to look at the work before it lands. */
  | { kind: 'unsure'; reason: string }
  /** The session gave no verdict, and `end` says why. */
  | { kind: 'undecided'; end: SessionEnd };

/** A reader's judgement of finished work, before the gates. */
export interface Check {
  readonly name: 'recheck' | 'review';
  /** Costs nothing. */
  applies(change: ChangeToCheck): Promise<boolean>;
  /** Its sessions are at the bead's cost. */
  run(change: ChangeToCheck, runSession: RunReader): Promise<CheckVerdict>;
}
