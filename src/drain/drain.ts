import type { DrainState } from '../events/event.ts';
import { coalesce } from '../support/coalesce.ts';
import { EXIT, messageOf } from '../support/errors.ts';
import { clipStart } from '../support/text.ts';
import type { Backlog } from '../tracker/tracker.ts';
import { watchTracker } from '../tracker/watch.ts';
import { type DrainContext, placeAt } from './context.ts';
import { Dispatcher } from './dispatcher.ts';
import type { BeadNode, BeadReport, DrainHandle, DrainStatus } from './handle.ts';
import { Lookout } from './lookout.ts';
import { retryBeads } from './retry.ts';
import { coderSession } from './sessions.ts';
import { beadCounts, beadNodes, beadReport, epicProgress, type Snapshot } from './views.ts';

const TROUBLE_RETRY_MS = 500;

type Standing = Pick<DrainStatus, 'state' | 'reason' | 'until'>;

export interface DrainResult {
  exitCode: number;
  reason: string;
}

/** Without an exit code, how the beads fared decides it. */
type Stop = Pick<DrainResult, 'reason'> & Partial<DrainResult>;

/** The drain's loop. Every event wakes it; it then reads the tracker, decides, and sleeps until the next. */
export class Drain implements DrainHandle {
  readonly #context: DrainContext;
  readonly #untilEmpty: boolean;
  readonly #wake = coalesce(() => this.#tick());
  readonly #dispatcher: Dispatcher;
  readonly #background = new AbortController();
  readonly #lookout: Lookout;
  #graph: { key: unknown[]; nodes: BeadNode[] } | undefined;
  #standing: Standing = { state: 'idle' };
  #paused = false;
  #stopping: Stop | undefined;
  #prepared = false;
  #timer: NodeJS.Timeout | undefined;
  #graceTimer: NodeJS.Timeout | undefined;
  #finish: (() => void) | undefined;

  constructor(context: DrainContext, backlog: Backlog, untilEmpty: boolean) {
    this.#context = context;
    this.#untilEmpty = untilEmpty;
    this.#dispatcher = new Dispatcher(context, this.#wake);
    this.#lookout = new Lookout(context, this.#dispatcher, backlog);
  }

  /** Resolves when the drain has stopped and handed back all its claims. */
  async run(): Promise<DrainResult> {
    const { config, tracker, state, repo, bus, commands, executor, diagnostics, ledger } = this.#context;
    const run: NonNullable<typeof state.run> = {
      startedAt: new Date().toISOString(),
      branch: repo.branch,
      landed: 0,
      costUsd: 0,
    };
    state.run = run;
    bus.emit({ type: 'drain.start', branch: repo.branch, workers: config.workers, gates: commands.verify });
    // What fails here is tried again by the attempt that needs it.
    const report = (error: unknown): void => bus.emit({ type: 'error', message: messageOf(error) });
    await state.save().catch(report);
    await executor.recover?.(placeAt(this.#context, await this.#dispatcher.landing.tip())).catch(report);
    // The standing depends on whether remote workers are connected.
    bus.subscribe(({ type }) => type === 'notice' && this.#wake());
    const onError = (message: string, retryInMs: number): void => diagnostics.warn(message, { retry_in_ms: retryInMs });
    const watcher = watchTracker({ tracker, settings: config.bdactivity, onChange: this.#wake, onError });
    await new Promise<void>((resolve) => {
      this.#finish = resolve;
      this.#wake();
    });
    watcher.close();
    clearTimeout(this.#graceTimer);
    this.#background.abort();
    await this.#dispatcher.landing.idle();

    const unsettled = [...state.records.values()].some(({ claim }) => claim !== undefined);
    const incomplete = unsettled || this.#dispatcher.unfinished.size > 0;
    const { reason = '', exitCode = incomplete ? EXIT.incomplete : EXIT.done } = this.#stopping ?? {};
    Object.assign(run, { stopReason: reason, costUsd: ledger.spentUsd });
    await state.save().catch((error: unknown) => diagnostics.error(messageOf(error)));
    this.#show({ state: 'stopped' });
    bus.emit({ type: 'drain.stop', reason, landed: run.landed, cost_usd: ledger.spentUsd, exit_code: exitCode });
    return { exitCode, reason };
  }

  status(): DrainStatus {
    const { config, state, ledger, repo, executor } = this.#context;
    const snapshot = this.#snapshot();
    return {
      ...this.#stand(),
      pid: process.pid,
      started_at: state.run?.startedAt,
      branch: repo.branch,
      workers: config.workers,
      epic: epicProgress(snapshot),
      active: [...this.#dispatcher.attempts.values()].map(({ view }) => view),
      counts: beadCounts(snapshot),
      cost_usd: ledger.spentUsd,
      budget_usd: ledger.limitUsd,
      remote_workers: executor.workers(),
    };
  }

  graph(): readonly BeadNode[] {
    const key = [
      this.#lookout.backlog,
      this.#lookout.queue,
      this.#dispatcher.attempts.size,
      this.#context.ledger.spentUsd,
    ];
    if (!this.#graph?.key.every((part, index) => part === key[index]))
      this.#graph = { key, nodes: beadNodes(this.#snapshot()) };
    return this.#graph.nodes;
  }

  async report(id: string): Promise<BeadReport | undefined> {
    const node = this.graph().find((each) => each.id === id);
    return node && beadReport(this.#context, node);
  }

  pause(): void {
    this.#paused = true;
    this.#wake();
  }

  resume(): void {
    this.#paused = false;
    this.#context.outages.clear();
    this.#dispatcher.forgetFailures();
    this.#wake();
  }

  /** `because` overrides the reason and the exit code, as a signal does. */
  stop(force: boolean, because?: DrainResult): void {
    this.#stopping = because ?? this.#stopping ?? { reason: 'it was asked to stop' };
    const interrupt = (): void => {
      for (const attempt of this.#dispatcher.attempts.values()) attempt.interrupt('atari is stopping');
    };
    if (force) interrupt();
    else if (this.#standing.state !== 'stopped')
      this.#graceTimer ??= setTimeout(interrupt, this.#context.config.shutdown.graceful_timeout).unref();
    this.#wake();
  }

  async retry(id?: string): Promise<string[]> {
    const ids = await retryBeads(this.#context.state, this.#context.tracker, id);
    this.#lookout.replan();
    this.#wake();
    return ids;
  }

  readonly book = (usd: number): boolean => {
    const reservation = this.#context.ledger.open('observer');
    reservation.close(false);
    this.#wake();
    return reservation.book(usd);
  };

  async #tick(): Promise<void> {
    if (this.#finish === undefined) return;
    const { config, outages, ledger } = this.#context;
    const dispatcher = this.#dispatcher;
    const { ended } = dispatcher;
    clearTimeout(this.#timer);
    await this.#lookout.look();
    // The end of an attempt wakes us again, to read what it changed.
    if (ended !== dispatcher.ended) return;

    const now = Date.now();
    const hold = outages.holdAt(now);
    const held = hold !== undefined || this.#paused || this.#lookout.trouble !== undefined;
    if (!held && this.#stopping === undefined) dispatcher.dispatch(this.#lookout.queue);
    if (dispatcher.busy.length === 0) this.#stopping ??= this.#reasonToStop();
    if (this.#stopping === undefined && !held && !ledger.exhausted) this.#prepare();
    if (this.#stopping !== undefined && dispatcher.busy.length === 0) {
      for (const attempt of dispatcher.attempts.values()) attempt.interrupt('atari is stopping');
      if (dispatcher.attempts.size === 0) {
        this.#finish();
        this.#finish = undefined;
        return;
      }
    }
    this.#show(this.#stand());
    const retrying = this.#lookout.trouble?.lasting === false;
    const changesIn =
      Math.min(hold?.until ?? Infinity, this.#lookout.trouble ? Infinity : this.#lookout.queue.changesAt) - now;
    this.#timer = setTimeout(
      this.#wake,
      Math.min(retrying ? TROUBLE_RETRY_MS : config.workqueue.poll_interval, Math.max(changesIn, 1)),
    );
  }

  /** Called when nothing is running. */
  #reasonToStop(): Stop | undefined {
    const { state, reason } = this.#stand();
    const empty =
      this.#lookout.trouble === undefined &&
      this.#lookout.queue.ready.length + this.#lookout.queue.backingOff.size === 0;
    if (this.#untilEmpty && state === 'paused' && reason !== undefined) {
      this.#show({ state, reason });
      return { reason: 'a person is needed', exitCode: EXIT.usage };
    }
    if (this.#untilEmpty && empty) return { reason: 'queue empty' };
    if (this.#untilEmpty && this.#dispatcher.stalled) return { reason: 'nothing more can land' };
    if (!this.#context.ledger.exhausted) return undefined;
    return { reason: 'the budget (budget.max_usd) is spent; start again to continue', exitCode: EXIT.budget };
  }

  /** Once: makes a workspace ready for the gates and, if no session is starting, for the first session. */
  #prepare(): void {
    if (this.#prepared) return;
    this.#prepared = true;
    const context = this.#context;
    const { landing, attempts } = this.#dispatcher;
    const prepareSession = async (): Promise<void> => {
      const place = { ...placeAt(context, await landing.tip()), branch: 'atari/next' };
      if (attempts.size > 0 || this.#stopping !== undefined) return;
      context.executor.prepare?.({
        kind: 'session',
        id: 'next',
        place,
        session: { ...coderSession(context), prompt: '' },
      });
    };
    Promise.all([prepareSession(), landing.prepare(this.#background.signal)]).catch((error: unknown) => {
      context.diagnostics.debug('Workspaces could not be prepared ahead', { error });
    });
  }

  #stand(): Standing {
    const { outages, executor } = this.#context;
    const hold = outages.holdAt(Date.now());
    const at = (time: number | undefined): string | undefined =>
      time === undefined ? undefined : new Date(time).toISOString();
    if (this.#standing.state === 'stopped') return this.#standing;
    if (this.#stopping !== undefined) return { state: 'stopping' };
    if (this.#lookout.trouble?.lasting) return { state: 'paused', reason: this.#lookout.trouble.message };
    if (hold !== undefined && hold.until === undefined)
      return { state: 'paused', reason: pauseReason(hold.message, this.#untilEmpty) };
    if (this.#paused) return { state: 'paused' };
    if (hold !== undefined) return { state: 'waiting', reason: hold.message, until: at(hold.until) };
    const state: DrainState = this.#dispatcher.busy.length > 0 ? 'working' : 'idle';
    const reason =
      executor.workers()?.length === 0 ? 'no worker is connected; run `atari worker` on another machine' : undefined;
    return { state, reason, until: state === 'idle' ? at(this.#lookout.queue.nextRetryAt) : undefined };
  }

  #show(standing: Standing): void {
    const { state: from, reason, until } = this.#standing;
    if (from === standing.state && reason === standing.reason && until === standing.until) return;
    this.#standing = standing;
    this.#context.bus.emit({
      type: 'drain.state_changed',
      from,
      to: standing.state,
      reason: standing.reason,
      until: standing.until,
    });
  }

  #snapshot(): Snapshot {
    return {
      backlog: this.#lookout.backlog,
      queue: this.#lookout.queue,
      state: this.#context.state,
      running: this.#dispatcher.attempts,
    };
  }
}

/** The cause and what to do come first, and the end of any output after them. */
function pauseReason(message: string, untilEmpty: boolean): string {
  const [cause, ...output] = message.split('\n');
  return [`${cause} Then ${untilEmpty ? 'start again' : 'run `atari resume`'}.`, clipStart(output.join('\n'), 600)]
    .join('\n')
    .trim();
}
