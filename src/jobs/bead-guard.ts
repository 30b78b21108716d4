import type { SessionLink } from '../runners/session.ts';
import type { Bead } from '../tracker/tracker.ts';
import type { SessionJob, SessionJobOutcome } from './job.ts';

export interface GuardedChange {
  bead: Bead;
  repo: string;
  /** The change is the diff between these two commits. */
  base: string;
  commit: string;
  /** Runs a session at the bead's cost. `check` gets the `answer` requests. */
  runSession(job: Omit<SessionJob, 'id'>, check: SessionLink['ask']): Promise<SessionJobOutcome>;
}

export type GuardVerdict =
  | { kind: 'passed' }
  /** `advice` goes back to the agent and nowhere else. */
  | { kind: 'rejected'; advice: string }
  /** The check gave no verdict. The drain reads why from the outcome. */
  | { kind: 'undecided'; outcome: SessionJobOutcome };

/**
 * An extra gate for some beads, whose subject is confidential: the audit's findings. For these the drain writes no
 * model text to the tracker, the event log or a commit message.
 */
export interface BeadGuard {
  guards(bead: Bead): boolean;
  /** Why a guarded bead cannot be worked on this machine. */
  waitReason(bead: Bead): string | undefined;
  /** Added to the agent's prompt. */
  brief(bead: Bead): string;
  /** Stores text that would otherwise be a comment on the bead. */
  keep(bead: Bead, text: string): void;
  check(change: GuardedChange): Promise<GuardVerdict>;
}
