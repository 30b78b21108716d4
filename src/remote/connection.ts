import { isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { Redis } from 'ioredis';
import { maskCredentials } from '../config/mask.ts';
import { messageOf, UsageError } from '../support/errors.ts';
import { oneLine } from '../support/text.ts';
import { within } from './wake-signal.ts';

const CONNECT_TIMEOUT_MS = 10_000;
const RETRY_MS = 250;
/** A connection that stays silent for this long after a command is taken to be cut, and is made anew. */
const SILENCE_MS = 20_000;

/** One Redis server. Once it is open it reconnects for ever, and commands wait meanwhile. */
export class RedisConnection {
  readonly redis: Redis;
  readonly #subscriber: Redis;
  readonly #url: URL;
  readonly #notice: (text: string) => void;
  #readyAt: number | undefined = -Infinity;
  #closed = false;

  constructor(url: string, notice: (text: string) => void) {
    this.#url = new URL(url);
    this.#notice = notice;
    const { href, hostname, protocol } = this.#url;
    const servername = isIP(hostname.replace(/[[\]]/g, '')) === 0 ? hostname : undefined;
    this.redis = new Redis(href, {
      lazyConnect: true,
      maxRetriesPerRequest: null,
      retryStrategy: () => RETRY_MS,
      socketTimeout: SILENCE_MS,
      disconnectTimeout: 0,
      ...(protocol === 'rediss:' && { tls: { servername } }),
    });
    this.#subscriber = this.redis.duplicate().on('error', () => {});
  }

  /** For how long the connection has worked since it last failed. 0 while it is down. */
  get steadyMs(): number {
    return this.#readyAt === undefined ? 0 : performance.now() - this.#readyAt;
  }

  /** Messages on `channels` are hints: they are lost while the connection is down. `greet` is the first write. */
  async open(channels: string[], onMessage: (message: string) => void, greet: () => Promise<void>): Promise<void> {
    const failure = new Promise<never>((_, reject) => this.redis.on('error', reject));
    this.#subscriber.on('message', (_channel: string, message: string) => onMessage(message));
    const start = async (): Promise<true> => {
      const [info] = await Promise.all([this.redis.info(), this.#subscriber.subscribe(...channels)]);
      this.#checkServer(info);
      await greet();
      return true;
    };
    try {
      if (!(await within(CONNECT_TIMEOUT_MS, Promise.race([failure, start()])))) throw new Error('it does not answer');
    } catch (error) {
      this.close();
      throw new UsageError(`Cannot use executor.redis ${this.#shown}: ${this.describe(error)}.`);
    }
    this.redis.on('close', () => {
      if (this.#readyAt !== undefined && !this.#closed) this.#notice(`Lost Redis at ${this.#shown}. Waiting for it.`);
      this.#readyAt = undefined;
    });
    this.redis.on('ready', () => {
      this.#readyAt = performance.now();
      this.#notice('Redis is back.');
    });
  }

  /** An error's message without the password, which a server may quote. */
  describe(error: unknown): string {
    // A host with several addresses fails with one error for each, and no message of its own.
    let text = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    const secrets = [unescape(this.#url.password), this.#url.searchParams.get('password') ?? ''];
    for (const secret of secrets.filter(Boolean)) text = text.replaceAll(secret, '***');
    return oneLine(maskCredentials(text), 1000).replace(/\.$/, '');
  }

  close(): void {
    this.#closed = true;
    for (const client of [this.redis, this.#subscriber]) client.disconnect();
  }

  get #shown(): string {
    return maskCredentials(this.#url.href);
  }

  #checkServer(info: string): void {
    const field = (name: string): string => new RegExp(`^${name}:(\\S*)`, 'm').exec(info)?.[1] ?? '';
    const version = field('redis_version');
    if (version.localeCompare('6.2', 'en', { numeric: true }) < 0) {
      throw new Error(`it is Redis ${version}, and 6.2 or later is needed`);
    }
    if (field('cluster_enabled') === '1') throw new Error('it is a cluster, and a single server is needed');
    if (field('aof_enabled') === '0') {
      this.#notice('Redis runs without `appendonly yes`. If it restarts, jobs start again and are paid for twice.');
    }
  }
}
