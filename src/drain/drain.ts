import type { DrainState } from '../events/event.ts';
import { coalesce } from '../support/coalesce.ts';
import { EXIT, messageOf } from '../support/errors.ts';
import { clipStart } from '../support/text.ts';
import type { Backlog, Bead } from '../tracker/tracker.ts';
import { watchTracker } from '../tracker/watch.ts';
import { backlogChanges } from './backlog-changes.ts';
import { adoptLostClaims, isOurs, settleClaim } from './claims.ts';
import { type DrainContext, placeAt } from './context.ts';
import { Dispatcher } from './dispatcher.ts';
import type { BeadNode, BeadReport, DrainHandle, DrainStatus } from './handle.ts';
import { retryBeads } from './retry.ts';
import { planQueue, type Queue } from './selection.ts';
import { coderSession } from './sessions.ts';
import { beadCounts, beadNodes, beadReport, epicProgress, type Snapshot } from './views.ts';

/** A tracker file that is being saved, or a tracker that is briefly away, is read again before anyone is told. */
const TROUBLE_RETRIES = 3;
const TROUBLE_RETRY_MS = 500;

type Standing = Pick<DrainStatus, 'state' | 'reason' | 'until'>;

export interface DrainResult {
  exitCode: number;
  reason: string;
}

/** The drain's loop. Every event wakes it; it then reads the tracker, decides, and sleeps until the next. */
export class Drain implements DrainHandle {
  readonly #context: DrainContext;
  readonly #untilEmpty: boolean;
  readonly #wake = coalesce(() => this.#tick());
  readonly #dispatcher: Dispatcher;
  readonly #background = new AbortController();
  readonly #seenClaims = new WeakSet<Bead>();
  #backlog: Backlog;
  #queue: Queue;
  /** What `#queue` was planned from, other than the backlog. */
  #plannedAt = -1;
  #graph: { key: unknown[]; nodes: BeadNode[] } | undefined;
  #standing: Standing = { state: 'idle' };
  #paused = false;
  #trouble: { message: string; count: number } | undefined;
  #stopping: (Partial<DrainResult> & { reason: string }) | undefined;
  #prepared = false;
  #timer: NodeJS.Timeout | undefined;
  #graceTimer: NodeJS.Timeout | undefined;
  #finish: (() => void) | undefined;

  constructor(context: DrainContext, backlog: Backlog, untilEmpty: boolean) {
    this.#context = context;
    this.#untilEmpty = untilEmpty;
    this.#dispatcher = new Dispatcher(context, this.#wake);
    this.#backlog = backlog;
    this.#queue = this.#plan();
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
    const key = [this.#backlog, this.#queue, this.#dispatcher.attempts.size, this.#context.ledger.spentUsd];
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
    this.#plannedAt = -1;
    this.#wake();
    return ids;
  }

  readonly book = (usd: number): boolean => {
    const tab = this.#context.ledger.open('observer');
    tab.close(false);
    this.#wake();
    return tab.book(usd);
  };

  async #tick(): Promise<void> {
    if (this.#finish === undefined) return;
    const { config, outages, ledger } = this.#context;
    const dispatcher = this.#dispatcher;
    const { ended } = dispatcher;
    clearTimeout(this.#timer);
    await this.#read();
    // The end of an attempt wakes us again, to read what it changed.
    if (ended !== dispatcher.ended) return;

    const now = Date.now();
    const hold = outages.holdAt(now);
    const held = hold !== undefined || this.#paused || this.#trouble !== undefined;
    if (!held && this.#stopping === undefined) dispatcher.dispatch(this.#queue);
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
    const retrying = this.#trouble !== undefined && this.#trouble.count < TROUBLE_RETRIES;
    const changesIn = Math.min(hold?.until ?? Infinity, this.#trouble ? Infinity : this.#queue.changesAt) - now;
    this.#timer = setTimeout(
      this.#wake,
      Math.min(retrying ? TROUBLE_RETRY_MS : config.workqueue.poll_interval, Math.max(changesIn, 1)),
    );
  }

  /** Hands back claims that no attempt holds, and brings the backlog and the queue up to date. */
  async #read(): Promise<void> {
    const { tracker, state, bus, config, diagnostics } = this.#context;
    const dispatcher = this.#dispatcher;
    try {
      for (const record of state.records.values()) {
        if (record.claim === undefined || dispatcher.attempts.has(record.id)) continue;
        this.#plannedAt = -1;
        await settleClaim(this.#context, record);
      }
      const { ended } = dispatcher;
      const claimed = [...dispatcher.attempts.values()].filter(({ holdsClaim }) => holdsClaim);
      const before = this.#backlog;
      this.#backlog = await tracker.read();
      this.#trouble = undefined;
      if (before !== this.#backlog && config.bdactivity.enabled)
        for (const event of backlogChanges(before, this.#backlog)) bus.emit(event);
      if (ended !== dispatcher.ended) return;
      dispatcher.reconcile(this.#backlog, claimed);
      if (await this.#adoptLostClaims()) return await this.#read();
      if (before === this.#backlog && this.#plannedAt === dispatcher.ended && Date.now() < this.#queue.changesAt)
        return;
      this.#plannedAt = dispatcher.ended;
      this.#queue = this.#plan();
      diagnostics.debug('Read the tracker', { beads: this.#backlog.beads.size, ready: this.#queue.ready.length });
    } catch (error) {
      this.#trouble = { message: messageOf(error), count: (this.#trouble?.count ?? 0) + 1 };
    }
  }

  /** Looks at each version of a bead once. True when there are claims to hand back. */
  async #adoptLostClaims(): Promise<boolean> {
    const { records } = this.#context.state;
    const lost = (bead: Bead): boolean =>
      isOurs(bead) &&
      !this.#dispatcher.attempts.has(bead.id) &&
      !records.get(bead.id)?.claim &&
      !this.#seenClaims.has(bead);
    const beads = [...this.#backlog.beads.values()].filter(lost);
    await adoptLostClaims(this.#context, beads);
    for (const bead of beads) this.#seenClaims.add(bead);
    return beads.some(({ id }) => records.get(id)?.claim);
  }

  #plan(): Queue {
    const { config, state, guard } = this.#context;
    const { records, focus } = state;
    return planQueue({ backlog: this.#backlog, settings: config.workqueue, records, focus, now: Date.now(), guard });
  }

  /** Called when nothing is running. */
  #reasonToStop(): (Partial<DrainResult> & { reason: string }) | undefined {
    const { state, reason } = this.#stand();
    const empty = this.#trouble === undefined && this.#queue.ready.length + this.#queue.backingOff.size === 0;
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
    if (this.#trouble !== undefined && this.#trouble.count >= TROUBLE_RETRIES)
      return { state: 'paused', reason: this.#trouble.message };
    if (hold !== undefined && hold.until === undefined)
      return { state: 'paused', reason: pauseReason(hold.message, this.#untilEmpty) };
    if (this.#paused) return { state: 'paused' };
    if (hold !== undefined) return { state: 'waiting', reason: hold.message, until: at(hold.until) };
    const state: DrainState = this.#dispatcher.busy.length > 0 ? 'working' : 'idle';
    const reason =
      executor.workers()?.length === 0 ? 'no worker is connected; run `atari worker` on another machine' : undefined;
    return { state, reason, until: state === 'idle' ? at(this.#queue.nextRetryAt) : undefined };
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
      backlog: this.#backlog,
      queue: this.#queue,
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
