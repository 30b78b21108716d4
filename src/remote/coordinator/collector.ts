import * as z from 'zod';
import { fetchOntoBranch } from '../../git/fetch-onto-branch.ts';
import type { TransferRemote } from '../../git/transfer-remote.ts';
import { within } from '../wake-signal.ts';
import type { Connection } from '../connection.ts';
import { KEEP_MS, PREFIX, workRef } from '../protocol.ts';

const REDIS_WAIT_MS = 3000;

/** A session's job, and where its work belongs. */
const Debt = z.object({ key: z.string(), repo: z.string(), branch: z.string(), commit: z.string() });
export type Debt = z.infer<typeof Debt>;

/**
 * Brings sessions' work from the git remote onto its branch. For each branch, Redis holds the latest job whose work has
 * not come yet, so that work which is late, or which could not be fetched, is found again.
 */
export class Collector {
  readonly #connection: Connection;
  readonly #remote: TransferRemote;
  readonly #scope: string;
  readonly #debts: string;

  constructor(connection: Connection, remote: TransferRemote, scope: string) {
    this.#connection = connection;
    this.#remote = remote;
    this.#scope = scope;
    this.#debts = `${PREFIX}:uncollected:${scope}`;
  }

  /** An earlier job on the branch is overtaken. Nothing waits for this: the job's own commands follow it in order. */
  expect({ key, repo, branch, commit }: Debt): void {
    const debt = JSON.stringify({ key, repo, branch, commit });
    const noted = this.#connection.redis.multi().hset(this.#debts, branch, debt).pexpire(this.#debts, KEEP_MS).exec();
    noted.catch(() => {});
  }

  /** `work` is undefined for a job that has ended without any. */
  async collect(debt: Debt, work: string | undefined): Promise<void> {
    if (work !== undefined) {
      const source = workRef(this.#scope, debt.key, work);
      await fetchOntoBranch(debt, (force, ref) => this.#remote.fetch(debt.repo, [`${force}${source}:${ref}`]));
    }
    this.#connection.redis.hdel(this.#debts, debt.branch).catch(() => {});
  }

  /** The debts whose work `find` gives. */
  async outstanding<T>(find: (debt: Debt) => Promise<T | undefined>): Promise<[Debt, T][]> {
    const read = async (): Promise<[Debt, T][]> => {
      const debts = (await this.#connection.redis.hvals(this.#debts)).map((debt) => Debt.parse(JSON.parse(debt)));
      const found = await Promise.all(debts.map(find));
      return debts.flatMap((debt, index): [Debt, T][] => (found[index] === undefined ? [] : [[debt, found[index]]]));
    };
    // The jobs wait for Redis by themselves, but a stop must not.
    const outstanding = await within(REDIS_WAIT_MS, read());
    if (outstanding === undefined)
      throw new Error('Redis does not answer, so work on the workers cannot be looked for.');
    return outstanding;
  }
}
