import type { EventBody } from '../../events/event.ts';
import { commitTree, diffTrees, editTree, isUnder, treeOf } from '../../git/merge.ts';
import type { Repository } from '../../git/repository.ts';
import type { WorkspacePlace } from '../../jobs/job.ts';
import type { Outage } from '../../runners/session.ts';
import { countOf, oneLine } from '../../support/text.ts';
import type { CommandRunner } from '../command-runner.ts';
import type { LandingMemory } from '../memory.ts';
import { listOf, tipFails, tipNeverSettles } from '../refusals.ts';
import { GateJudge } from './gate-judge.ts';
import type { GateTarget, GateTrial, GateVerdict } from './verdict.ts';

/** How often the gates' edits are taken up and gated again. */
export const EDIT_ROUNDS = 3;

export interface GatesOptions {
  repo: Repository;
  commands: string[];
  runner: CommandRunner;
  placeAt(this: void, commit: string): WorkspacePlace;
  /** A gate's edits to these paths are ignored, since they may not land. */
  barred: string[];
  memory: LandingMemory;
  /** Whatever decides a verdict besides the tree, the commands and the place. */
  circumstances: unknown;
  emit(this: void, event: EventBody): void;
}

/** The project's gates, and what is known about them. */
export class Gates {
  readonly #options: GatesOptions;
  readonly #judge: GateJudge;
  /** The trees that passed in this run, so that a change that had to wait for the user is not tested twice. */
  readonly #passed = new Set<string>();
  /** How often each gate was flaky. */
  readonly #flakes = new Map<string, number>();

  constructor(options: GatesOptions) {
    this.#options = options;
    this.#judge = new GateJudge({
      run: (target, signal) => this.#run(target, signal),
      tipAt: (commit) => this.#tipAt(commit),
      branch: options.repo.branch,
      memory: options.memory,
      onFlake: (failure, ids) => {
        this.#flakes.set(failure.command, (this.#flakes.get(failure.command) ?? 0) + 1);
        options.emit({ type: 'gate.flaky', bead_ids: ids, command: failure.command, output: failure.output });
      },
    });
  }

  async test(trial: GateTrial, signal: AbortSignal): Promise<GateVerdict> {
    if (this.#options.commands.length === 0 || this.#passed.has(trial.tree)) return { kind: 'passed' };
    const verdict = await this.#judge.judge(trial, signal);
    // A bead that changes nothing has no commit for edits to join.
    if (verdict.kind === 'edited' && trial.commit === trial.tip) return { kind: 'passed' };
    if (verdict.kind === 'passed') {
      this.#passed.add(trial.tree);
      this.#options.memory.set('passed', this.#keyOf(trial.tree), true);
    }
    return verdict;
  }

  /** Says why no work could pass on top of this commit of the landing branch. */
  async checkTip(commit: string, force: boolean, signal: AbortSignal): Promise<Outage | undefined> {
    const { repo, commands, placeAt, memory, emit } = this.#options;
    if (commands.length + placeAt(commit).setup.commands.length === 0) return undefined;
    const tip = await this.#tipAt(commit);
    const key = this.#keyOf(tip.tree);
    if (!force && memory.has('passed', key)) return undefined;
    const edited = new Set<string>();
    let verdict = await this.#judge.judgeTip(tip, signal);
    for (let round = 0, target = tip; verdict.kind === 'edited' && round < EDIT_ROUNDS; round++) {
      for (const { path } of verdict.edits) edited.add(path);
      const tree = await editTree(repo.root, target.tree, verdict.edits);
      target = { commit: await commitTree(repo, tree, [commit], "Take up the gates' edits\n"), tree, ids: [] };
      verdict = await this.#judge.judgeTip(target, signal);
    }
    if (verdict.kind === 'cancelled') return undefined;
    if (verdict.kind === 'outage') return verdict.outage;
    memory.set('passed', key, verdict.kind === 'passed');
    if (verdict.kind === 'failed') return tipFails(verdict, repo.branch);
    if (verdict.kind === 'edited') return tipNeverSettles(verdict.edits, repo.branch);
    const message = `The gates change ${listOf([...edited])} on ${repo.branch}. These edits will join the next bead's commit.`;
    if (edited.size > 0) emit({ type: 'notice', message });
    else this.#passed.add(tip.tree);
    return undefined;
  }

  /** A line for each flaky gate. It quotes no output, which could be that of a confidential bead. */
  remarks(): string[] {
    return [...this.#flakes].map(
      ([command, count]) =>
        `The gate \`${oneLine(command, 200)}\` is flaky: ${countOf(count, 'time')} it failed and then passed on the same files. The gate.flaky events have its output.`,
    );
  }

  async #run({ commit, ids }: GateTarget, signal: AbortSignal): Promise<GateVerdict> {
    const { repo, runner, placeAt, commands, barred, emit } = this.#options;
    const { ms, ...outcome } = await runner.run(placeAt(commit), commands, signal);
    if (outcome.kind !== 'passed' && outcome.kind !== 'failed') return outcome;
    emit({
      type: 'gate.end',
      bead_id: ids.length === 1 ? ids[0] : undefined,
      bead_ids: ids,
      commit,
      passed: outcome.kind === 'passed',
      ...(outcome.kind === 'failed' && {
        command: outcome.command,
        output: outcome.output,
        output_file: outcome.outputFile,
      }),
      duration_ms: ms,
    });
    if (outcome.kind === 'failed') return outcome;
    const all = outcome.edited === undefined ? [] : await diffTrees(repo.root, commit, outcome.edited);
    const edits = all.filter(({ path }) => !isUnder(path, barred));
    return edits.length === 0 ? { kind: 'passed' } : { kind: 'edited', edits };
  }

  async #tipAt(commit: string): Promise<GateTarget> {
    return { commit, tree: await treeOf(this.#options.repo.root, commit), ids: [] };
  }

  #keyOf(tree: string): unknown {
    const { commands, placeAt, circumstances } = this.#options;
    return [commands, placeAt(tree), circumstances];
  }
}
