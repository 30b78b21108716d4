import { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { QUEUED_CHANNEL, queuePrefix } from '../protocol.ts';

/** The coordinator's end of the BullMQ queues. A BullMQ job is only an entry, whose id is the key of the job's record. */
export class QueueWriter {
  readonly #redis: Redis;
  readonly #queues = new Map<string, Queue>();

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  /** Does nothing if the entry is there. A job that was begun goes to the front. */
  async add(name: string, key: string, begun: boolean): Promise<void> {
    const options = { jobId: key, lifo: begun, removeOnComplete: true, removeOnFail: true };
    await this.#queue(name).add('job', {}, options);
    await this.#redis.publish(QUEUED_CHANNEL, '');
  }

  /** Does nothing if a worker has the entry. */
  async remove(name: string, key: string): Promise<void> {
    await this.#queue(name).remove(key);
  }

  #queue(name: string): Queue {
    let queue = this.#queues.get(name);
    if (queue === undefined) {
      const options = { connection: this.#redis, prefix: queuePrefix(), streams: { events: { maxLen: 100 } } };
      // The connection reports its own troubles.
      queue = new Queue(name, { ...options, skipVersionCheck: true }).on('error', () => {});
      this.#queues.set(name, queue);
    }
    return queue;
  }
}
