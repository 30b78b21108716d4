import { randomUUID } from 'node:crypto';
import { type Job as BullJob, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Job } from '../../jobs/job.ts';
import { ownQueue, queuePrefix, sharedQueue } from '../protocol.ts';

/** A delivery by BullMQ. If its worker falls silent, its lock ends and BullMQ delivers it again. */
export interface QueueEntry {
  key: string;
  /** Ends the delivery. */
  finish(): Promise<void>;
}

/** A worker's end of the BullMQ queues. Entries are taken by hand, since several queues share the worker's slots. */
export class QueueReader {
  readonly #workers: Record<Job['kind'], Worker[]>;
  readonly #leaseMs: number;

  constructor(redis: Redis, { name, sandboxed, leaseMs }: { name: string; sandboxed: boolean; leaseMs: number }) {
    const open = (queue: string): Worker => {
      const worker = new Worker(queue, null, {
        connection: redis,
        prefix: queuePrefix(),
        lockDuration: leaseMs,
        stalledInterval: Math.ceil(leaseMs / 4),
        skipVersionCheck: true,
      });
      worker.startStalledCheckTimer().catch(() => {});
      // The connection reports its own troubles.
      return worker.on('error', () => {});
    };
    const shared = (kind: Job['kind']): string[] =>
      [...(sandboxed ? [true] : []), false].map((each) => sharedQueue(kind, each));
    this.#workers = { session: [ownQueue(name), ...shared('session')].map(open), command: shared('command').map(open) };
    this.#leaseMs = leaseMs;
  }

  async take(kind: Job['kind']): Promise<QueueEntry | undefined> {
    const token = randomUUID();
    for (const worker of this.#workers[kind]) {
      const job: BullJob | undefined = await worker.getNextJob(token, { block: false });
      if (job?.id === undefined) continue;
      // Whether the job is still ours is for its record to say, so a lost lock is no error here.
      const renewal = setInterval(
        () => void job.extendLock(token, this.#leaseMs).catch(() => {}),
        this.#leaseMs / 4,
      ).unref();
      const finish = async (): Promise<void> => {
        clearInterval(renewal);
        await job.moveToCompleted(null, token, false).catch(() => {});
      };
      return { key: job.id, finish };
    }
    return undefined;
  }

  async close(): Promise<void> {
    await Promise.allSettled(
      Object.values(this.#workers)
        .flat()
        .map((worker) => worker.close(true)),
    );
  }
}
