import { hostname } from 'node:os';
import type { SessionLink } from '../../runners/session.ts';
import type { Config } from '../../config/schema.ts';
import { filtersInUse } from '../../git/filters.ts';
import { refuseOwnRemote } from '../../git/own-remote.ts';
import { TransferRemote } from '../../git/transfer-remote.ts';
import type { CommandJob, CommandOutcome, Executor, Job, RemoteWorker } from '../../jobs/job.ts';
import type { SessionJob, SessionJobOutcome, WorkspacePlace } from '../../jobs/job.ts';
import { within } from '../wake-signal.ts';
import { RedisConnection } from '../connection.ts';
import { JobRecord } from '../job-record.ts';
import { brokenOutcome, digest, endOf, leaseOf, type AnyJobOutcome, scopeKey, workRef } from '../protocol.ts';
import { WorkCollector } from './work-collector.ts';
import { DispatchedJob, type DispatchContext } from './dispatched-job.ts';
import { KnownWorkers } from './known-workers.ts';
import { announcePresence } from './presence.ts';
import { QueueWriter } from './queue-writer.ts';
import { InputSender } from './input-sender.ts';

/** What cannot be cleaned up in this time is left to the next run. */
const CLEAN_UP_MS = 20_000;
const NO_COPY =
  'workspace.copy cannot be used with executor.redis: ignored files may hold credentials, so they do not travel. ' +
  'Have workspace.setup make them on each worker.';

export interface RemoteOptions {
  settings: Config['executor'];
  /** They travel with each session, so that a budget means the same on every worker. */
  prices: Config['prices'];
  scope: string;
  repo: string | undefined;
  notice: (text: string) => void;
}

/** Runs jobs on the workers that are connected to one Redis server. */
export class RemoteExecutor implements Executor {
  readonly jobsOutliveUs = true;
  readonly #remote: TransferRemote;
  readonly #connection: RedisConnection;
  readonly #collector: WorkCollector;
  readonly #context: DispatchContext;
  readonly #prices: Config['prices'];
  readonly #running = new Map<string, DispatchedJob>();
  /** Jobs that ended in this process and are still stored. `keep` marks one whose work may not be on its branch. */
  readonly #ended = new Map<string, { commit: string | undefined; keep: boolean }>();
  #leave: (() => void) | undefined;

  private constructor({ settings, prices, scope: run, repo, notice }: RemoteOptions) {
    this.#prices = prices;
    const scope = digest(hostname(), repo ?? '', run);
    this.#remote = new TransferRemote(settings.git_remote);
    this.#connection = new RedisConnection(settings.redis, notice);
    this.#collector = new WorkCollector(this.#connection, this.#remote, scope);
    this.#context = {
      scope,
      leaseMs: leaseOf(settings),
      knownWorkers: new KnownWorkers(notice),
      queues: new QueueWriter(this.#connection.redis),
      sender: new InputSender(this.#remote, scope),
      notice,
    };
  }

  static async open(options: RemoteOptions): Promise<RemoteExecutor> {
    const executor = new RemoteExecutor(options);
    const { scope, leaseMs, knownWorkers, sender } = executor.#context;
    if (options.repo !== undefined) await refuseOwnRemote(options.repo, options.settings.git_remote);
    await executor.#remote.probe();
    executor.#leave = await announcePresence(executor.#connection, {
      scope,
      leaseMs,
      onNews: (key) => executor.#running.get(key)?.wake.ring(),
      onRoster: (members) => knownWorkers.update(members),
      onLapse: () => {
        sender.distrust();
        for (const dispatch of executor.#running.values()) dispatch.resubmit();
      },
    });
    return executor;
  }

  async runSession(job: SessionJob, link: SessionLink): Promise<SessionJobOutcome> {
    return (await this.#run({ ...job, session: { ...job.session, prices: this.#prices } }, link)) as SessionJobOutcome;
  }

  async runCommands(job: CommandJob, signal: AbortSignal): Promise<CommandOutcome> {
    const ask = (): Promise<never> => Promise.reject(new Error('Commands make no requests.'));
    return (await this.#run(job, { signal, onEvent: () => {}, ask })) as CommandOutcome;
  }

  async recover(_place: WorkspacePlace, branch?: string): Promise<void> {
    const deliveries = await this.#collector.outstanding(async (uncollected) =>
      (branch ?? uncollected.branch) === uncollected.branch ? this.#record(uncollected.key).delivery() : undefined,
    );
    for (const [uncollected, { commit, abandoned }] of deliveries) {
      await this.#collector.collect(uncollected, commit);
      if (!abandoned) continue;
      this.#ended.set(uncollected.key, { commit, keep: false });
      this.#forget(uncollected.key);
    }
  }

  forget(jobId: string): void {
    this.#forget(digest(this.#context.scope, jobId));
  }

  workers(): RemoteWorker[] {
    return this.#connection.steadyMs === 0 ? [] : this.#context.knownWorkers.workers;
  }

  async close(): Promise<void> {
    this.#leave?.();
    const { redis } = this.#connection;
    const cleanUp = async (): Promise<void> => {
      await redis.del(scopeKey(this.#context.scope));
      await this.#context.sender.sweep(async (scope, key) =>
        key === undefined ? (await redis.exists(scopeKey(scope))) === 1 : this.#record(key).exists(),
      );
    };
    const warn = (error: unknown): void =>
      this.#context.notice(`Some refs stay on the git remote until the next run: ${this.#connection.describe(error)}.`);
    if (this.#connection.steadyMs > 0) await within(CLEAN_UP_MS, cleanUp().catch(warn));
    this.#remote.close();
    this.#connection.close();
  }

  async #run(job: Job, link: SessionLink): Promise<AnyJobOutcome> {
    if (job.place.kind === 'workspace' && job.place.copy.length > 0) return brokenOutcome(job, NO_COPY, 'setup');
    const refusal = job.place.kind === 'workspace' ? await this.#refuseFilters(job.place) : undefined;
    if (refusal !== undefined) return brokenOutcome(job, refusal, 'setup');
    const key = digest(this.#context.scope, job.id);
    // The caller has seen the stored outcome, so it wants another.
    if (this.#ended.has(key)) this.#forget(key);
    const dispatch = new DispatchedJob(job, this.#record(key), link, this.#context);
    this.#running.set(key, dispatch);
    let keep = true;
    const travel = async (): Promise<AnyJobOutcome> => {
      const uncollected = 'branch' in job.place ? { ...job.place, key } : undefined;
      if (uncollected) this.#collector.expect(uncollected);
      const outcome = await dispatch.run();
      const { commit, holder } = dispatch.state ?? {};
      // A worker that missed its cancellation may still hand its work back, and a job that was never seen may have some.
      const pending = holder !== undefined || dispatch.state === undefined;
      if (uncollected && !pending) await unlessStuck(this.#collector.collect(uncollected, commit), link.signal);
      if ('edited' in outcome && outcome.edited !== undefined && job.kind === 'command') {
        const ref = workRef(this.#context.scope, key, outcome.edited);
        await unlessStuck(this.#remote.fetch(job.place.repo, [ref]), link.signal);
      }
      keep = pending;
      return commit === undefined || pending || job.kind === 'command' ? outcome : { ...outcome, commit };
    };
    const outcome = await travel().catch((error: unknown) => {
      dispatch.withdraw();
      const commit = dispatch.state?.commit;
      const work =
        commit === undefined ? '' : ` The work is kept there as ${workRef(this.#context.scope, key, commit)}.`;
      return brokenOutcome(job, `${this.#connection.describe(error)}.${work}`, 'machine');
    });
    this.#running.delete(key);
    this.#context.sender.release(key);
    this.#ended.set(key, { commit: dispatch.state?.commit, keep });
    // Such an outcome says nothing about the job, and a restarted coordinator must not be given it again.
    if (['cancelled', 'outage', 'budget'].includes(endOf(outcome).kind)) this.#forget(key);
    return 'end' in outcome ? { ...outcome, costUsd: dispatch.relay.spentUsd } : outcome;
  }

  /** A worker has neither the checkout's filters nor their keys and stores. */
  async #refuseFilters({ repo, commit }: WorkspacePlace): Promise<string | undefined> {
    const [name] = (await filtersInUse(repo, commit)).keys();
    return (
      name &&
      `The git filter ${name} cannot be used with executor.redis: its files would be stored unfiltered. Unset executor.redis for this project.`
    );
  }

  #forget(key: string): void {
    const { commit, keep } = this.#ended.get(key) ?? {};
    if (keep || this.#running.has(key)) return;
    this.#ended.delete(key);
    if (commit !== undefined) this.#context.sender.discardWork(key, commit);
    // If this fails, the record expires.
    this.#record(key)
      .remove()
      .catch(() => {});
  }

  #record(key: string): JobRecord {
    return new JobRecord(this.#connection.redis, key, this.#context.leaseMs);
  }
}

/** A git remote that hangs must not hold up a stop. */
async function unlessStuck(fetching: Promise<void>, signal: AbortSignal): Promise<void> {
  const fetched = fetching.then(() => true);
  while (!(await within(CLEAN_UP_MS, fetched))) {
    if (signal.aborted) throw new Error('executor.git_remote does not answer');
  }
}
