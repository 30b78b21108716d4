import * as z from 'zod';
import type { Config } from '../config/schema.ts';
import type { EventBody } from '../events/event.ts';
import { type FastForward, fastForward, stillInTheWay } from '../git/fast-forward.ts';
import { commitTree, editTree } from '../git/merge.ts';
import { type Repository, readLandingBranch } from '../git/repository.ts';
import type { Executor, WorkspacePlace } from '../jobs/job.ts';
import { AGENT_SETTINGS_PATHS } from '../runners/agent-files.ts';
import type { Outage } from '../runners/session.ts';
import { CommandRunner } from './command-runner.ts';
import { type AcceptedWork, Committer } from './commit/committer.ts';
import { refuseUndone } from './commit/undone.ts';
import { EDIT_ROUNDS, Gates } from './gates/gates.ts';
import type { Change, Lander, LandingOutcome, NeedsRepair, Ticket, TicketStatus } from './lander.ts';
import { LandingMemory } from './memory.ts';
import { MergeQueue, type QueueResult } from './queue/merge-queue.ts';
import { brokenLanding, conflictWith, gateFailed, listOf, neverSettles } from './refusals.ts';

export interface MergeLanderOptions {
  repo: Repository;
  config: Pick<Config, 'verify' | 'landing' | 'sandbox' | 'executor'>;
  /** `verify.commands`, with `auto` resolved. */
  gates: string[];
  /** A workspace at `commit`, whose landing branch is at `base`. */
  placeAt(this: void, commit: string, base?: string): WorkspacePlace;
  executor: Executor;
  /** Paths whose changes never land. */
  frozen: string[];
  emit(this: void, event: EventBody): void;
  /** An ignored folder, for what must be remembered between runs. */
  folder: string;
  /** Where work lands, if not on `repo.branch` in the user's repository. */
  target?: { tip(): Promise<string>; advance(from: string, to: string): Promise<FastForward> };
}

/** The gates have passed `commit`, which is the work on top of `parent`. */
export interface PassedWork {
  kind: 'passed';
  commit: string;
  parent: string;
  /** The frozen files whose changes are left out. */
  dropped: string[];
}

const TicketData = z
  .object({ files: z.array(z.string()), lock: z.string().optional(), unfiltered: z.string().optional() })
  .catch({ files: [] });

/** Lands work on a branch of the user's own repository, through the merge queue. */
export class MergeLander implements Lander {
  readonly #options: MergeLanderOptions;
  readonly #runner: CommandRunner;
  readonly #committer: Committer;
  readonly #gates: Gates;
  readonly #queue: MergeQueue<AcceptedWork>;

  constructor(options: MergeLanderOptions) {
    const { repo, config, gates, placeAt, executor, frozen, emit, folder } = options;
    const guarded = config.sandbox.enabled ? AGENT_SETTINGS_PATHS : [];
    const shared = {
      repo,
      placeAt,
      runner: new CommandRunner(executor, config.verify),
      memory: new LandingMemory(folder),
    };
    const circumstances = { remote: config.executor.redis !== '', timeout: config.verify.timeout };
    this.#options = options;
    this.#runner = shared.runner;
    this.#committer = new Committer({ ...shared, settings: config.landing, frozen, guarded });
    this.#gates = new Gates({ ...shared, commands: gates, barred: [...frozen, ...guarded], circumstances, emit });
    this.#queue = new MergeQueue(
      {
        tip: () => this.tip(),
        build: (work, onto) => this.#committer.stack(work, onto),
        test: (trial, signal) => this.#gates.test(trial, signal),
        advance: (from, to) => options.target?.advance(from, to) ?? fastForward(repo, from, to),
      },
      config.verify.concurrency,
    );
  }

  async tip(): Promise<string> {
    return this.#options.target?.tip() ?? (await readLandingBranch(this.#options.repo)).commit;
  }

  async checkTip(signal: AbortSignal, { force = false, skipGates = false } = {}): Promise<Outage | undefined> {
    const tip = await this.tip();
    const unsigned = await this.#committer.checkSigning(tip);
    if (unsigned !== undefined || skipGates) return unsigned;
    return (await this.#gates.checkTip(tip, force, signal)) ?? this.#committer.checkHooks(tip, force, signal);
  }

  async prepare(signal: AbortSignal): Promise<void> {
    const { gates, placeAt } = this.#options;
    if (gates.length > 0 && !this.#runner.hasRun) await this.#runner.run(placeAt(await this.tip()), [], signal);
  }

  submit(change: Change, signal: AbortSignal): Promise<LandingOutcome> {
    return this.#land<never>(change, signal, (work) => this.#queue.submit(work, signal)).catch(brokenLanding);
  }

  /** Like `submit`, but work that passes does not land. */
  tryOut(change: Change, signal: AbortSignal): Promise<LandingOutcome | PassedWork> {
    const gate = async (work: AcceptedWork): Promise<QueueResult | PassedWork> => {
      const parent = await this.tip();
      const built = await this.#committer.stack(work, parent);
      if (built.kind !== 'stacked') return built;
      const { commit, tree } = built;
      if (commit === parent) return this.#queue.submit(work, signal);
      const trial = { commit, tree, ids: [work.id], tip: parent, searching: false, onDoubt() {} };
      const tried = { commit, parent, dropped: work.merged.dropped };
      const verdict = await this.#gates.test(trial, signal);
      return verdict.kind === 'passed' || verdict.kind === 'edited' ? { ...verdict, ...tried } : verdict;
    };
    return this.#land<PassedWork>(change, signal, gate).catch(brokenLanding);
  }

  async lookUp(ticket: Ticket): Promise<TicketStatus> {
    const blocked = await stillInTheWay(this.#options.repo, TicketData.parse(ticket.data));
    return blocked ? { kind: 'pending', ticket } : { kind: 'cleared' };
  }

  remarks(): string[] {
    return this.#gates.remarks();
  }

  close(): Promise<void> {
    return this.#runner.idle();
  }

  /** The gates' edits join the work, which then starts over: checks, hooks and gates all see what lands. */
  async #land<Passed extends PassedWork>(
    change: Change,
    signal: AbortSignal,
    gate: (work: AcceptedWork) => Promise<QueueResult | Passed>,
  ): Promise<LandingOutcome | Passed> {
    const { repo, emit } = this.#options;
    let { work } = change;
    let dropped: string[] | undefined;
    for (let round = 0; ; round++) {
      const accepted = await this.#committer.accept({ ...change, work }, await this.tip(), signal);
      if (accepted.kind === 'failed') return this.#unlessTipFails(gateFailed(accepted), signal);
      if (accepted.kind !== 'accepted') return accepted;
      dropped ??= accepted.merged.dropped;
      const result = await gate(accepted);
      if (result.kind === 'passed') return result;
      if (result.kind === 'landed' && dropped.length > 0)
        emit({
          type: 'notice',
          message: `${change.id} landed without its changes to ${listOf(dropped)}, which never land.`,
        });
      if (result.kind !== 'edited') return outcomeOf(result, repo.branch);
      if (round === EDIT_ROUNDS) return this.#unlessTipFails(neverSettles(result.edits), signal);
      const tree = await editTree(repo.root, result.commit, result.edits);
      const versions = { before: result.parent, work: result.commit, edited: tree };
      // A revert also takes back what the gates had added to the commit.
      const undone = change.reverts ? undefined : await refuseUndone(repo.root, versions, 'gates');
      if (undone !== undefined) return undone;
      work = { head: await commitTree(repo, tree, [result.parent], "Take up the gates' edits\n"), base: result.parent };
    }
  }

  async #unlessTipFails(refusal: NeedsRepair, signal: AbortSignal): Promise<LandingOutcome> {
    const outage = await this.#gates.checkTip(await this.tip(), true, signal);
    return signal.aborted ? { kind: 'cancelled' } : outage ? { kind: 'outage', outage } : refusal;
  }
}

function outcomeOf(result: Exclude<QueueResult, { kind: 'edited' }>, branch: string): LandingOutcome {
  switch (result.kind) {
    case 'conflict':
      return conflictWith(branch);
    case 'failed':
      return gateFailed(result);
    case 'blocked': {
      const { reason, files, lock, unfiltered } = result;
      const data = { files, lock, unfiltered };
      return { kind: 'pending', ticket: { reason, waitsIn: 'this_run', holdsUpAll: files.length === 0, data } };
    }
    default:
      return result;
  }
}
