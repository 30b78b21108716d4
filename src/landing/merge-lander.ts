import { randomUUID } from 'node:crypto';
import PQueue from 'p-queue';
import * as z from 'zod';
import type { Config } from '../config/schema.ts';
import type { EventBody } from '../events/event.ts';
import { fastForward, stillInTheWay } from '../git/fast-forward.ts';
import { commitTree, findMarkers, isUnder, mergeWork } from '../git/merge.ts';
import { type Repository, readLandingBranch } from '../git/repository.ts';
import type { CommandOutcome, Executor, WorkspacePlace } from '../jobs/job.ts';
import type { Outage } from '../runners/session.ts';
import { commitMessage } from './commit-message.ts';
import type { Change, Lander, LandingOutcome, Ticket, TicketStatus } from './lander.ts';
import { type Candidate, MergeQueue, type Refusal } from './merge-queue.ts';

export interface MergeLanderOptions {
  repo: Repository;
  config: Pick<Config, 'verify' | 'sandbox'>;
  /** `verify.commands`, with `auto` resolved. */
  gates: string[];
  placeAt(this: void, commit: string): WorkspacePlace;
  executor: Executor;
  /** Paths whose changes never land. */
  frozen: string[];
  emit(this: void, event: EventBody): void;
  /** An ignored folder, for what must be remembered between runs. */
  folder: string;
}

const CLAUDE_CONFIG = ['.claude', '.mcp.json'];
const Obstacle = z.object({ files: z.array(z.string()) });

/** Lands work on a branch of the user's own repository, through the merge queue. */
export class MergeLander implements Lander {
  readonly #options: MergeLanderOptions;
  readonly #gates: PQueue;
  readonly #queue: MergeQueue<Change>;
  readonly #trees = new Map<string, string>();
  readonly #passed = new Set<string>();

  constructor(options: MergeLanderOptions) {
    const { concurrency } = options.config.verify;
    this.#options = options;
    this.#gates = new PQueue({ concurrency });
    this.#queue = new MergeQueue<Change>(
      {
        tip: () => this.tip(),
        build: (change, onto) => this.#build(change, onto),
        test: (commit, changes, signal) => this.#test(commit, changes, signal),
        testTip: (tip, _since, signal) => this.#testTip(tip, signal),
        advance: (from, to) => fastForward(options.repo, from, to),
      },
      concurrency,
    );
  }

  async tip(): Promise<string> {
    return (await readLandingBranch(this.#options.repo)).commit;
  }

  async checkTip(signal: AbortSignal, _options?: { force?: boolean }): Promise<Outage | undefined> {
    return this.#testTip(await this.tip(), signal);
  }

  async prepare(signal: AbortSignal): Promise<void> {
    if (this.#options.gates.length === 0) return;
    const tip = await this.tip();
    await this.#gates.add(() => this.#run(tip, [], signal));
  }

  async submit(change: Change, signal: AbortSignal): Promise<LandingOutcome> {
    const result = await this.#queue.submit(change, signal);
    switch (result.kind) {
      case 'conflict':
        return { kind: 'needs_repair', advice: '', reason: `The work conflicts with ${this.#options.repo.branch}.` };
      case 'forbidden': {
        const advice = `Only a person may change ${result.files.join(', ')} while sandbox.enabled is true. Undo that part.`;
        return { kind: 'needs_repair', advice, reason: advice, needsPerson: true };
      }
      case 'failed':
        return {
          kind: 'needs_repair',
          advice: `The gate \`${result.command}\` failed on a clean checkout of your work, and passes without it. A gate sees only committed files and what set-up installs. The end of its output:\n\n<gate_output>\n${result.output}\n</gate_output>`,
          reason: `The gate \`${result.command}\` failed:\n${result.output}`,
        };
      case 'blocked': {
        const { files, reason } = result;
        return {
          kind: 'pending',
          ticket: { reason, waitsIn: 'this_run', holdsUpAll: files.length === 0, data: { files } },
        };
      }
      default:
        return result;
    }
  }

  async lookUp(ticket: Ticket): Promise<TicketStatus> {
    const files = Obstacle.safeParse(ticket.data).data?.files ?? [];
    return (await stillInTheWay(this.#options.repo, files)) ? { kind: 'pending', ticket } : { kind: 'cleared' };
  }

  remarks(): string[] {
    return [];
  }

  close(): Promise<void> {
    return this.#gates.onIdle();
  }

  async #build(change: Change, onto: string): Promise<Candidate | Refusal> {
    const { repo, config, frozen } = this.#options;
    const { tree, conflicts, changed } = await mergeWork(repo, change.work, onto, frozen);
    if (conflicts.length > 0 || (await findMarkers(repo.root, tree, changed)).length > 0) return { kind: 'conflict' };
    const files = config.sandbox.enabled ? changed.filter((path) => isUnder(path, CLAUDE_CONFIG)) : [];
    if (files.length > 0) return { kind: 'forbidden', files };
    const commit = changed.length === 0 ? onto : await commitTree(repo, tree, [onto], commitMessage(change));
    this.#trees.set(commit, tree);
    return { kind: 'candidate', commit, changed };
  }

  async #test(commit: string, changes: Change[], signal: AbortSignal): Promise<CommandOutcome> {
    const tree = this.#trees.get(commit);
    if (this.#options.gates.length === 0 || this.#passed.has(tree ?? '')) return { kind: 'passed' };
    const outcome = await this.#runGates(commit, changes, signal);
    if (outcome.kind === 'passed' && tree !== undefined) this.#passed.add(tree);
    return outcome;
  }

  async #testTip(tip: string, signal: AbortSignal): Promise<Outage | undefined> {
    const outcome = await this.#runGates(tip, [], signal);
    if (outcome.kind !== 'failed') return outcome.kind === 'outage' ? outcome.outage : undefined;
    const what = outcome.stage === 'setup' ? 'set-up command' : 'gate';
    const message = `The ${what} \`${outcome.command}\` already fails on the landing branch ${this.#options.repo.branch}, so no bead is charged. Mend it there.`;
    return { cause: 'setup', message: `${message}\n${outcome.output}` };
  }

  #runGates(commit: string, changes: Change[], signal: AbortSignal): Promise<CommandOutcome> {
    const { gates, emit } = this.#options;
    return this.#gates.add(async () => {
      if (signal.aborted) return { kind: 'cancelled' };
      const startedAt = Date.now();
      const outcome = await this.#run(commit, gates, signal);
      if (outcome.kind !== 'passed' && outcome.kind !== 'failed') return outcome;
      const ids = changes.map(({ id }) => id);
      emit({
        type: 'gate.end',
        bead_id: ids.length === 1 ? ids[0] : undefined,
        bead_ids: ids,
        commit,
        passed: outcome.kind === 'passed',
        ...(outcome.kind === 'failed' && { command: outcome.command, output: outcome.output }),
        duration_ms: Date.now() - startedAt,
      });
      return outcome;
    });
  }

  async #run(commit: string, commands: string[], signal: AbortSignal): Promise<CommandOutcome> {
    const { executor, config, placeAt } = this.#options;
    const id = `gate-${randomUUID()}`;
    const job = { id, place: placeAt(commit), commands, timeoutMs: config.verify.timeout };
    const outcome = await executor.runCommands({ kind: 'command', ...job }, signal);
    executor.forget(id);
    return outcome;
  }
}
