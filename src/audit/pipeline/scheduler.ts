import { setMaxListeners } from 'node:events';
import type { Outage, SessionEnd, SessionSpec } from '../../runners/session.ts';
import type { Executor } from '../../jobs/job.ts';
import type { Ledger } from '../../jobs/ledger.ts';
import type { Stage } from '../report/report.ts';
import type { Audit } from '../runs/run.ts';
import type { Source } from '../source.ts';
import { stageSession } from '../stages/session.ts';
import type { StageSettings } from '../stages/settings.ts';
import { splitSweep } from '../sweep/split.ts';
import { attempt, jobId, type Journal } from './attempt.ts';
import type { Findings } from './findings.ts';
import { plan } from './plan.ts';
import { RetryPolicy } from './retry-policy.ts';
import type { StageTask } from './stage-task.ts';

/** When agents or money are short, findings that are under way are finished before more are sought. */
const DISPATCH_ORDER: Stage[] = ['report', 'trace', 'dedupe', 'validate', 'feedback', 'recon', 'hunt', 'gapfill'];
/** A stage's first session runs alone until its first reply has put the shared prompt in the cache, or this long. */
const CACHE_WAIT_MS = 15_000;

export interface Clock {
  now(): number;
  /** Gives a function that cancels the call. */
  after(ms: number, call: () => void): () => void;
}

export interface SchedulerOptions {
  audit: Audit;
  source: Source;
  stages: Record<Stage, StageSettings>;
  /** For all stages together. */
  maxConcurrency: number;
  /** Sit out usage limits and outages, however long. */
  wait: boolean;
  executor: Executor;
  ledger: Ledger;
  journal: Journal;
  clock: Clock;
  signal: AbortSignal;
  onNotice(text: string): void;
}

export type Stop = { state: 'finished' | 'interrupted' | 'budget' } | { state: 'outage'; outage: Outage };

/** Asks each question as soon as it can be asked, until none is left or the run has to stop. */
export class Scheduler {
  readonly running = new Set<StageTask>();
  readonly #options: SchedulerOptions;
  readonly #retries: RetryPolicy;
  readonly #abort = new AbortController();
  readonly #sessions = new Map<Stage, Omit<SessionSpec, 'prompt'>>();
  /** When each stage may fan out. */
  readonly #cachedAt = new Map<Stage, number>();
  #findings: Findings = { byKey: new Map(), groups: [] };
  #stale = true;
  #failure: { error: unknown } | undefined;
  #wake = (): void => {};

  constructor(options: SchedulerOptions) {
    this.#options = options;
    this.#retries = new RetryPolicy(options);
  }

  async run(): Promise<Stop> {
    const { audit, clock, signal } = this.#options;
    const interrupt = (): void => this.#cancel();
    setMaxListeners(0, this.#abort.signal);
    signal.addEventListener('abort', interrupt);
    if (signal.aborted) this.#cancel();
    for (;;) {
      const woken = new Promise<void>((resolve) => (this.#wake = resolve));
      const wakeAt = this.#step();
      if (this.running.size === 0 && wakeAt === Infinity) break;
      const cancelTimer = wakeAt === Infinity ? undefined : clock.after(wakeAt - clock.now(), this.#wake);
      await woken;
      cancelTimer?.();
    }
    signal.removeEventListener('abort', interrupt);
    if (this.#failure) throw this.#failure.error;
    if (audit.tasks.all.every(({ state }) => state !== 'pending')) return { state: 'finished' };
    if (signal.aborted) return { state: 'interrupted' };
    const { halt } = this.#retries;
    return halt ? { state: 'outage', outage: halt } : { state: 'budget' };
  }

  /** Gives the time at which to look again if nothing happens before. */
  #step(): number {
    try {
      if (this.#stale && !this.#failure) {
        this.#stale = false;
        const { added, findings } = plan(this.#options.audit);
        this.#findings = findings;
        if (added.length > 0) this.#options.journal.save(added);
      }
      return this.#dispatch();
    } catch (error) {
      this.#cancel({ error });
      return Infinity;
    }
  }

  #dispatch(): number {
    const { audit, stages, maxConcurrency, ledger, clock } = this.#options;
    if (this.#abort.signal.aborted || this.#retries.halt || ledger.exhausted) return Infinity;
    let wakeAt = Infinity;
    for (const stage of DISPATCH_ORDER) {
      const waiting = audit.tasks.pending(stage).filter((task) => !this.running.has(task));
      let busy = [...this.running].filter((task) => task.stage === stage).length;
      for (const task of waiting.sort((a, b) => urgency(a) - urgency(b))) {
        const heldUntil = this.#retries.heldUntil();
        if (heldUntil !== undefined) return heldUntil;
        if (busy >= stages[stage].concurrency) break;
        if (this.running.size >= Math.min(maxConcurrency, this.#retries.pace) || !this.#affords(stage)) return wakeAt;
        const cachedAt = this.#cachedAt.get(stage) ?? Infinity;
        if (cachedAt > clock.now()) {
          if (busy > 0) {
            wakeAt = Math.min(wakeAt, cachedAt);
            break;
          }
          this.#cachedAt.set(stage, clock.now() + CACHE_WAIT_MS);
        }
        busy++;
        this.running.add(task);
        void this.#task(task);
      }
    }
    return wakeAt;
  }

  /** A hunt also needs room for checking what it and those before it find, or the budget would buy only claims. */
  #affords(stage: Stage): boolean {
    const { audit, ledger } = this.#options;
    if (stage !== 'hunt' || ledger.limitUsd === 0 || this.running.size === 0) return ledger.admits(stage);
    const hunts = [...this.running].filter((task) => task.stage === 'hunt').length + 1;
    const validations = audit.tasks.pending('validate');
    const queued = [...validations, ...audit.tasks.pending('trace')].filter((task) => !this.running.has(task));
    const owed = [
      ...queued.map((task) => task.stage),
      ...Array<Stage>(hunts).fill('validate'),
      ...Array<Stage>(hunts + validations.length).fill('trace'),
    ];
    const reserved = owed.map((kind) => ledger.open(kind));
    const admitted = ledger.admits(stage);
    for (const reservation of reserved) reservation.close(false);
    return admitted;
  }

  async #task(task: StageTask): Promise<void> {
    const { audit, source, executor, journal, ledger } = this.#options;
    const reservation = ledger.open(task.stage);
    const id = jobId({ audit }, task);
    let end: SessionEnd | undefined;
    try {
      end = await attempt(task, {
        audit,
        source,
        executor,
        journal,
        reservation,
        findings: this.#findings,
        session: this.#sessionOf(task.stage),
        signal: this.#abort.signal,
        onReply: () => this.#noteReply(task.stage),
        onWait: (message, until) => this.#retries.noteWait(message, until),
        onAnswer: () => this.#replan(),
        onError: (error) => this.#cancel({ error }),
      });
      const otherHalf = splitSweep(task, end);
      if (otherHalf === undefined) this.#retries.judge(task, end, this.running.size);
      if (task.state !== 'done') journal.save(otherHalf && audit.tasks.add(otherHalf) ? [task, otherHalf] : [task]);
      executor.forget(id);
    } catch (error) {
      this.#cancel({ error });
    }
    reservation.close(end?.kind === 'finished');
    this.running.delete(task);
    if (task.state === 'done') this.#wake();
    else this.#replan();
  }

  #sessionOf(stage: Stage): Omit<SessionSpec, 'prompt'> {
    const { audit, stages } = this.#options;
    const recon = stage === 'recon' ? undefined : audit.tasks.of('recon')[0]?.result;
    const session = this.#sessions.get(stage) ?? stageSession(stage, stages[stage], { ...audit.run, recon });
    this.#sessions.set(stage, session);
    return session;
  }

  #noteReply(stage: Stage): void {
    if (this.#cachedAt.get(stage) === -Infinity) return;
    this.#cachedAt.set(stage, -Infinity);
    this.#wake();
  }

  #replan(): void {
    this.#stale = true;
    this.#wake();
  }

  #cancel(failure?: { error: unknown }): void {
    this.#failure ??= failure;
    this.#abort.abort();
    this.#wake();
  }
}

function urgency(task: StageTask): number {
  return task.stage === 'hunt' ? task.task.priority : 0;
}
