import type { Config } from '../../config/schema.ts';
import { messageOf } from '../../support/errors.ts';
import { isClaimed } from '../../tracker/claims.ts';
import type { ConfidentialBeads } from '../../tracker/confidential-beads.ts';
import { type Backlog, type Bead, isFinished } from '../../tracker/tracker.ts';
import { nextStep } from '../bead/next-step.ts';
import type { BeadOutcome } from '../bead/outcome.ts';
import { type BeadRecord, type BeadStage, claimOf } from '../bead/record.ts';
import { STOPPED_BY_PERSON } from '../person/stop.ts';
import type { Publisher, TrackerReader } from '../publisher.ts';
import type { StateStore } from '../state/store.ts';
import type { AgentHolds } from './agent-holds.ts';
import { backlogChanges } from './backlog-changes.ts';
import type { BeadDriver } from './bead-driver.ts';
import type { Dispatcher } from './dispatcher.ts';
import type { OwnWrites } from './own-writes.ts';
import type { RunScope } from './run-scope.ts';
import { parkedFor, planQueue, type Queue } from './selection.ts';

/** A tracker file that is being saved, or a tracker that is briefly away, is read again before anyone is told. */
const QUIET_RETRIES = 3;

export interface BacklogSyncParts {
  config: Pick<Config, 'workqueue' | 'bdactivity' | 'landing'>;
  scope: RunScope;
  agents: AgentHolds;
  tracker: TrackerReader;
  confidential: ConfidentialBeads;
  store: StateStore;
  publisher: Publisher;
  driver: BeadDriver;
  dispatcher: Dispatcher;
  ownWrites: OwnWrites;
  mayBeLost(bead: Bead): boolean;
  adopt(record: BeadRecord, known: boolean): Promise<BeadOutcome | undefined>;
  lookUp(record: BeadRecord): Promise<BeadOutcome | undefined>;
}

/** Keeps the drain's picture of the tracker up to date, and the tracker in step with the drain's claims. */
export class BacklogSync {
  backlog: Backlog;
  queue: Queue;
  /** Why the tracker cannot be used, and whether that has gone on long enough to say so. */
  trouble: { message: string; lasting: boolean } | undefined;
  readonly #parts: BacklogSyncParts;
  readonly #seenClaims = new WeakSet<Bead>();
  /** The waits that have been asked after. */
  readonly #asked = new WeakSet<BeadStage>();
  /** What the queue was planned from. */
  #planned: { backlog: Backlog; releases: number; holds: number } | undefined;
  #releasesAtRead = 0;
  #nextLookUp = 0;
  #failures = 0;

  constructor(parts: BacklogSyncParts, backlog: Backlog) {
    this.#parts = parts;
    this.backlog = backlog;
    this.queue = this.#plan();
  }

  /** False when a bead was handed back or closed after the tracker was read. That wakes the drain again. */
  get isCurrent(): boolean {
    const { releases, claimed } = this.#parts.store;
    return (
      this.trouble !== undefined ||
      (this.#releasesAtRead === releases && !claimed.some((each) => this.#isNewWait(each)))
    );
  }

  /** Has the next look ask after the waiting beads, whenever they were last asked after. */
  lookUpSoon(): void {
    this.#nextLookUp = 0;
  }

  /** Never rejects. */
  async look(): Promise<void> {
    const { store, dispatcher } = this.#parts;
    try {
      do {
        await this.#handBackLeftovers();
        const held = store.claimed.filter(holdsClaim);
        await this.#read();
        await this.#followClaims(held);
        if (this.#releasesAtRead !== store.releases) return;
        dispatcher.forgetFinished(this.backlog);
      } while (await this.#adoptLostClaims());
      const current = this.#planned?.backlog === this.backlog && this.#planned.releases === store.releases;
      const sameHolds = this.#planned?.holds === this.#parts.agents.version;
      if (!current || !sameHolds || Date.now() >= this.queue.changesAt) this.queue = this.#plan();
      this.#failures = 0;
      this.trouble = undefined;
    } catch (error) {
      this.trouble = { message: messageOf(error), lasting: ++this.#failures >= QUIET_RETRIES };
    }
  }

  async #handBackLeftovers(): Promise<void> {
    const { store, driver, dispatcher } = this.#parts;
    for (const { id } of store.claimed) {
      if (driver.runs.has(id) || !['search', 'settle'].includes(nextStep(store.record(id)))) continue;
      await driver.handBack(id);
      // An earlier run gave up on the bead, and died before it could say so.
      if (parkedFor(store.record(id), await this.#parts.tracker.show(id))) dispatcher.unfinished.add(id);
    }
  }

  async #read(): Promise<void> {
    const { tracker, config, store, publisher, ownWrites } = this.#parts;
    const before = this.backlog;
    // The last bead of an epic may have closed.
    if (this.#releasesAtRead !== store.releases) this.lookUpSoon();
    this.#releasesAtRead = store.releases;
    this.backlog = await tracker.read();
    const written = ownWrites.take();
    if (before === this.backlog || !config.bdactivity.enabled) return;
    for (const event of backlogChanges(before, this.backlog, written)) publisher.emit(event);
  }

  /** Asks after the beads that wait, and stops those that a person has closed or taken. `held` is from before the read. */
  async #followClaims(held: BeadRecord[]): Promise<void> {
    const { config, store, driver } = this.#parts;
    const isDue = Date.now() >= this.#nextLookUp;
    if (isDue) this.#nextLookUp = Date.now() + config.workqueue.poll_interval;
    for (const before of held) {
      const { id } = before;
      const bead = this.backlog.beads.get(id);
      const record = store.record(id);
      const asks = record.stage.kind === 'waiting' && (isDue || !isClaimed(bead) || this.#isNewWait(record));
      const outcome = asks ? await this.#parts.lookUp(record) : undefined;
      this.#asked.add(record.stage);
      const now = store.record(id);
      if (!holdsClaim(now) || claimOf(now) !== claimOf(before)) continue;
      if (outcome !== undefined && now.stage === record.stage) driver.carryOn(id, outcome);
      if (!isClaimed(bead) && outcome?.kind !== 'landed') driver.interrupt(id, whyLost(bead));
    }
  }

  /** What another run has submitted may have ended long ago, so a run does not stop before it has asked. */
  #isNewWait({ stage }: BeadRecord): boolean {
    return stage.kind === 'waiting' && stage.ticket.waitsIn === 'any_run' && !this.#asked.has(stage);
  }

  /** Looks at each version of a bead once. True when there are claims to hand back. */
  async #adoptLostClaims(): Promise<boolean> {
    const { store, driver } = this.#parts;
    const isLost = (bead: Bead): boolean =>
      !this.#seenClaims.has(bead) &&
      this.#parts.mayBeLost(bead) &&
      !claimOf(store.record(bead.id)) &&
      !driver.runs.has(bead.id);
    let adopted = false;
    for (const bead of this.backlog.beads.values().filter(isLost).toArray()) {
      const known = store.problem !== undefined || store.records.has(bead.id);
      const outcome = await this.#parts.adopt(store.record(bead.id), known);
      this.#seenClaims.add(bead);
      // Adopting an epic claims it, which the next read has to show.
      if (outcome !== undefined) void store.apply(bead.id, outcome);
      adopted ||= outcome !== undefined;
    }
    return adopted;
  }

  #plan(): Queue {
    const { config, store, scope, confidential, agents } = this.#parts;
    const { backlog } = this;
    const { records, focus, releases } = store;
    this.#planned = { backlog, releases, holds: agents.version };
    return planQueue({
      backlog,
      settings: config.workqueue,
      records,
      focus,
      now: Date.now(),
      mergesByEpic: config.landing.mode === 'pr',
      scope,
      confidential,
      agents,
    });
  }
}

function whyLost(bead: Bead | undefined): string {
  if (bead?.status === 'blocked') return STOPPED_BY_PERSON;
  return `somebody ${bead && isFinished(bead) ? 'closed' : 'took over or changed'} the bead`;
}

/** Whether the tracker should show the bead as ours. */
function holdsClaim({ stage }: BeadRecord): boolean {
  return stage.kind === 'working' || stage.kind === 'waiting';
}
