import * as z from 'zod';
import { fetchOntoBranch } from '../../git/fetch-onto-branch.ts';
import type { TransferRemote } from '../../git/transfer-remote.ts';
import { within } from '../wake-signal.ts';
import type { RedisConnection } from '../connection.ts';
import { KEEP_MS, PREFIX, workRef } from '../protocol.ts';

const REDIS_WAIT_MS = 3000;

/** A session's job, and where its work belongs. */
const UncollectedWork = z.object({ key: z.string(), repo: z.string(), branch: z.string(), commit: z.string() });
export type UncollectedWork = z.infer<typeof UncollectedWork>;

/**
 * Brings sessions' work from the git remote onto its branch. For each branch, Redis holds the latest job whose work has
 * not come yet, so that work which is late, or which could not be fetched, is found again.
 */
export class WorkCollector {
  readonly #connection: RedisConnection;
  readonly #remote: TransferRemote;
  readonly #scope: string;
  readonly #entries: string;

  constructor(connection: RedisConnection, remote: TransferRemote, scope: string) {
    this.#connection = connection;
    this.#remote = remote;
    this.#scope = scope;
    this.#entries = `${PREFIX}:uncollected:${scope}`;
  }

  /** An earlier job on the branch is overtaken. Nothing waits for this: the job's own commands follow it in order. */
  expect({ key, repo, branch, commit }: UncollectedWork): void {
    const uncollected = JSON.stringify({ key, repo, branch, commit });
    const noted = this.#connection.redis
      .multi()
      .hset(this.#entries, branch, uncollected)
      .pexpire(this.#entries, KEEP_MS)
      .exec();
    noted.catch(() => {});
  }

  /** `work` is undefined for a job that has ended without any. */
  async collect(uncollected: UncollectedWork, work: string | undefined): Promise<void> {
    if (work !== undefined) {
      const source = workRef(this.#scope, uncollected.key, work);
      await fetchOntoBranch(uncollected, (force, ref) =>
        this.#remote.fetch(uncollected.repo, [`${force}${source}:${ref}`]),
      );
    }
    this.#connection.redis.hdel(this.#entries, uncollected.branch).catch(() => {});
  }

  /** The entries whose work `find` gives. */
  async outstanding<T>(
    find: (uncollected: UncollectedWork) => Promise<T | undefined>,
  ): Promise<[UncollectedWork, T][]> {
    const read = async (): Promise<[UncollectedWork, T][]> => {
      const entries = (await this.#connection.redis.hvals(this.#entries)).map((uncollected) =>
        UncollectedWork.parse(JSON.parse(uncollected)),
      );
      const found = await Promise.all(entries.map(find));
      return entries.flatMap((uncollected, index): [UncollectedWork, T][] =>
        found[index] === undefined ? [] : [[uncollected, found[index]]],
      );
    };
    // The jobs wait for Redis by themselves, but a stop must not.
    const outstanding = await within(REDIS_WAIT_MS, read());
    if (outstanding === undefined)
      throw new Error('Redis does not answer, so work on the workers cannot be looked for.');
    return outstanding;
  }
}
