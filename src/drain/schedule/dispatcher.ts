import type { Config } from '../../config/schema.ts';
import type { Ledger } from '../../jobs/ledger.ts';
import type { OutageHold } from '../../jobs/outage-hold.ts';
import { type Backlog, isFinished } from '../../tracker/tracker.ts';
import { nextStep } from '../bead/next-step.ts';
import { claimOf } from '../bead/record.ts';
import type { StateStore } from '../state/store.ts';
import type { BeadDriver, RunEnd } from './bead-driver.ts';
import type { RunScope } from './run-scope.ts';
import { isMoreUrgent, pickOrder, type Queue, type ReadyBead } from './selection.ts';

/** So many different beads failing in a row points to a cause that is none of theirs. */
const FAILURES_IN_A_ROW = 5;
/** Finished beads may wait for the gates, up to this many for each worker. More would only breed conflicts. */
const BEADS_PER_WORKER = 4;

export interface DispatcherParts {
  config: Pick<Config, 'workers' | 'workqueue'>;
  scope: RunScope;
  driver: BeadDriver;
  store: StateStore;
  ledger: Ledger;
  outages: OutageHold;
}

/** Gives ready beads to free workers, and keeps count of how their attempts end. */
export class Dispatcher {
  /** Beads that this run took up and did not land. */
  readonly unfinished = new Set<string>();
  readonly #parts: DispatcherParts;
  readonly #picked = new Map<string, ReadyBead>();
  readonly #failedInARow = new Set<string>();

  constructor(parts: DispatcherParts) {
    this.#parts = parts;
    for (const id of parts.scope.namedWork)
      if (parts.store.record(id).stage.kind !== 'waiting') this.unfinished.add(id);
  }

  /** The beads that are getting on by themselves, and wait for no person. */
  get underWay(): string[] {
    const { driver, store } = this.#parts;
    const runs = driver.runs.values().filter(({ id, busy }) => busy || store.record(id).stage.kind !== 'waiting');
    return runs.map(({ id }) => id).toArray();
  }

  /** The beads that cannot land until the user clears something, and are handed back at a stop. */
  get blocked(): { id: string; holdsUpAll: boolean }[] {
    return this.#parts.store.claimed.flatMap(({ id, stage }) =>
      stage.kind === 'waiting' && stage.ticket.waitsIn === 'this_run' ? { id, ...stage.ticket } : [],
    );
  }

  /** Whether so much is waiting to land that more work would only pile up behind it. */
  get stalled(): boolean {
    const { blocked, underWay } = this;
    return (
      underWay.length + blocked.length >= this.#parts.config.workers * BEADS_PER_WORKER ||
      blocked.some(({ holdsUpAll }) => holdsUpAll)
    );
  }

  /** A bead that comes back for a repair gets a worker before any new bead does. */
  carryOn(): void {
    const { driver, store } = this.#parts;
    for (const { id, stage } of store.claimed) if (stage.kind === 'working') driver.carryOn(id);
  }

  dispatch(queue: Queue): void {
    const { config, scope, driver, ledger, store } = this.#parts;
    for (const id of this.#picked.keys()) if (!driver.runs.has(id)) this.#picked.delete(id);
    const unstarted = queue.ready
      .slice(0, driver.runs.size + config.workers)
      .filter(({ bead }) => !driver.runs.has(bead.id) && !scope.overLimit(bead.id));
    let started = 0;
    for (const ready of unstarted) {
      if (driver.freeWorker() === undefined || this.stalled || !ledger.admits('bead')) break;
      if (scope.overLimit(ready.bead.id)) continue;
      scope.noteStart(ready.bead.id);
      this.#picked.set(ready.bead.id, ready);
      driver.start(ready.bead);
      started++;
    }
    const inPlay = [...this.underWay.flatMap((id) => this.#picked.get(id) ?? []), ...queue.ready.slice(0, 1)];
    store.focus = inPlay.toSorted(pickOrder(config.workqueue, store.focus))[0]?.top.id;
    if (config.workqueue.eager_switch && driver.freeWorker() === undefined) this.#makeRoom(unstarted.slice(started));
  }

  count(id: string, end: RunEnd): void {
    const { result } = end;
    // A landed bead leaves this set once the tracker shows it closed. To wait as the user asked is to be done.
    if (result === 'waiting' && !end.held) this.unfinished.delete(id);
    else this.unfinished.add(id);
    if (result === 'landed' || result === 'waiting') this.#failedInARow.clear();
    if (result !== 'failed' && result !== 'released') return;
    if (this.#failedInARow.add(id).size < FAILURES_IN_A_ROW) return;
    const ids = [...this.#failedInARow].join(', ');
    this.#parts.outages.pause(
      `Five different beads failed in a row (${ids}). Look for a common cause in their comments.`,
    );
  }

  async handBackAll(): Promise<void> {
    const { driver } = this.#parts;
    for (const id of driver.runs.keys()) {
      driver.interrupt(id, 'no drain is running');
      await driver.rested(id);
    }
  }

  forgetFailures(): void {
    this.#failedInARow.clear();
  }

  /** Forgets the beads that are finished, and those that a person has taken over. */
  forgetFinished(backlog: Backlog): void {
    const { driver, store } = this.#parts;
    for (const id of [...store.records.keys(), ...this.unfinished]) {
      const bead = backlog.beads.get(id);
      if (bead === undefined || driver.runs.has(id) || claimOf(store.record(id))) continue;
      if (isFinished(bead)) store.forget(id);
      if (isFinished(bead) || bead.status === 'in_progress') this.unfinished.delete(id);
    }
  }

  /** Interrupts the lowest-ranked session for each strictly more urgent bead that has no worker coming. */
  #makeRoom(urgent: ReadyBead[]): void {
    const { config, driver, store } = this.#parts;
    const seated = [...driver.runs.values()].filter(({ worker }) => worker !== undefined);
    const leaving = seated.filter(({ signal }) => signal.aborted);
    const victims = seated
      .filter((run) => !leaving.includes(run) && ['rest', 'claim', 'session'].includes(nextStep(store.record(run.id))))
      .flatMap(({ id }) => this.#picked.get(id) ?? [])
      .sort(pickOrder(config.workqueue, store.focus));
    for (const ready of urgent.slice(leaving.length)) {
      const victim = victims.pop();
      if (victim === undefined || !isMoreUrgent(ready, victim, config.workqueue)) return;
      driver.interrupt(victim.bead.id, `${ready.bead.id} is more urgent`);
    }
  }
}
