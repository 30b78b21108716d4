// What runs sessions. Above this folder, agents are known by these interfaces alone.
import { messageOf } from '../support/errors.ts';
import type { Outage, SessionEnd, SessionLink, SessionOutcome, SessionSpec } from './session.ts';
import type { Site } from './site.ts';

/** One way to run sessions. Each passes the suite in test/runners/contract.ts. */
export interface Runner {
  /**
   * Plans a session. A workspace may still be being set up, so nothing in `site.cwd` is read yet. A session that is
   * never run needs no cleaning up.
   */
  open(spec: SessionSpec, site: Site): Promise<Session>;
  /** Whether an agent that was started ahead waits in this folder. */
  hasSpare?(cwd: string): boolean;
  /** Ends all that was started ahead. Called when no session runs. */
  close(): Promise<void>;
}

export interface Session {
  /** Called at most once. Failures are outcomes: it rejects only for trouble with this machine. */
  run(link: SessionLink): Promise<SessionRun>;
  /** Starts an agent for the next session in this folder, which is likely to be like this one. Resolves when it is up. */
  startSpare?(): Promise<void>;
}

export interface SessionRun {
  outcome: SessionOutcome;
  /** Resolves when the last process that the session started is gone. */
  gone: Promise<unknown>;
}

/** A session that cannot start until a person has acted. */
export function blockedSession(outage: Outage): Session {
  return { run: async () => ({ outcome: emptyOutcome({ kind: 'outage', outage }), gone: Promise.resolve() }) };
}

/** The outcome of a session that never started. */
export function emptyOutcome(end: SessionEnd): SessionOutcome {
  return { end, costUsd: 0, turns: 0, denials: [] };
}

/** The end of a session whose spending or answer could not be handed over. */
export function lostCoordinator(error: unknown): SessionEnd {
  return {
    kind: 'outage',
    outage: { cause: 'machine', message: `A session's progress could not be recorded: ${messageOf(error)}` },
  };
}
