// Jobs, their messages and their outcomes are plain JSON, so that the same job runs here or on another machine.
import type { Outage, SessionLink, SessionOutcome, SessionSpec } from '../runners/session.ts';
import type { SandboxSettings } from '../sandbox/policy.ts';

/** A clone of `repo`, leased from the pool and set up at `commit`. */
export interface WorkspacePlace {
  kind: 'workspace';
  /** A repository on the machine that runs the job. */
  repo: string;
  commit: string;
  /** The landing branch, which the workspace shows at this commit. */
  base: { branch: string; commit: string };
  identity: { name: string; email: string };
  setup: { commands: string[]; timeoutMs: number };
  /** Ignored files to bring from the checkout. */
  copy: string[];
  sandbox: SandboxSettings;
}

/** A folder that is only read. It must not change while any job uses it. */
export interface SnapshotPlace {
  kind: 'snapshot';
  folder: string;
}

interface JobIdentity {
  /** The same for the same piece of work, also after a restart, and never used for other work. */
  id: string;
}

export interface SessionJob extends JobIdentity {
  kind: 'session';
  /** The work in a workspace is committed to `branch`, and is on that branch in `repo` before the job ends. */
  place: (WorkspacePlace & { branch: string }) | SnapshotPlace;
  session: SessionSpec;
}

/** Runs commands in order, up to the first that fails, on a tree that no agent has touched. */
export interface CommandJob extends JobIdentity {
  kind: 'command';
  place: WorkspacePlace;
  commands: string[];
  timeoutMs: number;
}

export type Job = SessionJob | CommandJob;

export interface SessionJobOutcome extends SessionOutcome {
  /** The tip of the place's `branch`. Absent for a snapshot, and when the workspace could not be prepared. */
  commit?: string;
  /** Files that the agent made or changed, that will not land, and that its work seems to need. */
  leftOut?: LeftOutFile[];
  /** The agent changed its files after it asked for the close, which therefore does not speak for them. */
  changedAfterClose?: boolean;
}

export interface LeftOutFile {
  path: string;
  /** Why it will not land, what the agent can do about that, and where a person finds it. */
  note: string;
}

export type CommandOutcome =
  /** If the commands changed what git tracks, `edited` is a child of the place's commit with those changes, in `repo`. */
  | { kind: 'passed'; edited?: string }
  /**
   * `stage` tells a failed set-up from a failed command. `output` is the end of what it printed, `cause` is one line of
   * it or a setting to change, and `outputFile` holds all of it.
   */
  | { kind: 'failed'; stage: 'setup' | 'command'; command: string; output: string; cause?: string; outputFile?: string }
  | { kind: 'cancelled' }
  | { kind: 'outage'; outage: Outage };

export interface RemoteWorker {
  name: string;
  concurrency: number;
  running: number;
}

/** Runs jobs as they are given: limits on concurrency and retries are the caller's. Failures are outcomes. */
export interface Executor {
  /** A job goes on when its coordinator dies, and is taken over by giving it again. */
  readonly jobsOutliveUs?: boolean;
  runSession(job: SessionJob, link: SessionLink): Promise<SessionJobOutcome>;
  runCommands(job: CommandJob, signal: AbortSignal): Promise<CommandOutcome>;
  /** Brings work that a crash or a failure left in a workspace onto its branch: all, or that of `branch`. May reject. */
  recover?(place: WorkspacePlace, branch?: string): Promise<void>;
  /** A hint that a job like this one may come, so that a workspace and an agent can be made ready. */
  prepare?(job: SessionJob): void;
  /** Says that a job's outcome is stored, so that the executor need not keep it any longer. */
  forget(jobId: string): void;
  /** The connected workers, or undefined when jobs run on this machine. */
  workers(): RemoteWorker[] | undefined;
  close(): Promise<void>;
}
