import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../config/schema.ts';
import type { Ledger } from '../../jobs/ledger.ts';
import type { OutageHold } from '../../jobs/outage-hold.ts';
import { branchOf } from '../../landing/bead-branch.ts';
import { messageOf } from '../../support/errors.ts';
import type { Bead } from '../../tracker/tracker.ts';
import { isOverBudget } from '../bead/attempt.ts';
import { needsWorker, nextStep, type Step } from '../bead/next-step.ts';
import type { BeadOutcome } from '../bead/outcome.ts';
import { type BeadRecord, claimOf, type Ending, type WorkingRecord } from '../bead/record.ts';
import type { Publisher } from '../publisher.ts';
import type { StateStore } from '../state/store.ts';
import type { AgentHolds } from './agent-holds.ts';
import { BeadRun } from './bead-run.ts';

/** How each step is carried out. A step acts on the world and says what came of it; the transition decides the rest. */
export type Steps = Record<
  Exclude<Step, 'wait' | 'rest'>,
  (record: WorkingRecord, run: BeadRun) => Promise<BeadOutcome>
> & {
  pick(record: BeadRecord, bead: Bead): Promise<BeadOutcome>;
  /** Says that a job's outcome is stored. */
  forget(jobId: string): void;
};

export interface DriverParts {
  config: Pick<Config, 'workers' | 'budget'>;
  steps: Steps;
  store: StateStore;
  publisher: Publisher;
  ledger: Ledger;
  outages: OutageHold;
  agents: AgentHolds;
}

/** How this run is done with a bead. Work that waits beyond the run is `held` if a check was unsure of it. */
export type RunEnd = Ending | { result: 'waiting'; held: boolean };

export interface DriverListener {
  /** A worker or some of the budget has become free, or a bead has come to rest. */
  onChange(): void;
  onEnd(id: string, end: RunEnd): void;
}

/** Takes a bead's steps, one after another, for as long as it has one that can run now. */
export class BeadDriver {
  readonly #runs = new Map<string, BeadRun>();
  readonly #parts: DriverParts;
  listener: DriverListener | undefined;

  constructor(parts: DriverParts) {
    this.#parts = parts;
  }

  get runs(): ReadonlyMap<string, BeadRun> {
    return this.#runs;
  }

  /** The lowest number that no bead holds. */
  freeWorker(): number | undefined {
    const held = new Set(this.#runs.values().map(({ worker }) => worker));
    let worker = 1;
    while (held.has(worker)) worker++;
    return worker <= this.#parts.config.workers ? worker : undefined;
  }

  /** Claims a bead on a free worker, and goes on with it. */
  start(bead: Bead): void {
    const { steps, store } = this.#parts;
    const run = this.#runOf(bead.id);
    run.worker = this.freeWorker();
    void this.#drive(run, () => steps.pick(store.record(bead.id), bead));
  }

  /** Goes on with a claimed bead, after `outcome`. It does nothing while the bead's steps are being taken. */
  carryOn(id: string, outcome?: BeadOutcome): void {
    const run = this.#runOf(id);
    if (!run.busy) void this.#drive(run, outcome && (async () => outcome));
  }

  /** The work is kept, and no attempt is spent. */
  interrupt(id: string, reason: string): void {
    this.#runOf(id).interrupt(reason);
    this.carryOn(id, { kind: 'interrupted', reason });
  }

  /** Resolves when none of the bead's steps is being taken, or `until` says so of its record. */
  async rested(id: string, until: (record: BeadRecord) => boolean = () => false): Promise<void> {
    do await sleep(20);
    while (this.#runs.get(id)?.busy && !until(this.#parts.store.record(id)));
  }

  /** Hands back a claim that an earlier run or a failed step has left, and rejects if that fails again. */
  async handBack(id: string): Promise<void> {
    const { steps, store, ledger } = this.#parts;
    const reservation = ledger.open('bead');
    reservation.close(false);
    for (;;) {
      const record = store.record(id);
      const step = nextStep(record);
      if (step !== 'search' && step !== 'settle') return;
      await this.#record(id, await steps[step](record as WorkingRecord, new BeadRun(id, reservation)));
    }
  }

  #runOf(id: string): BeadRun {
    return this.#runs.getOrInsertComputed(id, () => new BeadRun(id, this.#parts.ledger.open('bead')));
  }

  /** Never rejects. */
  async #drive(run: BeadRun, first?: () => Promise<BeadOutcome>): Promise<void> {
    const { store, publisher } = this.#parts;
    const { id } = run;
    let ending: RunEnd | undefined;
    let stepped = false;
    run.busy = true;
    for (let next = first?.() ?? this.#takeStep(run); next !== undefined; next = this.#takeStep(run)) {
      const { stage } = store.record(id);
      if (stage.kind === 'settling') ending = stage.ending;
      stepped = true;
      try {
        const outcome = await next;
        await this.#record(id, outcome, run);
        this.#report(run, outcome);
      } catch (error) {
        const message = messageOf(error);
        const now = store.record(id).stage;
        if (now.kind === 'settling') ending = now.ending;
        if (now.kind === 'settling' || now.kind === 'interrupted' || ending !== undefined) {
          publisher.announce({ type: 'error', bead_id: id, message: `${id} is not handed back yet: ${message}` });
          break;
        }
        this.#parts.outages.report({ cause: 'machine', message }, Date.now());
        if ('claim' in now) void store.apply(id, { kind: 'interrupted', reason: message.split('\n')[0] ?? '' });
      }
    }
    run.busy = false;
    const record = store.record(id);
    const ticket = record.stage.kind === 'waiting' ? record.stage.ticket : undefined;
    const goesOn = record.stage.kind === 'working' || ticket?.waitsIn === 'this_run';
    if (ticket?.waitsIn === 'any_run') ending = { result: 'waiting', held: ticket.approval?.heldBecause !== undefined };
    if (!goesOn) this.#runs.delete(id);
    if (ending !== undefined && run.claimed) this.#reportEnd(run, ending);
    // A bead that only found no worker has changed nothing.
    if (stepped || !goesOn) this.#leaveWorker(run, claimOf(record) !== undefined || ending?.result !== 'interrupted');
  }

  /** Gives undefined when there is no step, or no worker for it. */
  #takeStep(run: BeadRun): Promise<BeadOutcome> | undefined {
    const { config, steps, store, publisher, ledger, outages, agents } = this.#parts;
    const record = store.record(run.id);
    const step = nextStep(record);
    if (step === 'wait' || step === 'rest') return undefined;
    const instead = async (outcome: BeadOutcome): Promise<BeadOutcome> => outcome;
    if (run.signal.aborted && step !== 'search' && step !== 'settle')
      return instead({ kind: 'interrupted', reason: String(run.signal.reason) });
    // A single worker waits, so that each bead starts from the one before, in the promised order.
    if (step === 'land' && config.workers > 1) this.#leaveWorker(run, true);
    if (needsWorker(step)) {
      const pays = step === 'check' || record.attempt?.decision === undefined;
      if (pays && (ledger.exhausted || isOverBudget(record, config.budget)))
        return instead({ kind: 'cut_short', end: { kind: 'budget' } });
      if (pays && outages.holdAt(Date.now())) return instead({ kind: 'interrupted', reason: 'all work is on hold' });
      const choice = agents.agentFor(publisher.findBead(run.id) ?? { id: run.id, labels: [] }, record, Date.now());
      if ('agent' in choice) run.choice = choice;
      else if (pays) return instead({ kind: 'interrupted', reason: choice.message.split('\n')[0] ?? '' });
      if ((run.worker ??= this.freeWorker()) === undefined) return undefined;
    }
    return steps[step](record as WorkingRecord, run);
  }

  async #record(id: string, outcome: BeadOutcome, run?: BeadRun): Promise<void> {
    const { store, steps, outages, agents } = this.#parts;
    const end = 'end' in outcome ? outcome.end : outcome;
    const payer = needsWorker(nextStep(store.record(id))) ? run?.choice : undefined;
    if (end.kind === 'outage' && !(payer && agents.report(payer, end.outage, Date.now())))
      outages.report(end.outage, Date.now());
    const job = store.record(id).attempt?.jobId;
    const saved = store.apply(id, outcome);
    // After a crash, the tracker or git would say these again, so the next step need not wait for the disk.
    const isRecoverable =
      ['claimed', 'inspected'].includes(outcome.kind) || (outcome.kind === 'landed' && outcome.commit);
    if (!isRecoverable) await saved;
    if (job !== undefined && job !== store.record(id).attempt?.jobId) steps.forget(job);
  }

  #report(run: BeadRun, outcome: BeadOutcome): void {
    const { store, publisher } = this.#parts;
    const { id } = run;
    const { stage, attempts } = store.record(id);
    if (outcome.kind === 'claimed') {
      const { title = '', priority = 0 } = publisher.findBead(id) ?? {};
      publisher.emit({ type: 'iteration.start', bead_id: id, title, priority, attempt: attempts });
    }
    run.claimed ||= stage.kind === 'working' || outcome.kind === 'landed';
    if (outcome.kind === 'session_ended')
      for (const message of new Set(outcome.denials)) publisher.emit({ type: 'error', bead_id: id, message });
    if (stage.kind !== 'waiting' || stage.ticket.reason === run.waitedFor) return;
    const { reason, waitsIn, approval } = stage.ticket;
    const message = `${id} cannot land, because ${reason}. It goes on once that is cleared, and is kept on ${branchOf(id)}.`;
    const asks = { needs_approval: approval !== undefined, held: approval?.heldBecause !== undefined };
    run.waitedFor = reason;
    publisher.announce(
      waitsIn === 'this_run'
        ? { type: 'error', bead_id: id, message, needs_person: true }
        : { type: 'bead.waiting', bead_id: id, reason, ...asks },
    );
  }

  #reportEnd(run: BeadRun, ending: RunEnd): void {
    const { publisher, outages } = this.#parts;
    const { result } = ending;
    const isCutOff = result === 'interrupted' || result === 'unlanded';
    const stopped = result === 'interrupted' && run.signal.aborted ? String(run.signal.reason) : undefined;
    const retryAt = 'retryAt' in ending ? ending.retryAt : undefined;
    const event = {
      type: 'iteration.end',
      bead_id: run.id,
      result,
      reason: stopped ?? ('reason' in ending ? ending.reason : undefined),
      retry_at: retryAt === undefined ? undefined : new Date(retryAt).toISOString(),
      cost_usd: run.costUsd,
      duration_ms: Date.now() - run.startedAt,
    } as const;
    if (isCutOff) publisher.announce(event);
    else {
      publisher.emit(event);
      outages.worked();
    }
    this.listener?.onEnd(run.id, ending);
  }

  /** `finished` says that the work has cost all that it is likely to. */
  #leaveWorker(run: BeadRun, finished: boolean): void {
    run.reservation.close(finished);
    run.worker = undefined;
    this.listener?.onChange();
  }
}
