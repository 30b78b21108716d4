import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { BudgetReservation } from '../jobs/ledger.ts';
import type { Bead } from '../tracker/tracker.ts';
import { branchOf, type DrainContext } from './context.ts';
import type { ActiveBead } from './handle.ts';
import type { Change, Landing } from './landing.ts';
import type { MergeQueue } from '../landing/merge-queue.ts';
import { startAfresh } from './retry.ts';
import type { Seats } from './seats.ts';
import type { Candidate } from './selection.ts';
import { Sessions } from './sessions.ts';
import type { BeadRecord, Progress } from './state-format.ts';
import { cutShort, type Ending, type Next } from './steps.ts';

/** What the attempts of one run share. */
export interface Shop {
  seats: Seats;
  landing: Landing;
  queue: MergeQueue<Change>;
  /** Says that a worker or some of the budget has become free. */
  wake(this: void): void;
}

/** What one attempt holds while it runs: a worker, a share of the budget and the bead's record. */
export class Attempt implements Candidate {
  readonly context: DrainContext;
  readonly shop: Shop;
  readonly bead: Bead;
  readonly top: Bead;
  readonly record: BeadRecord;
  readonly progress: Progress;
  readonly view: ActiveBead;
  readonly sessions: Sessions;
  /** True while the tracker should show the bead as ours. */
  holdsClaim = false;
  /** True while git refuses to land it for a reason that would stop any other bead too. */
  holdsUpAll = false;
  readonly #reservation: BudgetReservation;
  readonly #stop = new AbortController();

  /** Takes a free worker. */
  constructor(context: DrainContext, shop: Shop, { bead, top }: Candidate) {
    const record = context.state.record(bead.id);
    if (record.abandoned) startAfresh(record);
    if (record.progress === undefined) record.attempts++;
    record.progress ??= newProgress();
    this.context = context;
    this.shop = shop;
    this.bead = bead;
    this.top = top;
    this.record = record;
    this.progress = record.progress;
    this.#reservation = context.ledger.open('bead');
    const started = {
      started_at: new Date().toISOString(),
      cost_usd: record.costUsd,
      turn: 0,
      attempt: record.attempts,
    };
    this.view = { id: bead.id, title: bead.title, worker: shop.seats.take(), phase: 'preparing', ...started };
    this.sessions = new Sessions(context, {
      bead,
      record,
      reservation: this.#reservation,
      view: this.view,
      signal: this.signal,
    });
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** Stops at once. The work is kept, and no attempt is spent. */
  interrupt(reason: string): void {
    this.#stop.abort(reason);
  }

  /** Gets a worker for a paid session, or says why there can be none now. */
  async waitToSpend(): Promise<Ending | undefined> {
    const { ledger, outages } = this.context;
    this.view.worker ??= await this.shop.seats.wait(this.signal);
    if (this.signal.aborted) return cutShort({ kind: 'cancelled' });
    if (ledger.exhausted || this.sessions.overBeadBudget) return cutShort({ kind: 'budget' });
    return outages.holdAt(Date.now()) && { result: 'interrupted', reason: 'all work is on hold' };
  }

  /** Frees the worker, and takes the same step again once the obstacle is gone. */
  async waitForUser(reason: string, persists: () => Promise<boolean>): Promise<Next> {
    const { bus, config } = this.context;
    const { id } = this.view;
    if (this.view.activity !== reason) {
      const message = `${id} cannot land, because ${reason}. It goes on once that is cleared, and is kept on ${branchOf(id)}.`;
      bus.emit({ type: 'error', bead_id: id, message, needs_person: true });
    }
    Object.assign(this.view, { phase: 'blocked', activity: reason });
    this.leaveSeat(true);
    do await sleep(config.workqueue.poll_interval, undefined, { signal: this.signal }).catch(() => {});
    while (!this.signal.aborted && (await persists()));
    return this.signal.aborted ? { result: 'unlanded', reason } : this.progress.step;
  }

  /** `finished` says that the work has cost all that it is likely to. */
  leaveSeat(finished: boolean): void {
    this.#reservation.close(finished);
    if (this.view.worker !== undefined) this.shop.seats.give(this.view.worker);
    this.view.worker = undefined;
    this.shop.wake();
  }
}

export function newProgress(): Progress {
  const nothingSaid = { sessionId: undefined, verdict: undefined, summary: undefined, problem: undefined };
  return { step: 'work', jobId: randomUUID(), batches: 1, repairs: 0, lastWords: [], denials: [], ...nothingSaid };
}
