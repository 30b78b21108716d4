import { messageOf } from '../support/errors.ts';
import type { Backlog, Bead } from '../tracker/tracker.ts';
import { backlogChanges } from './backlog-changes.ts';
import { adoptLostClaims, isOurs, settleClaim } from './claims.ts';
import { reportAbandoned } from './conclusion.ts';
import type { DrainContext } from './context.ts';
import type { Dispatcher } from './dispatcher.ts';
import { planQueue, type Queue } from './selection.ts';
import type { BeadRecord } from './state-format.ts';

/** A tracker file that is being saved, or a tracker that is briefly away, is read again before anyone is told. */
const QUIET_RETRIES = 3;

/** Keeps the drain's picture of the tracker up to date, and the tracker in step with the drain's claims. */
export class Lookout {
  backlog: Backlog;
  queue: Queue;
  /** Why the tracker cannot be used, and whether that has gone on long enough to say so. */
  trouble: { message: string; lasting: boolean } | undefined;
  readonly #context: DrainContext;
  readonly #dispatcher: Dispatcher;
  readonly #seenClaims = new WeakSet<Bead>();
  /** What the queue was planned from. */
  #planned: { backlog: Backlog; ended: number } | undefined;
  #failures = 0;

  constructor(context: DrainContext, dispatcher: Dispatcher, backlog: Backlog) {
    this.#context = context;
    this.#dispatcher = dispatcher;
    this.backlog = backlog;
    this.queue = this.#plan();
  }

  /** Says that the records have changed. */
  replan(): void {
    this.#planned = undefined;
  }

  /** Never rejects. If an attempt ends meanwhile, the picture is out of date at once, and the caller looks again. */
  async look(): Promise<void> {
    const dispatcher = this.#dispatcher;
    const { ended } = dispatcher;
    try {
      do {
        await this.#settleClaims();
        const claimed = [...dispatcher.attempts.values()].filter(({ holdsClaim }) => holdsClaim);
        await this.#read();
        if (ended !== dispatcher.ended) return;
        dispatcher.reconcile(this.backlog, claimed);
      } while (await this.#adoptLostClaims());
      const current = this.#planned?.backlog === this.backlog && this.#planned.ended === ended;
      if (!current || Date.now() >= this.queue.changesAt) this.queue = this.#plan();
      this.#failures = 0;
      this.trouble = undefined;
    } catch (error) {
      this.trouble = { message: messageOf(error), lasting: ++this.#failures >= QUIET_RETRIES };
    }
  }

  /** Hands back the claims that no attempt holds. */
  async #settleClaims(): Promise<void> {
    for (const record of this.#context.state.records.values()) {
      if (record.claim === undefined || this.#dispatcher.attempts.has(record.id)) continue;
      this.replan();
      const abandons = record.claim.ending?.status === 'blocked';
      if (abandons && !this.#dispatcher.unfinished.has(record.id)) this.#finishAbandoning(record);
      await settleClaim(this.#context, record);
    }
  }

  /** An earlier run gave up on the bead, and died before it could say so. */
  #finishAbandoning(record: BeadRecord): void {
    const bead = this.backlog.beads.get(record.id);
    // Unless a person has dealt with it since.
    if (bead === undefined || !(bead.status === 'blocked' || isOurs(bead))) return;
    this.#dispatcher.unfinished.add(record.id);
    reportAbandoned(this.#context, bead, record);
  }

  async #read(): Promise<void> {
    const { tracker, config, bus } = this.#context;
    const before = this.backlog;
    this.backlog = await tracker.read();
    if (before === this.backlog || !config.bdactivity.enabled) return;
    for (const event of backlogChanges(before, this.backlog)) bus.emit(event);
  }

  /** Looks at each version of a bead once. True when there are claims to hand back. */
  async #adoptLostClaims(): Promise<boolean> {
    const isHeld = ({ id }: Bead): boolean => this.#context.state.records.get(id)?.claim !== undefined;
    const isLost = (bead: Bead): boolean =>
      isOurs(bead) && !isHeld(bead) && !this.#dispatcher.attempts.has(bead.id) && !this.#seenClaims.has(bead);
    const beads = [...this.backlog.beads.values()].filter(isLost);
    await adoptLostClaims(this.#context, beads);
    for (const bead of beads) this.#seenClaims.add(bead);
    return beads.some(isHeld);
  }

  #plan(): Queue {
    const { config, state, guard, diagnostics } = this.#context;
    const { backlog } = this;
    const queue = planQueue({
      backlog,
      settings: config.workqueue,
      records: state.records,
      focus: state.focus,
      now: Date.now(),
      guard,
    });
    this.#planned = { backlog, ended: this.#dispatcher.ended };
    diagnostics.debug('Planned the queue', { beads: backlog.beads.size, ready: queue.ready.length });
    return queue;
  }
}
