import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SessionLink } from '../agent/session.ts';
import { stillInTheWay } from '../git/fast-forward.ts';
import { findMarkers } from '../git/merge.ts';
import type { Tab } from '../jobs/ledger.ts';
import { messageOf } from '../support/errors.ts';
import { formatUsd } from '../support/text.ts';
import { type BranchPosition, catchUp, readPosition } from './bead-branch.ts';
import { BeadDesk } from './bead-desk.ts';
import { claimBead } from './claims.ts';
import { concludeAttempt } from './conclusion.ts';
import { branchOf, type DrainContext, placeAt } from './context.ts';
import type { ActiveBead } from './handle.ts';
import type { Change, Landing } from './landing.ts';
import type { LandingResult, MergeQueue } from './merge-queue.ts';
import { promptText } from './prompt.ts';
import { startAfresh } from './retry.ts';
import type { Seats } from './seats.ts';
import type { Candidate } from './selection.ts';
import { sessionPrompts } from './session-prompts.ts';
import { coderSession, Sessions } from './sessions.ts';
import type { BeadRecord, Progress } from './state-format.ts';
import { afterSession, cutShort, type Ending, type Next, unfinished } from './steps.ts';

/** What the attempts of one run share. */
export interface Shop {
  seats: Seats;
  landing: Landing;
  queue: MergeQueue<Change>;
  /** Says that a worker or some of the budget has become free. */
  wake(this: void): void;
}

/** One bead, from its claim until it has landed or is handed back. Each step is recorded, so it can be continued. */
export class Attempt {
  readonly candidate: Candidate;
  readonly view: ActiveBead;
  /** True while the tracker should show the bead as ours. */
  holdsClaim = false;
  /** True while git refuses to land it for a reason that would stop any other bead too. */
  holdsUpAll = false;
  #recovered = false;
  readonly #context: DrainContext;
  readonly #shop: Shop;
  readonly #record: BeadRecord;
  readonly #progress: Progress;
  readonly #tab: Tab;
  readonly #sessions: Sessions;
  readonly #stop = new AbortController();

  /** Takes a free worker. */
  constructor(context: DrainContext, shop: Shop, candidate: Candidate) {
    const { bead } = candidate;
    const record = context.state.record(bead.id);
    if (record.abandoned) startAfresh(record);
    if (record.progress === undefined) record.attempts++;
    record.progress ??= newProgress();
    this.candidate = candidate;
    this.#context = context;
    this.#shop = shop;
    this.#record = record;
    this.#progress = record.progress;
    this.#tab = context.ledger.open('bead');
    const started = { started_at: new Date().toISOString(), cost_usd: record.costUsd, turn: 0 };
    this.view = {
      id: bead.id,
      title: bead.title,
      worker: shop.seats.take(),
      phase: 'preparing',
      attempt: record.attempts,
      ...started,
    };
    this.#sessions = new Sessions(context, {
      bead,
      record,
      tab: this.#tab,
      view: this.view,
      signal: this.#stop.signal,
    });
  }

  get interrupted(): boolean {
    return this.#stop.signal.aborted;
  }

  /** Stops at once. The work is kept, and no attempt is spent. */
  interrupt(reason: string): void {
    this.#stop.abort(reason);
  }

  /** Never rejects. Gives undefined when somebody else took the bead first. */
  async run(): Promise<Ending | undefined> {
    let ending = await this.#work().catch((error: unknown) => {
      return cutShort({ kind: 'outage', outage: { cause: 'machine', message: messageOf(error) } });
    });
    if (ending?.result === 'interrupted' && this.interrupted) {
      ending = { ...ending, reason: String(this.#stop.signal.reason) };
    } else if (ending?.result === 'interrupted' && this.#sessions.overBeadBudget && ending.outage === undefined) {
      const limit = formatUsd(this.#context.config.budget.bead_max_usd);
      ending = {
        result: 'failed',
        hopeless: true,
        reason: `It has cost ${formatUsd(this.#record.costUsd)}, and budget.bead_max_usd is ${limit}.`,
      };
    }
    this.holdsClaim = false;
    await concludeAttempt(
      this.#context,
      { bead: this.candidate.bead, record: this.#record, view: this.view, costUsd: this.#sessions.costUsd },
      ending,
    );
    this.#leaveSeat(ending?.result !== 'interrupted');
    return ending;
  }

  async #work(): Promise<Ending | undefined> {
    const context = this.#context;
    const { executor, state, bus } = context;
    const { id, title, priority } = this.candidate.bead;
    const record = this.#record;
    let position = await readPosition(context, id);
    if (!(await claimBead(context, this.candidate.bead, position.tip))) return undefined;
    this.holdsClaim = true;
    bus.emit({ type: 'iteration.start', bead_id: id, title, priority, attempt: record.attempts });
    for (let isNew = record.base === undefined; ; isNew = false) {
      const { jobId } = this.#progress;
      if (!isNew) position = await readPosition(context, id);
      const next = await this.#step(position, isNew);
      if (typeof next === 'string') this.#progress.step = next;
      if (jobId !== this.#progress.jobId || typeof next === 'string') await state.save();
      if (jobId !== this.#progress.jobId) executor.forget(jobId);
      if (typeof next !== 'string') return next;
    }
  }

  async #step(position: BranchPosition, isNew: boolean): Promise<Next> {
    const context = this.#context;
    const { executor, config } = context;
    const { id } = this.view;
    const progress = this.#progress;
    const { step, verdict } = progress;
    if (position.inUse && (step !== 'land' || !this.#recovered)) {
      const reason = `its branch ${branchOf(id)} is checked out`;
      return this.#waitForUser(reason, async () => (await readPosition(context, id)).inUse);
    }
    if (!this.#recovered) {
      this.#recovered = true;
      if (!isNew) {
        await executor.recover?.(placeAt(context, position.tip), branchOf(id));
        return step;
      }
    }
    if (this.#record.head !== undefined && !position.hasWork) {
      // The user has deleted the branch, and with it all that the agent spoke of.
      Object.assign(this.#record, { head: undefined, conflicts: [] });
      Object.assign(progress, newProgress(), {
        sessionId: undefined,
        verdict: undefined,
        summary: undefined,
        problem: undefined,
      });
      return 'work';
    }
    if (step === 'land') return this.#land(position);
    // The agent had decided when it was cut off. A job on another machine may still be running, and is taken over.
    if (verdict !== undefined && executor.workers() === undefined)
      return afterSession(progress, { kind: 'finished', text: '' }, false, config);
    return this.#session(step, position);
  }

  async #session(step: Exclude<Progress['step'], 'land'>, from: BranchPosition): Promise<Next> {
    const context = this.#context;
    const { config, state, outages } = context;
    const { bead } = this.candidate;
    const progress = this.#progress;
    const held = await this.#waitToSpend();
    if (held !== undefined) return held;
    this.view.phase = 'preparing';
    // A job that a remote worker may still have must stay on the commits that it started from.
    const stays =
      (progress.sentId === progress.jobId && context.executor.workers() !== undefined) || step === 'follow_up';
    const position = stays
      ? { ...from, head: from.hasWork ? from.head : (this.#record.base ?? from.head) }
      : await catchUp(context, this.#record, from);
    progress.sentId = progress.jobId;
    const prompts = await sessionPrompts(context, this.#record, { progress, hasWork: position.hasWork });
    await state.save();
    const desk = new BeadDesk(context, bead, (verdict) => {
      progress.verdict = verdict;
      return state.save();
    });
    const answer: SessionLink['ask'] = async (request) =>
      request.type === 'tool'
        ? desk.tool(request.name, request.input)
        : request.type === 'shim'
          ? desk.shim(request.args)
          : { ok: false, text: '' };
    const place = { ...placeAt(context, position.head, this.#record.base), branch: branchOf(bead.id) };
    const session = {
      ...coderSession(context, step === 'follow_up' ? config.follow_up.max_turns : undefined),
      ...prompts,
    };
    const { end, commit, denials } = await this.#sessions.run(
      { kind: 'session', id: progress.jobId, place, session },
      step,
      answer,
    );

    progress.jobId = randomUUID();
    if (commit !== undefined && (position.hasWork || commit !== position.head)) this.#record.head = commit;
    if (commit !== undefined && end.kind === 'finished') {
      this.#record.conflicts = await findMarkers(context.repo.root, commit, this.#record.conflicts);
    }
    progress.denials = [...new Set([...progress.denials, ...denials.map(({ advice }) => advice)])].slice(0, 10);
    if (end.kind === 'finished' && end.text.trim() !== '')
      progress.lastWords = [...new Set([...progress.lastWords, end.text])].slice(-2);
    if (end.kind === 'outage') outages.report(end.outage, Date.now());
    if (!context.guard.guards(bead)) {
      for (const message of new Set(denials.map(({ advice }) => advice)))
        context.bus.emit({ type: 'error', bead_id: bead.id, message });
    }
    const next = afterSession(progress, end, commit !== undefined && commit !== position.head, config);
    if (next === 'continue') progress.batches++;
    return next;
  }

  async #land({ head, tip, hasWork }: BranchPosition): Promise<Next> {
    const { repo, guard, config } = this.#context;
    const { bead } = this.candidate;
    const progress = this.#progress;
    const said = progress.verdict?.text ?? progress.summary ?? '';
    const summary = guard.guards(bead) ? '' : said;
    if (!hasWork && progress.denials.length > 0)
      return unfinished(progress, 'failed', `The agent closed the bead without a change: ${said}`);
    if ((await findMarkers(repo.root, head, this.#record.conflicts)).length > 0)
      return this.#repair('', 'Conflict markers remain.');
    this.#record.conflicts = [];
    if (hasWork) this.#record.head = head;
    const change = { bead, work: { head, base: hasWork ? this.#record.base : tip }, summary };
    if (guard.guards(bead) && progress.rechecked !== head) {
      const objection = await this.#recheck(change, tip);
      if (objection !== undefined) return objection;
      progress.rechecked = head;
      guard.keep(bead, said);
      await this.#context.state.save();
    }
    this.view.phase = 'verifying';
    // A single worker waits, so that each bead starts from the one before, in the promised order.
    if (config.workers > 1) this.#leaveSeat(true);
    const result = await this.#shop.queue.submit(change, this.#stop.signal);
    this.holdsUpAll = result.kind === 'blocked' && result.files.length === 0;
    if (result.kind === 'blocked') return this.#waitForUser(result.reason, () => stillInTheWay(repo, result.files));
    return result.kind === 'landed' ? { result: 'landed', commit: result.commit, summary } : this.#afterRefusal(result);
  }

  #afterRefusal(result: Exclude<LandingResult, { kind: 'landed' | 'blocked' }>): Next {
    switch (result.kind) {
      case 'conflict':
        return this.#repair('', `The work conflicts with ${this.#context.repo.branch}.`);
      case 'forbidden':
        return this.#repair(
          `Only a person may change ${result.files.join(', ')} while sandbox.enabled is true. Undo that part.`,
        );
      case 'failed':
        return this.#repair(
          promptText('gate-failed', { Command: result.command, Output: result.output }),
          `The gate \`${result.command}\` failed:\n${result.output}`,
        );
      default:
        return cutShort(result);
    }
  }

  /** `problem` is for the agent, who also hears of any conflicts. `reason` is for the bead, when no repair is left. */
  #repair(problem: string, reason = problem): Next {
    const progress = this.#progress;
    if (progress.repairs >= this.#context.config.verify.repair_attempts)
      return { result: 'failed', reason: [...progress.denials, reason].join('\n') };
    const summary = progress.verdict?.text ?? progress.summary ?? '';
    Object.assign(progress, { problem, summary, verdict: undefined, repairs: progress.repairs + 1, batches: 1 });
    return 'repair';
  }

  async #recheck(change: Change, tip: string): Promise<Next | undefined> {
    const { guard, repo } = this.#context;
    const built = await this.#shop.landing.build(change, tip);
    if (built.kind !== 'candidate') return this.#afterRefusal(built);
    const held = await this.#waitToSpend();
    if (held !== undefined) return held;
    const id = this.#progress.jobId;
    const verdict = await guard.check({
      bead: change.bead,
      repo: repo.root,
      base: tip,
      commit: built.commit,
      runSession: (job, check) => this.#sessions.run({ ...job, id }, 'recheck', check),
    });
    this.#progress.jobId = randomUUID();
    if (verdict.kind === 'passed') return undefined;
    return verdict.kind === 'rejected' ? this.#repair(verdict.advice) : cutShort(verdict.outcome.end);
  }

  /** Gets a worker for a paid session, or says why there can be none now. */
  async #waitToSpend(): Promise<Ending | undefined> {
    const { ledger, outages } = this.#context;
    this.view.worker ??= await this.#shop.seats.wait(this.#stop.signal);
    if (this.interrupted) return cutShort({ kind: 'cancelled' });
    if (ledger.exhausted || this.#sessions.overBeadBudget) return cutShort({ kind: 'budget' });
    return outages.holdAt(Date.now()) && { result: 'interrupted', reason: 'all work is on hold' };
  }

  /** Frees the worker, and takes the same step again once the obstacle is gone. */
  async #waitForUser(reason: string, persists: () => Promise<boolean>): Promise<Next> {
    const { bus, config } = this.#context;
    const { id } = this.view;
    if (this.view.activity !== reason) {
      const message = `${id} cannot land, because ${reason}. It goes on once that is cleared, and is kept on ${branchOf(id)}.`;
      bus.emit({ type: 'error', bead_id: id, message, needs_person: true });
    }
    Object.assign(this.view, { phase: 'blocked', activity: reason });
    this.#leaveSeat(true);
    do await sleep(config.workqueue.poll_interval, undefined, { signal: this.#stop.signal }).catch(() => {});
    while (!this.interrupted && (await persists()));
    return this.interrupted ? { result: 'unlanded', reason } : this.#progress.step;
  }

  #leaveSeat(finished: boolean): void {
    this.#tab.close(finished);
    if (this.view.worker !== undefined) this.#shop.seats.give(this.view.worker);
    this.view.worker = undefined;
    this.#shop.wake();
  }
}

function newProgress(): Progress {
  return { step: 'work', jobId: randomUUID(), batches: 1, repairs: 0, lastWords: [], denials: [] };
}
