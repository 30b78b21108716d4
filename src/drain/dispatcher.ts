import { type Backlog, isFinished } from '../tracker/tracker.ts';
import { Attempt, type Shop } from './attempt.ts';
import { runAttempt } from './attempt-flow.ts';
import { isOurs } from './claims.ts';
import type { DrainContext } from './context.ts';
import { Landing } from './landing.ts';
import { MergeQueue } from '../landing/merge-queue.ts';
import { Seats } from './seats.ts';
import { isMoreUrgent, pickOrder, type Queue } from './selection.ts';
import type { Ending } from './steps.ts';

/** So many different beads failing in a row points to a cause that is none of theirs. */
const FAILURES_IN_A_ROW = 5;
/** Finished beads may wait for the gates, up to this many for each worker. More would only breed conflicts. */
const BEADS_PER_WORKER = 4;

/** Gives ready beads to free workers, and keeps count of how the attempts end. */
export class Dispatcher {
  readonly attempts = new Map<string, Attempt>();
  /** Beads that this run took up and did not land. */
  readonly unfinished = new Set<string>();
  readonly landing: Landing;
  /** Counts the attempts that have ended. What was read from the tracker before an end is out of date. */
  ended = 0;
  readonly #context: DrainContext;
  readonly #shop: Shop;
  readonly #failedInARow = new Set<string>();

  constructor(context: DrainContext, wake: () => void) {
    const { workers, verify } = context.config;
    this.#context = context;
    this.landing = new Landing(context);
    this.#shop = {
      seats: new Seats(workers),
      landing: this.landing,
      queue: new MergeQueue(this.landing, verify.concurrency),
      wake,
    };
  }

  /** The attempts that are getting on by themselves, and are not waiting for the user's files. */
  get busy(): Attempt[] {
    return [...this.attempts.values()].filter(({ view }) => view.phase !== 'blocked');
  }

  /** Whether so much is waiting to land that more work would only pile up behind it. */
  get stalled(): boolean {
    const attempts = [...this.attempts.values()];
    return (
      attempts.length >= this.#context.config.workers * BEADS_PER_WORKER ||
      attempts.some(({ holdsUpAll }) => holdsUpAll)
    );
  }

  dispatch(queue: Queue): void {
    const { config, ledger, state } = this.#context;
    const unstarted = queue.ready
      .slice(0, this.attempts.size + config.workers)
      .filter(({ bead }) => !this.attempts.has(bead.id));
    let started = 0;
    for (const candidate of unstarted) {
      if (this.#shop.seats.available === 0 || this.stalled || !ledger.admits('bead')) break;
      void this.#run(new Attempt(this.#context, this.#shop, candidate));
      started++;
    }
    const inPlay = [...this.busy, ...queue.ready.slice(0, 1)];
    state.focus = inPlay.toSorted(pickOrder(config.workqueue, state.focus))[0]?.top.id;
    if (config.workqueue.eager_switch && this.#shop.seats.available === 0) this.#makeRoom(unstarted.slice(started));
  }

  /** Stops the sessions of beads that a person has closed or taken, and forgets beads that a person has finished. */
  reconcile(backlog: Backlog, claimed: Attempt[]): void {
    const { records } = this.#context.state;
    for (const attempt of claimed) {
      const bead = backlog.beads.get(attempt.view.id);
      if (attempt.holdsClaim && !isOurs(bead))
        attempt.interrupt(`somebody ${bead && isFinished(bead) ? 'closed' : 'took over or changed'} the bead`);
    }
    for (const id of [...records.keys(), ...this.unfinished]) {
      const bead = backlog.beads.get(id);
      if (bead === undefined || this.attempts.has(id) || records.get(id)?.claim !== undefined) continue;
      if (isFinished(bead)) records.delete(id);
      if (isFinished(bead) || bead.status === 'in_progress') this.unfinished.delete(id);
    }
  }

  forgetFailures(): void {
    this.#failedInARow.clear();
  }

  /** Interrupts the lowest-ranked session for each strictly more urgent bead that has no worker coming. */
  #makeRoom(urgent: Queue['ready']): void {
    const { config, state } = this.#context;
    const order = pickOrder(config.workqueue, state.focus);
    const seated = this.busy.filter(({ view }) => view.worker !== undefined);
    const victims = seated.filter(
      ({ signal, view }) => !signal.aborted && view.phase !== 'verifying' && view.phase !== 'rechecking',
    );
    victims.sort(order);
    for (const candidate of urgent.slice(seated.filter(({ signal }) => signal.aborted).length)) {
      const victim = victims.pop();
      if (victim === undefined || !isMoreUrgent(candidate, victim, config.workqueue)) return;
      victim.interrupt(`${candidate.bead.id} is more urgent`);
    }
  }

  async #run(attempt: Attempt): Promise<void> {
    const { id } = attempt.view;
    this.attempts.set(id, attempt);
    const ending = await runAttempt(attempt);
    this.attempts.delete(id);
    this.ended++;
    if (ending !== undefined) this.#count(id, ending);
    this.#shop.wake();
  }

  #count(id: string, { result }: Ending): void {
    // A landed bead leaves this set once the tracker shows it closed.
    this.unfinished.add(id);
    if (result === 'landed') this.#failedInARow.clear();
    if (result !== 'failed' && result !== 'released') return;
    if (this.#failedInARow.add(id).size < FAILURES_IN_A_ROW) return;
    const ids = [...this.#failedInARow].join(', ');
    this.#context.outages.pause(
      `Five different beads failed in a row (${ids}). Look for a common cause in their comments.`,
    );
  }
}
