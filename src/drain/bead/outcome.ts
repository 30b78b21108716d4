import type { LeftOutFile } from '../../jobs/job.ts';
import type { FoundTicket, Landed, LandingOutcome, TicketStatus } from '../../landing/lander.ts';
import type { SessionEnd } from '../../runners/session.ts';
import type { AgentDecision, BeadClaim } from './record.ts';

/** What can happen to a bead while an attempt is under way. */
export type AttemptOutcome =
  /** The user has deleted the bead's branch, and with it all that the agent spoke of. */
  | { kind: 'branch_deleted' }
  | { kind: 'branch_in_use'; reason: string }
  /** The next session is about to be dispatched, on this state of the branch and of the bead's text. */
  | { kind: 'prepared'; head?: string; base?: string; conflicts: string[]; heard?: string[]; agent?: string }
  | { kind: 'session_started'; sessionId: string }
  /** The running agent has been given what a person changed or added. */
  | { kind: 'told' }
  /** The model has replied to a request that held these parts of the bead's text. */
  | { kind: 'heard'; heard: string[] }
  | { kind: 'decided'; decision: AgentDecision }
  | {
      kind: 'session_ended';
      end: SessionEnd;
      /** The branch, if the session changed it. */
      head?: string;
      denials: string[];
      /** The files that still show conflicts, if the agent has heard of them all. */
      conflicts?: string[];
      leftOut?: LeftOutFile[];
      changedAfterClose?: boolean;
    }
  | { kind: 'inspected'; head?: string; base?: string; isEmpty: boolean; needsChecks: boolean }
  | { kind: 'checked'; heldBecause?: string }
  | { kind: 'approved'; head: string }
  /** A paid step did not run to its end, or could not start. */
  | { kind: 'cut_short'; end: SessionEnd }
  | LandingOutcome
  | TicketStatus;

/** All that can happen to a bead. */
export type BeadOutcome =
  | { kind: 'picked'; claim: BeadClaim }
  | { kind: 'claimed' }
  /** The tracker shows a claim of ours that the state does not know of. */
  | { kind: 'claim_found'; claim: BeadClaim; head?: string; found?: Landed | FoundTicket }
  /** The bead is unfinished only because git put an older tracker file in place. */
  | { kind: 'rolled_back'; claim: BeadClaim }
  | { kind: 'spent'; usd: number }
  | { kind: 'interrupted'; reason: string }
  /** A new run has started, so nothing that the last one was doing goes on. */
  | { kind: 'restarted' }
  | { kind: 'searched'; commit?: string }
  /** The tracker has been told. A closed bead's `at` and `identity` are as the tracker gave them then. */
  | { kind: 'settled'; at: number; identity?: string }
  | { kind: 'retried' }
  /** A person has stopped it, and its claim is handed back. */
  | { kind: 'stopped' }
  /** Its landed commit has been reverted. */
  | { kind: 'undone'; reason: string }
  | AttemptOutcome;
