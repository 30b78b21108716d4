// How finished work gets onto the landing branch. The drain knows landing by this interface alone.
import type { Work } from '../git/merge.ts';
import type { Repository } from '../git/repository.ts';
import type { Outage } from '../runners/session.ts';

/** A bead's finished work. Its texts are fit to be published. */
export interface Change {
  id: string;
  title: string;
  /** The bead's type, such as `bug`. */
  type: string;
  /** The first line that the agent proposes for the commit message. */
  subject?: string;
  summary: string;
  /** It fixes a security finding. */
  confidential: boolean;
  work: Work;
  /** Is asked right before it lands. False if the bead has changed since the work was done. */
  isCurrent(this: void): Promise<boolean>;
  /** Either has a person look at it first, whatever the landing mode. */
  needsApproval?: boolean;
  heldBecause?: string;
  /** The commit of its work that a person has approved. */
  approved?: string;
  /** It takes back the bead's landed commit. */
  reverts?: boolean;
  /** The epic whose pull request carries it, which may be the bead itself. */
  epic?: WorkEpic;
  progress?: BeadProgress;
}

export interface WorkEpic {
  id: string;
  title: string;
  status: string;
  /** All its beads are closed. */
  done: boolean;
}

/** What a run without state must know to keep a bead within its limits. */
export interface BeadProgress {
  costUsd: number;
  repairs: number;
  /** Digests of the parts of the bead's text that the agent has been given. */
  heard?: string[];
}

export type WaitingBead = Pick<Change, 'epic' | 'isCurrent'>;

/** What a pending landing waits for. It is plain JSON, and is kept in the drain's state. */
export interface Ticket {
  /** Completes "It has not landed, because". */
  reason: string;
  /** `this_run` is given up when the drain stops, and its bead is handed back. `any_run` keeps its claim. */
  waitsIn: 'this_run' | 'any_run';
  /** Any other bead would meet the same obstacle, so none is to be started. */
  holdsUpAll: boolean;
  /** Present when a person is to approve the work at `head`. */
  approval?: { head: string; heldBecause?: string };
  /** For the lander that wrote it. */
  data: unknown;
}

/** `commit` is absent when there was nothing to land. */
export interface Landed {
  kind: 'landed';
  commit?: string;
}

/** The work itself is at fault, and goes back to its agent. */
export interface NeedsRepair {
  kind: 'needs_repair';
  /** For the agent. Empty for a conflict, of which it hears when its branch is brought up to date. */
  advice: string;
  /** For the bead, when no repair is left. */
  reason: string;
  /** If the repairs do not help, neither will another attempt. */
  needsPerson?: boolean;
}

export interface Pending {
  kind: 'pending';
  ticket: Ticket;
}

/** Nothing is known about the work. */
export type NoVerdict = { kind: 'outage'; outage: Outage } | { kind: 'cancelled' };

/** `isCurrent` said no. */
export interface Outdated {
  kind: 'outdated';
}

export type LandingOutcome = Landed | NeedsRepair | Pending | Outdated | NoVerdict;

export type TicketStatus =
  | Landed
  | NeedsRepair
  | Pending
  | Outdated
  /** What it waited for is over, and the work is to be submitted again. */
  | { kind: 'cleared' }
  /** A person has turned the work down. */
  | { kind: 'declined'; reason: string };

/** What had ended by the commit `since`, or by the time `after`, is of an earlier time that the bead was worked. */
export interface EarlierLanding extends Pick<Change, 'id' | 'epic'> {
  since?: string;
  after?: number;
}

export interface FoundTicket {
  kind: 'found';
  ticket: Ticket;
  progress: BeadProgress;
}

/** What a lander adds whose branches are on a forge. Each call may reject. */
export interface RemoteLanding {
  /** The branch from which the bead's work starts, as it was at the last fetch. */
  repoFor(bead: Pick<Change, 'id' | 'epic'>): Promise<Repository>;
  /** Brings that branch up to date. */
  refresh(bead: Pick<Change, 'id' | 'epic'>): Promise<void>;
  /** What any run, on any machine, has submitted for the bead. */
  find(query: EarlierLanding): Promise<Landed | FoundTicket | undefined>;
}

export interface Lander {
  readonly remote?: RemoteLanding;
  /** The commit from which new work starts. */
  tip(): Promise<string>;
  /**
   * Runs set-up and gates on the tip, unless they are known to pass there, and says why nothing could land. The first
   * line of the message gives the cause. `force` runs them whatever is known, and `skipGates` checks only that a
   * commit can be made.
   */
  checkTip(signal: AbortSignal, options?: { force?: boolean; skipGates?: boolean }): Promise<Outage | undefined>;
  /** Gets ready for the first change, while its session is still at work. May reject. */
  prepare(signal: AbortSignal): Promise<void>;
  /** Never rejects. Aborting withdraws the change, unless it is landing at that moment. */
  submit(change: Change, signal: AbortSignal): Promise<LandingOutcome>;
  /** Is cheap enough to call at every poll. */
  lookUp(ticket: Ticket, bead?: WaitingBead): Promise<TicketStatus>;
  /** Lines for the end of a run, such as which gates were flaky. */
  remarks(): string[];
  /** Resolves when the gate runs that were called off have ended too. */
  close(): Promise<void>;
}
