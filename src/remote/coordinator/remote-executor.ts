import { hostname } from 'node:os';
import type { SessionLink } from '../../agent/session.ts';
import type { Config } from '../../config/schema.ts';
import { refuseOwnRemote } from '../../git/own-remote.ts';
import { TransferRemote } from '../../git/transfer-remote.ts';
import type { CommandJob, CommandOutcome, Executor, Job, RemoteWorker } from '../../jobs/job.ts';
import type { SessionJob, SessionJobOutcome } from '../../jobs/job.ts';
import { Bell, within } from '../bell.ts';
import { Connection } from '../connection.ts';
import { JobRecord } from '../job-record.ts';
import { brokenOutcome, digest, endOf, leaseOf, type Outcome, scopeKey, tickOf, workRef } from '../protocol.ts';
import { readRoster } from '../roster.ts';
import { Dispatch, type DispatchContext } from './dispatch.ts';
import { Fleet } from './fleet.ts';
import { Queues } from './queues.ts';
import { Shipper } from './shipper.ts';

/** What cannot be cleaned up in this time is left to the next run. */
const CLEAN_UP_MS = 20_000;
const NO_COPY =
  'workspace.copy cannot be used with executor.redis: ignored files may hold credentials, so they do not travel. ' +
  'Have workspace.setup make them on each worker.';

export interface RemoteOptions {
  settings: Config['executor'];
  scope: string;
  repo: string | undefined;
  notice: (text: string) => void;
}

/** Runs jobs on the workers that are connected to one Redis server. */
export class RemoteExecutor implements Executor {
  readonly #remote: TransferRemote;
  readonly #connection: Connection;
  readonly #context: DispatchContext;
  readonly #running = new Map<string, Dispatch>();
  /** Jobs that ended in this process and are still stored. `keep` marks work that is on the git remote only. */
  readonly #ended = new Map<string, { commit: string | undefined; keep: boolean }>();
  readonly #bell = new Bell();
  #closed = false;

  private constructor({ settings, scope, repo, notice }: RemoteOptions) {
    const name = digest(hostname(), repo ?? '', scope);
    this.#remote = new TransferRemote(settings.git_remote);
    this.#connection = new Connection(settings.redis, notice);
    const [fleet, queues, shipper] = [
      new Fleet(notice),
      new Queues(this.#connection.redis),
      new Shipper(this.#remote, name),
    ];
    this.#context = { scope: name, leaseMs: leaseOf(settings), fleet, queues, shipper, notice };
  }

  static async open(options: RemoteOptions): Promise<RemoteExecutor> {
    const executor = new RemoteExecutor(options);
    if (options.repo !== undefined) await refuseOwnRemote(options.repo, options.settings.git_remote);
    await executor.#start();
    return executor;
  }

  async runSession(job: SessionJob, link: SessionLink): Promise<SessionJobOutcome> {
    return (await this.#run(job, link)) as SessionJobOutcome;
  }

  async runCommands(job: CommandJob, signal: AbortSignal): Promise<CommandOutcome> {
    const ask = (): Promise<never> => Promise.reject(new Error('Commands make no requests.'));
    return (await this.#run(job, { signal, onEvent: () => {}, ask })) as CommandOutcome;
  }

  forget(jobId: string): void {
    this.#forget(digest(this.#context.scope, jobId));
  }

  workers(): RemoteWorker[] {
    return this.#connection.steadyMs === 0 ? [] : this.#context.fleet.workers;
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#bell.ring();
    const { redis } = this.#connection;
    const cleanUp = async (): Promise<void> => {
      await redis.del(scopeKey(this.#context.scope));
      await this.#context.shipper.sweep(async (scope, key) =>
        key === undefined ? (await redis.exists(scopeKey(scope))) === 1 : this.#record(key).exists(),
      );
    };
    const warn = (error: unknown): void =>
      this.#context.notice(`Some refs stay on the git remote until the next run: ${this.#connection.describe(error)}.`);
    if (this.#connection.steadyMs > 0) await within(CLEAN_UP_MS, cleanUp().catch(warn));
    this.#remote.close();
    this.#connection.close();
  }

  async #start(): Promise<void> {
    const { scope, leaseMs, fleet, shipper } = this.#context;
    const { redis } = this.#connection;
    const beat = async (): Promise<void> => {
      const [wasAlive, members] = await Promise.all([
        redis.set(scopeKey(scope), '1', 'PX', leaseMs, 'GET'),
        readRoster(redis),
      ]);
      // After a break in the connection, the workers need a moment to enrol again.
      if (this.#connection.steadyMs > 2 * tickOf(leaseMs) || members.length > 0) fleet.update(members);
      if (wasAlive !== null) return;
      shipper.distrust();
      for (const dispatch of this.#running.values()) dispatch.resubmit();
    };
    const keepBeating = async (): Promise<void> => {
      for (await this.#bell.wait(tickOf(leaseMs)); !this.#closed; await this.#bell.wait(tickOf(leaseMs))) {
        // A lasting fault also fails the jobs, which say why.
        await beat().catch(() => {});
      }
    };
    await this.#remote.probe();
    await this.#connection.open([scopeKey(scope)], (key) => this.#running.get(key)?.bell.ring(), beat);
    void keepBeating();
  }

  async #run(job: Job, link: SessionLink): Promise<Outcome> {
    if (job.place.kind === 'workspace' && job.place.copy.length > 0) return brokenOutcome(job, NO_COPY, 'setup');
    const key = digest(this.#context.scope, job.id);
    // The caller has seen the stored outcome, so it wants another.
    if (this.#ended.has(key)) this.#forget(key);
    const dispatch = new Dispatch(job, this.#record(key), link, this.#context);
    this.#running.set(key, dispatch);
    let outcome: Outcome;
    let keep = false;
    try {
      outcome = await dispatch.run();
      if (job.kind === 'session') outcome = await this.#collect(job, key, dispatch, outcome as SessionJobOutcome);
      // A worker that missed its cancellation may still hand its work back.
      keep = dispatch.state?.holder !== undefined;
    } catch (error) {
      const commit = dispatch.state?.commit;
      const work =
        commit === undefined ? '' : ` The work is on that remote as ${workRef(this.#context.scope, key, commit)}.`;
      outcome = brokenOutcome(job, `A job cannot travel: ${this.#connection.describe(error)}.${work}`);
      keep = true;
    }
    this.#running.delete(key);
    this.#context.shipper.release(key);
    this.#ended.set(key, { commit: dispatch.state?.commit, keep });
    // Such an outcome says nothing about the job, and a restarted coordinator must not be given it again.
    if (['cancelled', 'outage', 'budget'].includes(endOf(outcome).kind)) this.#forget(key);
    return 'end' in outcome ? { ...outcome, costUsd: dispatch.switchboard.spentUsd } : outcome;
  }

  async #collect(
    { place, session }: SessionJob,
    key: string,
    dispatch: Dispatch,
    outcome: SessionJobOutcome,
  ): Promise<SessionJobOutcome> {
    const { commit = outcome.commit, worker } = dispatch.state ?? {};
    await dispatch.switchboard.settled();
    if (session.resumable && outcome.sessionId && worker) this.#context.fleet.noteSession(outcome.sessionId, worker);
    if (place.kind === 'snapshot' || commit === undefined) return outcome;
    if (dispatch.state?.commit !== undefined) await this.#context.shipper.receive(key, commit, place);
    return { ...outcome, commit };
  }

  #forget(key: string): void {
    const { commit, keep } = this.#ended.get(key) ?? {};
    if (keep || this.#running.has(key)) return;
    this.#ended.delete(key);
    if (commit !== undefined) this.#context.shipper.discardWork(key, commit);
    // If this fails, the record expires.
    this.#record(key)
      .remove()
      .catch(() => {});
  }

  #record(key: string): JobRecord {
    return new JobRecord(this.#connection.redis, key, this.#context.leaseMs);
  }
}
