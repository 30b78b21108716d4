// What the coordinator and its workers say to each other, and where in Redis and on the git remote they put it.
import { createHash } from 'node:crypto';
import type { Outage, SessionEvent, SessionReply, SessionRequest } from '../runners/session.ts';
import type { FileRules } from '../git/file-rules.ts';
import type { NestedCommit } from '../git/submodules.ts';
import type { CommandOutcome, Job, SessionJobOutcome } from '../jobs/job.ts';
import { packageVersion } from '../support/package-files.ts';

/** The number is the format of all that is stored under it. */
export const PREFIX = 'atari:1';
export const REFS = 'refs/atari/transfer/';
/** How long a job's record, and with it a result and its work, outlives the last coordinator that looked at it. */
export const KEEP_MS = 7 * 24 * 3600 * 1000;
/** Tells the workers that a job is waiting. */
export const QUEUED_CHANNEL = `${PREFIX}:queued`;

/** A job, and what a worker needs to run it in a copy of its own. */
export interface JobPayload {
  job: Job;
  /** The coordinator's run. */
  scope: string;
  /** Tells the job's repository from those of other machines. */
  project: string;
  /** The coordinator's home folder. */
  home: string;
  /** What to fetch: the place's commits, or the one commit of a snapshot. */
  inputs: NestedCommit[];
  /** Of the checkout, for a job in a workspace. */
  rules?: FileRules;
}

/** From the worker that holds a job. `holder` names that one run of the job, whose messages count up from 1. */
export type WorkerMessage = { holder: string; number: number } & (
  | { event: SessionEvent }
  | { request: SessionRequest }
);

/** `usd` is what the request booked. */
export type RequestAnswer = ({ reply: SessionReply } | { error: string }) & { usd?: number };

export type AnyJobOutcome = SessionJobOutcome | CommandOutcome;

export function askId({ holder, number }: WorkerMessage): string {
  return `${holder}:${number}`;
}

/** A name for any texts that is safe in keys, refs and paths, and that BullMQ accepts as an id. */
export function digest(...texts: string[]): string {
  return `h${createHash('sha256').update(JSON.stringify(texts)).digest('hex').slice(0, 23)}`;
}

/** Exists while a coordinator runs this scope. It is also the channel that wakes that coordinator. */
export function scopeKey(scope: string): string {
  return `${PREFIX}:scope:${scope}`;
}

export function inputRef(scope: string, commit: string): string {
  return `${REFS}${scope}/input/${commit}`;
}

/** Named by the commit, so that a worker that lost the job cannot overwrite its successor's work. */
export function workRef(scope: string, key: string, commit: string): string {
  return `${REFS}${scope}/${key}/${commit}`;
}

/** Jobs change with the program, so each version has its own queues. */
export function queuePrefix(): string {
  return `${PREFIX}:queue:${packageVersion()}`;
}

export function sharedQueue(kind: Job['kind'], sandboxed: boolean): string {
  return `${kind}-${sandboxed ? 'sandboxed' : 'plain'}`;
}

/** For sessions that continue one whose transcript is on this worker. */
export function ownQueue(worker: string): string {
  return `session-on-${digest(worker)}`;
}

export function needsSandbox(job: Job): boolean {
  if (job.place.kind === 'workspace') return job.place.sandbox.enabled;
  return job.kind === 'session' && job.session.profile.kind === 'reader' && job.session.profile.tools.includes('Bash');
}

/** A shorter lease would end between two renewals. */
export function leaseOf(settings: { lease: number }): number {
  return Math.max(settings.lease, 1000);
}

/** How often each side says that it is alive, and looks for news whose signal it missed. */
export function tickOf(leaseMs: number): number {
  return Math.min(leaseMs / 5, 1000);
}

/** The outcome of a job that did not run to an end of its own. */
export function cutShort(job: Job, end: { kind: 'cancelled' } | { kind: 'outage'; outage: Outage }): AnyJobOutcome {
  return job.kind === 'command' ? end : { end, costUsd: 0, turns: 0, denials: [] };
}

export function brokenOutcome(job: Job, message: string, cause: Outage['cause']): AnyJobOutcome {
  return cutShort(job, { kind: 'outage', outage: { cause, message } });
}

export function endOf(outcome: AnyJobOutcome): CommandOutcome | SessionJobOutcome['end'] {
  return 'end' in outcome ? outcome.end : outcome;
}
