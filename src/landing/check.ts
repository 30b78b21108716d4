import type { SessionJob, SessionJobOutcome } from '../jobs/job.ts';
import type { SessionEnd, SessionLink } from '../runners/session.ts';
import type { BeadDetail } from '../tracker/tracker.ts';

/** A bead's work: the diff between two commits of the repository `repo`. */
export interface ChangeToCheck {
  bead: BeadDetail;
  repo: string;
  base: string;
  commit: string;
}

/** Runs a session at the bead's cost. `judge` gets the `answer` requests. */
export type CheckSession = (job: Omit<SessionJob, 'id'>, judge: SessionLink['ask']) => Promise<SessionJobOutcome>;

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
  run(change: ChangeToCheck, runSession: CheckSession): Promise<CheckVerdict>;
}
