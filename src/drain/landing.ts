// The merge queue's view of the user's repository and of the gates.
import { randomUUID } from 'node:crypto';
import { relative } from 'node:path';
import PQueue from 'p-queue';
import type { Outage } from '../runners/session.ts';
import { type FastForward, fastForward } from '../git/fast-forward.ts';
import { commitTree, isUnder, type Merged, mergeWork, type Work } from '../git/merge.ts';
import { readLandingBranch } from '../git/repository.ts';
import type { CommandOutcome } from '../jobs/job.ts';
import { clip, oneLine, plainText } from '../support/text.ts';
import type { Bead } from '../tracker/tracker.ts';
import { TRAILER } from './claims.ts';
import { type DrainContext, placeAt } from './context.ts';
import type { Candidate, LandingSite, Refusal } from '../landing/merge-queue.ts';

export interface Change {
  bead: Bead;
  work: Work;
  summary: string;
}

/** Once landed, the hooks and servers in these would run outside the sandbox, in the very next session. */
const CLAUDE_CONFIG = ['.claude', '.mcp.json'];
const REMEMBERED_TREES = 256;

/** Merges a bead's work onto a commit. The tracker and atari's own files stay as they are there. */
export function mergeBead({ repo, tracker }: DrainContext, work: Work, onto: string): Promise<Merged> {
  return mergeWork(repo, work, onto, ['.beads', '.atari', relative(repo.root, tracker.folder) || '.beads']);
}

export class Landing implements LandingSite<Change> {
  readonly #context: DrainContext;
  readonly #gates: PQueue;
  /** The trees of recent candidates, and those that passed: a change that had to wait for the user is not tested twice. */
  readonly #trees = new Map<string, string>();
  readonly #passed = new Set<string>();
  #tipTest: { tip: string; startedAt: number; outcome: Promise<CommandOutcome> } | undefined;

  constructor(context: DrainContext) {
    this.#context = context;
    this.#gates = new PQueue({ concurrency: context.config.verify.concurrency });
  }

  async tip(): Promise<string> {
    return (await readLandingBranch(this.#context.repo)).commit;
  }

  async build(change: Change, onto: string): Promise<Candidate | Refusal> {
    const { repo, config } = this.#context;
    const { tree, conflicts, changed } = await mergeBead(this.#context, change.work, onto);
    if (conflicts.length > 0) return { kind: 'conflict' };
    const files = config.sandbox.enabled ? changed.filter((path) => isUnder(path, CLAUDE_CONFIG)) : [];
    if (files.length > 0) return { kind: 'forbidden', files };
    const commit = changed.length === 0 ? onto : await commitTree(repo, tree, [onto], commitMessage(change));
    trim(this.#trees.set(commit, tree));
    return { kind: 'candidate', commit, changed };
  }

  async test(commit: string, changes: Change[], signal: AbortSignal): Promise<CommandOutcome> {
    const tree = this.#trees.get(commit);
    if (this.#context.commands.verify.length === 0 || this.#passed.has(tree ?? '')) return { kind: 'passed' };
    const outcome = await this.#runGates(commit, changes, signal);
    if (outcome.kind === 'passed' && tree !== undefined) trim(this.#passed.add(tree));
    return outcome;
  }

  async testTip(tip: string, since: number, signal: AbortSignal): Promise<Outage | undefined> {
    if (this.#tipTest?.tip !== tip || this.#tipTest.startedAt < since) {
      this.#tipTest = { tip, startedAt: Date.now(), outcome: this.#runGates(tip, [], signal) };
    }
    const shared = this.#tipTest;
    const outcome = await shared.outcome;
    if (outcome.kind === 'cancelled' && !signal.aborted) {
      if (this.#tipTest === shared) this.#tipTest = undefined;
      return this.testTip(tip, since, signal);
    }
    if (outcome.kind !== 'failed') return outcome.kind === 'outage' ? outcome.outage : undefined;
    const what = outcome.stage === 'setup' ? 'set-up command' : 'gate';
    const message = `The ${what} \`${outcome.command}\` already fails on the landing branch ${this.#context.repo.branch}, so no bead is charged. Mend it there.`;
    return { cause: 'setup', message: `${message}\n${outcome.output}` };
  }

  advance(from: string, to: string): Promise<FastForward> {
    return fastForward(this.#context.repo, from, to);
  }

  /** Resolves when the runs that were called off have ended too. */
  idle(): Promise<void> {
    return this.#gates.onIdle();
  }

  /** Clones and sets up a workspace for the gates, while the first session is still at work. */
  async prepare(signal: AbortSignal): Promise<void> {
    if (this.#context.commands.verify.length === 0) return;
    const tip = await this.tip();
    await this.#gates.add(() => this.#run(tip, [], signal));
  }

  #runGates(commit: string, changes: Change[], signal: AbortSignal): Promise<CommandOutcome> {
    const { commands, bus, guard } = this.#context;
    return this.#gates.add(async () => {
      if (signal.aborted) return { kind: 'cancelled' };
      const startedAt = Date.now();
      const outcome = await this.#run(commit, commands.verify, signal);
      if (outcome.kind !== 'passed' && outcome.kind !== 'failed') return outcome;
      const ids = changes.map(({ bead }) => bead.id);
      const confidential = changes.some(({ bead }) => guard.guards(bead));
      bus.emit({
        type: 'gate.end',
        bead_id: ids.length === 1 ? ids[0] : undefined,
        bead_ids: ids,
        commit,
        passed: outcome.kind === 'passed',
        ...(outcome.kind === 'failed' && {
          command: outcome.command,
          output: confidential ? undefined : outcome.output,
        }),
        duration_ms: Date.now() - startedAt,
      });
      return outcome;
    });
  }

  async #run(commit: string, commands: string[], signal: AbortSignal): Promise<CommandOutcome> {
    const { executor, config } = this.#context;
    const id = `gate-${randomUUID()}`;
    const place = placeAt(this.#context, commit);
    const outcome = await executor.runCommands(
      { kind: 'command', id, place, commands, timeoutMs: config.verify.timeout },
      signal,
    );
    executor.forget(id);
    return outcome;
  }
}

function commitMessage({ bead, summary }: Change): string {
  const paragraphs = [
    oneLine(bead.title, 200) || oneLine(bead.id),
    clip(plainText(summary).trim(), 8000),
    `${TRAILER}: ${oneLine(bead.id)}`,
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

function trim(recent: Map<string, string> | Set<string>): void {
  const [oldest] = recent.keys();
  if (oldest !== undefined && recent.size > REMEMBERED_TREES) recent.delete(oldest);
}
