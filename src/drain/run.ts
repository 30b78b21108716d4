import type { Config } from '../config/schema.ts';
import type { EventBus } from '../events/bus.ts';
import type { Diagnostics } from '../events/diagnostics.ts';
import type { Executor } from '../jobs/job.ts';
import type { Ledger } from '../jobs/ledger.ts';
import type { Lander } from '../landing/lander.ts';
import { EXIT, messageOf } from '../support/errors.ts';
import type { Tracker } from '../tracker/tracker.ts';
import type { Drain, StopCause } from './drain.ts';
import type { ActionResult, BeadActions, BeadNode, BeadReport, DrainHandle, DrainStatus, InboxItem } from './handle.ts';
import { describeLag, type ProjectSite } from './landing-site.ts';
import type { Publisher } from './publisher.ts';
import type { Dispatcher } from './schedule/dispatcher.ts';
import type { RunSummary } from './state/format.ts';
import type { StateStore } from './state/store.ts';
import type { DrainViews } from './views.ts';

export interface DrainRunParts {
  config: Pick<Config, 'workers' | 'bdactivity'>;
  site: ProjectSite;
  drain: Drain;
  views: DrainViews;
  dispatcher: Dispatcher;
  store: StateStore;
  tracker: Tracker;
  executor: Executor;
  lander: Lander;
  ledger: Ledger;
  bus: EventBus;
  diagnostics: Diagnostics;
  person: Pick<DrainHandle, 'inbox' | 'retry' | 'tell' | 'approve' | 'undo'>;
  beads: BeadActions;
  publisher: Publisher;
}

/** One run of the drain, from its start to its exit code, and all that can be asked of it meanwhile. */
export class DrainRun implements DrainHandle {
  readonly beads: BeadActions;
  readonly #parts: DrainRunParts;

  constructor(parts: DrainRunParts) {
    this.#parts = parts;
    this.beads = parts.beads;
  }

  /** Gives the exit code. */
  async run(): Promise<number> {
    const { config, site, drain, dispatcher, store, tracker, lander, bus, diagnostics, publisher } = this.#parts;
    const { branch } = site.repo;
    const run: RunSummary = { startedAt: new Date().toISOString(), branch, landed: 0, costUsd: 0 };
    const setAside = store.setAside();
    store.run = run;
    publisher.emit({ type: 'drain.start', branch, workers: config.workers, gates: site.commands.verify });
    if (setAside !== undefined) publisher.emit({ type: 'error', message: setAside, needs_person: true });
    const [lag] = await Promise.all([lander.remote ? undefined : describeLag(site.repo), this.#recover()]);
    if (lag !== undefined) publisher.emit({ type: 'notice', message: lag });
    bus.subscribe(({ type }) => {
      if (type === 'bead.landed') run.landed++;
      // The standing depends on whether remote workers are connected.
      if (type === 'notice') drain.wake();
    });
    const onError = (message: string, retryInMs: number): void => diagnostics.warn(message, { retry_in_ms: retryInMs });
    const watcher = tracker.watch({ settings: config.bdactivity, onChange: drain.wake, onError });
    const cause = await drain.run();
    watcher.close();
    await lander.close();

    const isComplete = dispatcher.unfinished.size === 0 && store.claimed.every(({ stage }) => stage.kind === 'waiting');
    const { reason, exitCode = isComplete ? EXIT.done : EXIT.incomplete } = cause;
    run.stopReason = reason;
    await store.save().catch((error: unknown) => diagnostics.error(messageOf(error)));
    for (const message of lander.remarks()) publisher.emit({ type: 'notice', message });
    const cost = { cost_usd: run.costUsd, cost_guessed: run.costIsGuess };
    publisher.emit({ type: 'drain.stop', reason, landed: run.landed, ...cost, exit_code: exitCode });
    return exitCode;
  }

  status(): DrainStatus {
    const { config, site, drain, views, store, ledger, executor, publisher } = this.#parts;
    return publisher.mask({
      ...drain.standing(),
      pid: process.pid,
      started_at: store.run?.startedAt,
      branch: site.repo.branch,
      workers: config.workers,
      epic: views.epic(),
      active: views.active(),
      counts: views.counts(),
      cost_usd: ledger.spentUsd,
      cost_guessed: store.run?.costIsGuess,
      budget_usd: ledger.limitUsd,
      remote_workers: executor.workers(),
    });
  }

  graph(): readonly BeadNode[] {
    return this.#parts.views.graph();
  }

  report(id: string): Promise<BeadReport | undefined> {
    return this.#parts.views.report(id);
  }

  pause(): void {
    this.#parts.drain.pause();
  }

  resume(): void {
    this.#parts.drain.resume();
  }

  stop(force: boolean, because?: StopCause): void {
    this.#parts.drain.stop(force, because);
  }

  inbox(): Promise<InboxItem[]> {
    return this.#parts.person.inbox();
  }

  retry(id?: string): Promise<string[]> {
    return this.#parts.person.retry(id).finally(this.#parts.drain.wake);
  }

  tell(id: string, text: string): Promise<ActionResult> {
    return this.#parts.person.tell(id, text).finally(this.#parts.drain.wake);
  }

  approve(id: string, shown?: string): Promise<ActionResult> {
    return this.#parts.person.approve(id, shown);
  }

  undo(id: string): Promise<ActionResult> {
    return this.#parts.person.undo(id).finally(this.#parts.drain.wake);
  }

  book(usd: number, guessed = false): boolean {
    const { ledger, store, drain } = this.#parts;
    const reservation = ledger.open('observer');
    reservation.close(false);
    store.noteCost(usd, guessed);
    drain.wake();
    return reservation.book(usd);
  }

  /** For a drain that was opened for a person's action and never run: hands back what that left unfinished. */
  async close(): Promise<void> {
    const { dispatcher, lander, store } = this.#parts;
    await dispatcher.handBackAll();
    await lander.close();
    await store.save();
  }

  /** Takes up what the last run left. What fails here is tried again by the bead that needs it. */
  async #recover(): Promise<void> {
    const { store, executor, lander, site, publisher } = this.#parts;
    const report = (error: unknown): void => publisher.emit({ type: 'error', message: messageOf(error) });
    for (const { id } of store.claimed) void store.apply(id, { kind: 'restarted' });
    await store.save().catch(report);
    await executor.recover?.(site.placeAt(await lander.tip())).catch(report);
  }
}
