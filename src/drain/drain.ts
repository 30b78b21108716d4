import type { Config } from '../config/schema.ts';
import type { DrainState } from '../events/event.ts';
import type { Executor } from '../jobs/job.ts';
import type { Ledger } from '../jobs/ledger.ts';
import type { OutageHold } from '../jobs/outage-hold.ts';
import { coalesce } from '../support/coalesce.ts';
import { EXIT } from '../support/errors.ts';
import { clip } from '../support/text.ts';
import type { DrainStatus } from './handle.ts';
import type { Publisher } from './publisher.ts';
import { type AgentHolds, joinHolds } from './schedule/agent-holds.ts';
import type { BacklogSync } from './schedule/backlog-sync.ts';
import type { BeadDriver } from './schedule/bead-driver.ts';
import type { Dispatcher } from './schedule/dispatcher.ts';
import type { Preflight } from './schedule/preflight.ts';

const TROUBLE_RETRY_MS = 500;
const STOPPING = 'atari is stopping';

export type Standing = Pick<DrainStatus, 'state' | 'reason' | 'until'>;

/** Without an exit code, how the beads fared decides it. */
export interface StopCause {
  reason: string;
  exitCode?: number;
}

export interface DrainParts {
  config: Pick<Config, 'workqueue' | 'shutdown'>;
  untilEmpty: boolean;
  sync: BacklogSync;
  dispatcher: Dispatcher;
  driver: BeadDriver;
  preflight: Preflight;
  ledger: Ledger;
  outages: OutageHold;
  agents: AgentHolds;
  executor: Pick<Executor, 'workers'>;
  publisher: Publisher;
}

/** The drain's loop. Every event wakes it; it then reads the tracker, decides, and sleeps until the next. */
export class Drain {
  readonly wake = coalesce(() => this.#tick());
  readonly #parts: DrainParts;
  readonly #background = new AbortController();
  readonly #stopped = Promise.withResolvers<StopCause>();
  #standing: Standing = { state: 'idle' };
  #running = false;
  #paused = false;
  #stopping: StopCause | undefined;
  #timer: NodeJS.Timeout | undefined;
  #graceTimer: NodeJS.Timeout | undefined;

  constructor(parts: DrainParts) {
    this.#parts = parts;
    parts.driver.listener = { onChange: this.wake, onEnd: (id, ending) => parts.dispatcher.count(id, ending) };
  }

  get stopped(): AbortSignal {
    return this.#background.signal;
  }

  /** Resolves when the drain has stopped, and has handed back its claims as far as it could. */
  async run(): Promise<StopCause> {
    this.#running = true;
    this.wake();
    const cause = await this.#stopped.promise;
    clearTimeout(this.#graceTimer);
    this.#background.abort();
    this.#show({ state: 'stopped' });
    return cause;
  }

  pause(): void {
    this.#paused = true;
    this.wake();
  }

  resume(): void {
    const { outages, agents, dispatcher, preflight } = this.#parts;
    if (outages.holdAt(Date.now())) preflight.repeat();
    this.#paused = false;
    outages.clear();
    agents.clear();
    dispatcher.forgetFailures();
    this.wake();
  }

  /** `because` overrides the reason and the exit code, as a signal does. */
  stop(force: boolean, because?: StopCause): void {
    const { config, dispatcher, driver } = this.#parts;
    this.#stopping = because ?? this.#stopping ?? { reason: 'it was asked to stop' };
    const interrupt = (): void => {
      for (const id of dispatcher.underWay) driver.interrupt(id, STOPPING);
    };
    if (force) interrupt();
    else if (this.#standing.state !== 'stopped')
      this.#graceTimer ??= setTimeout(interrupt, config.shutdown.graceful_timeout).unref();
    this.wake();
  }

  standing(): Standing {
    const { outages, executor, sync, dispatcher, preflight, untilEmpty } = this.#parts;
    const { ready, backingOff, held } = sync.queue;
    const agentHold = joinHolds(held.values());
    // What holds some beads is the whole drain's state only when no other is left to work on.
    const othersGoOn = ready.length + dispatcher.underWay.length + (agentHold?.until ? 0 : backingOff.size) > 0;
    const hold = outages.holdAt(Date.now()) ?? (othersGoOn ? undefined : agentHold);
    const at = (time: number | undefined): string | undefined =>
      time === undefined ? undefined : new Date(time).toISOString();
    if (this.#standing.state === 'stopped') return this.#standing;
    if (this.#stopping !== undefined) return { state: 'stopping' };
    if (sync.trouble?.lasting) return { state: 'paused', reason: sync.trouble.message };
    if (hold !== undefined && hold.until === undefined)
      return { state: 'paused', reason: pauseReason(hold.message, untilEmpty) };
    if (this.#paused) return { state: 'paused' };
    if (hold !== undefined) return { state: 'waiting', reason: hold.message, until: at(hold.until) };
    const checksTip = preflight.running && sync.queue.ready.length > 0;
    const state: DrainState = dispatcher.underWay.length > 0 || checksTip ? 'working' : 'idle';
    if (executor.workers()?.length === 0)
      return { state, reason: 'no worker is connected; run `atari worker` on another machine' };
    if (checksTip) return { state, reason: 'checking that set-up and gates pass before any request is paid for' };
    return { state, reason: agentHold?.message, until: state === 'idle' ? at(sync.queue.nextRetryAt) : undefined };
  }

  async #tick(): Promise<void> {
    if (!this.#running) return;
    const { config, sync, dispatcher, driver, outages } = this.#parts;
    clearTimeout(this.#timer);
    await sync.look();
    dispatcher.carryOn();
    if (!sync.isCurrent) return this.wake();

    const now = Date.now();
    const hold = outages.holdAt(now);
    if (dispatcher.underWay.length === 0) this.#stopping ??= this.#reasonToStop();
    if (hold === undefined && !this.#paused && sync.trouble === undefined && this.#stopping === undefined) this.#work();
    if (this.#stopping !== undefined && dispatcher.underWay.length === 0) {
      const { blocked } = dispatcher;
      for (const { id } of blocked) driver.interrupt(id, STOPPING);
      this.#running = blocked.length > 0;
      if (!this.#running) return this.#stopped.resolve(this.#stopping);
    }
    this.#show(this.standing());
    const changesIn = Math.min(hold?.until ?? Infinity, sync.trouble ? Infinity : sync.queue.changesAt) - now;
    const interval = sync.trouble?.lasting === false ? TROUBLE_RETRY_MS : config.workqueue.poll_interval;
    this.#timer = setTimeout(this.wake, Math.min(interval, Math.max(changesIn, 1)));
  }

  #work(): void {
    const { sync, dispatcher, preflight, ledger } = this.#parts;
    if (ledger.exhausted) return;
    if (preflight.passed) dispatcher.dispatch(sync.queue);
    else if (!preflight.running) void preflight.run(this.#background.signal).then(this.wake);
  }

  /** Called when nothing is running. */
  #reasonToStop(): StopCause | undefined {
    const { untilEmpty, sync, dispatcher, ledger } = this.#parts;
    const { state, reason } = this.standing();
    if (untilEmpty && state === 'paused' && reason !== undefined) {
      this.#show({ state, reason });
      return { reason: 'a person is needed', exitCode: EXIT.usage };
    }
    const { ready, backingOff, held } = sync.queue;
    if (untilEmpty && sync.trouble === undefined && ready.length + backingOff.size + held.size === 0)
      return { reason: 'queue empty' };
    if (untilEmpty && dispatcher.stalled) return { reason: 'nothing more can land' };
    if (!ledger.exhausted) return undefined;
    return { reason: 'the budget (budget.max_usd) is spent; start again to continue', exitCode: EXIT.budget };
  }

  #show(standing: Standing): void {
    const { state: from, reason, until } = this.#standing;
    if (from === standing.state && reason === standing.reason && until === standing.until) return;
    this.#standing = standing;
    const { state: to, ...why } = standing;
    this.#parts.publisher.emit({ type: 'drain.state_changed', from, to, ...why });
  }
}

function pauseReason(message: string, untilEmpty: boolean): string {
  return `${clip(message.trim(), 800)} Then ${untilEmpty ? 'start again' : 'run `atari resume`'}.`;
}
