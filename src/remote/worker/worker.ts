import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from '../../jobs/job.ts';
import { packageVersion } from '../../support/package-files.ts';
import { WakeSignal, within } from '../wake-signal.ts';
import type { RedisConnection } from '../connection.ts';
import { JobRecord } from '../job-record.ts';
import { PREFIX, QUEUED_CHANNEL, scopeKey, tickOf } from '../protocol.ts';
import { register, leave } from '../roster.ts';
import { QueueReader, type QueueEntry } from './queue-reader.ts';
import { serveJob } from './serve-job.ts';
import { JobLease } from './job-lease.ts';
import type { JobRunner } from './job-runner.ts';

/** After Redis returns, all leases may have ended. Their holders get this long to renew them. */
const RENEWAL_GRACE_MS = 1500;
/** A full worker would wait this long before it takes a job, so that jobs go to the idlest one. */
const HEAD_START_MS = 30;
/** How long a stopping worker waits for Redis to return. */
const FAREWELL_MS = 5000;

export interface WorkerOptions {
  name: string;
  /** The most sessions at once, and beside them the most gate runs, so that no gate waits for a session to end. */
  concurrency: number;
  leaseMs: number;
  sandboxProblem: string | undefined;
  connection: RedisConnection;
  runner: JobRunner;
  notice: (text: string) => void;
}

/** Takes jobs from Redis until it is stopped. */
export class Worker {
  readonly #id = randomUUID();
  readonly #channel = `${PREFIX}:worker:${this.#id}`;
  readonly #options: WorkerOptions;
  readonly #jobs = new Map<JobLease, { key: string; kind: Job['kind']; done: Promise<void> }>();
  readonly #wake = new WakeSignal();
  #stopping = false;
  #complaint = '';

  constructor(options: WorkerOptions) {
    this.#options = options;
  }

  async connect(): Promise<void> {
    const onMessage = (wanted: string): void => {
      if (wanted === '') this.#wake.ring();
      for (const [lease, { key }] of this.#jobs) if (key === wanted) lease.wake.ring();
    };
    await this.#options.connection.open([QUEUED_CHANNEL, this.#channel], onMessage, () => this.#register());
  }

  /** Resolves after `signal` aborts, when the jobs are handed back. */
  async run(signal: AbortSignal): Promise<void> {
    const { name, leaseMs, sandboxProblem, connection } = this.#options;
    const queues = new QueueReader(connection.redis, { name, sandboxed: sandboxProblem === undefined, leaseMs });
    const beat = setInterval(() => void this.#beat().catch(this.#complain), tickOf(leaseMs));
    // It may be waiting for Redis, so nothing waits for it.
    void this.#keepTaking(queues);
    if (!signal.aborted) await once(signal, 'abort');
    this.#stopping = true;
    this.#wake.ring();
    clearInterval(beat);
    const jobs = [...this.#jobs].map(([lease, { done }]) => (lease.stop(), done));
    const gone = Promise.allSettled([leave(connection.redis, this.#id), ...jobs]);
    while ((await within(FAREWELL_MS, gone)) === undefined && connection.steadyMs > 0);
    await within(FAREWELL_MS, queues.close());
  }

  async #keepTaking(queues: QueueReader): Promise<void> {
    for (; !this.#stopping; await this.#wake.wait(tickOf(this.#options.leaseMs))) {
      await Promise.all(
        [this.#fill(queues, 'command'), this.#fill(queues, 'session')].map((each) => each.catch(this.#complain)),
      );
    }
  }

  async #fill(queues: QueueReader, kind: Job['kind']): Promise<void> {
    const { concurrency, leaseMs, connection } = this.#options;
    while (this.#count(kind) < concurrency) {
      if (this.#jobs.size > 0) await sleep((HEAD_START_MS * this.#jobs.size) / (2 * concurrency));
      const entry = this.#stopping ? undefined : await queues.take(kind);
      if (entry === undefined) return;
      if (connection.steadyMs < RENEWAL_GRACE_MS) await sleep(RENEWAL_GRACE_MS - connection.steadyMs);
      if (this.#stopping) return entry.finish();
      const record = new JobRecord(connection.redis, entry.key, leaseMs);
      const lease = new JobLease(record, leaseMs);
      const done = this.#serve(entry, record, lease).finally(() => {
        this.#jobs.delete(lease);
        this.#wake.ring();
      });
      this.#jobs.set(lease, { key: entry.key, kind, done });
    }
  }

  /** If the job cannot be claimed now, its coordinator queues it again. */
  async #serve(entry: QueueEntry, record: JobRecord, lease: JobLease): Promise<void> {
    try {
      const claim = await record.claim({ holder: lease.holder, worker: this.#options.name, channel: this.#channel });
      if (claim !== undefined) await serveJob({ key: entry.key, claim, lease }, this.#options);
    } catch (error) {
      this.#complain(error);
    }
    await entry.finish();
  }

  async #beat(): Promise<void> {
    const { connection, runner } = this.#options;
    if (connection.steadyMs > 0) await this.#register();
    if (connection.steadyMs < RENEWAL_GRACE_MS) return;
    await runner.snapshots.prune(async (scope) => (await connection.redis.exists(scopeKey(scope))) === 1);
  }

  #register(): Promise<void> {
    const { name, concurrency, sandboxProblem, leaseMs, connection } = this.#options;
    const member = { name, version: packageVersion(), concurrency, running: this.#count('session'), sandboxProblem };
    return register(connection.redis, this.#id, member, leaseMs);
  }

  #count(kind: Job['kind']): number {
    return [...this.#jobs.values()].filter((job) => job.kind === kind).length;
  }

  readonly #complain = (error: unknown): void => {
    const complaint = `${this.#options.connection.describe(error)}.`;
    if (complaint !== this.#complaint && !this.#stopping) this.#options.notice(complaint);
    this.#complaint = complaint;
  };
}
