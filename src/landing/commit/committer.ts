// Makes the commit that the user's own `git commit` would: judged by their hooks, and signed if they sign.
import type { Config } from '../../config/schema.ts';
import { commitTree, isUnder, type Merged, mergeWork, signsCommits, treeOf } from '../../git/merge.ts';
import type { Repository } from '../../git/repository.ts';
import type { WorkspacePlace } from '../../jobs/job.ts';
import type { Outage } from '../../runners/session.ts';
import { readSecrets, type Secrets } from '../../sandbox/secrets.ts';
import { messageOf } from '../../support/errors.ts';
import { oneLine } from '../../support/text.ts';
import { branchOf } from '../bead-branch.ts';
import type { CommandRunner } from '../command-runner.ts';
import { commitMessage, withTrailer, wrapLines } from '../commit-message.ts';
import type { GateFailure } from '../gates/verdict.ts';
import type { Change, NeedsRepair, NoVerdict } from '../lander.ts';
import type { LandingMemory } from '../memory.ts';
import type { StackedCommit } from '../queue/merge-queue.ts';
import { conflictWith, listOf, sendBack, setupOutage } from '../refusals.ts';
import { type CommitHooks, findHooks } from './hook-files.ts';
import { cannotRun, type ProposedCommit, runHooks } from './hooks.ts';
import { inspectChange } from './inspect.ts';
import { refuseUndone } from './undone.ts';

export interface CommitterOptions {
  repo: Repository;
  settings: Config['landing'];
  frozen: string[];
  /** Paths that only a person may change. */
  guarded: string[];
  runner: CommandRunner;
  placeAt(this: void, commit: string, base?: string): WorkspacePlace;
  memory: LandingMemory;
}

/** Work that the checks and the hooks have accepted. As with a rebase, they are not asked again when it is stacked. */
export interface AcceptedWork extends Pick<Change, 'id' | 'work' | 'isCurrent'> {
  kind: 'accepted';
  message: string;
  sign: boolean;
  /** The work on the tip as it was then. */
  merged: Merged & { onto: string };
}

export class Committer {
  readonly #options: CommitterOptions;
  #secrets: Promise<Secrets> | undefined;

  constructor(options: CommitterOptions) {
    this.#options = options;
  }

  /** A `GateFailure` is one of set-up, which the hooks need as the gates do. */
  async accept(
    change: Change,
    tip: string,
    signal: AbortSignal,
  ): Promise<AcceptedWork | NeedsRepair | GateFailure | NoVerdict> {
    const { repo, settings, frozen } = this.#options;
    const { id, work, isCurrent } = change;
    this.#secrets ??= readSecrets(repo.root);
    const [merged, secrets, sign] = await Promise.all([
      mergeWork(repo, work, tip, frozen),
      this.#secrets,
      signsCommits(this.#options.repo.root),
    ]);
    const [refusal, hooks] = await Promise.all([this.#inspect(merged, tip, secrets), this.#findHooks(merged.changed)]);
    const texts = secrets.mask(change);
    const linted = hooks?.paths.some((path) => path.endsWith('/commit-msg'));
    const message = commitMessage(linted ? { ...texts, summary: wrapLines(texts.summary) } : texts, settings.subject);
    const accepted: AcceptedWork = {
      kind: 'accepted',
      id,
      work,
      isCurrent,
      message,
      sign,
      merged: { ...merged, onto: tip },
    };
    if (refusal !== undefined || hooks === undefined || merged.changed.length === 0) return refusal ?? accepted;

    const proposed = { branch: branchOf(id), parent: tip, tree: merged.tree, message };
    let judged = await this.#runHooks(hooks, proposed, signal);
    // A hook may run the project's tests, and be as flaky as they are.
    if (judged.kind === 'failed') judged = await this.#runHooks(hooks, proposed, signal);
    if (judged.kind === 'failed' && judged.stage === 'command') return hookRefusal(judged, message);
    if (judged.kind !== 'accepted') return judged;
    if (judged.message !== message) accepted.message = withTrailer(secrets.mask(judged.message), change);
    if (judged.tree === merged.tree) return accepted;
    const versions = { before: tip, work: merged.tree, edited: judged.tree };
    const undone = change.reverts ? undefined : await refuseUndone(repo.root, versions, 'hooks');
    if (undone !== undefined) return undone;
    const edited = { head: await commitTree(repo, judged.tree, [tip], "Take up the hooks' edits\n"), base: tip };
    const again = await mergeWork(repo, edited, tip, frozen);
    return (await this.#inspect(again, tip, secrets)) ?? { ...accepted, work: edited, merged: { ...again, onto: tip } };
  }

  async stack(
    { work, message, sign, merged }: AcceptedWork,
    onto: string,
  ): Promise<StackedCommit | { kind: 'conflict' } | NoVerdict> {
    const { repo, frozen } = this.#options;
    const { tree, conflicts, changed } = merged.onto === onto ? merged : await mergeWork(repo, work, onto, frozen);
    if (conflicts.length > 0) return { kind: 'conflict' };
    try {
      const commit = changed.length === 0 ? onto : await commitTree(repo, tree, [onto], message, { sign });
      return { kind: 'stacked', commit, tree, changed };
    } catch (error) {
      if (!sign) throw error;
      return { kind: 'outage', outage: cannotSign(error) };
    }
  }

  async checkSigning(tip: string): Promise<Outage | undefined> {
    if (!(await signsCommits(this.#options.repo.root))) return undefined;
    const signing = commitTree(this.#options.repo, `${tip}^{tree}`, [tip], 'Try signing\n', { sign: true });
    return signing.then(() => undefined, cannotSign);
  }

  /** Tries the hooks on an empty commit. They may well refuse that, so only a hook that cannot run is an obstacle. */
  async checkHooks(tip: string, force: boolean, signal: AbortSignal): Promise<Outage | undefined> {
    const { repo, memory, placeAt } = this.#options;
    const hooks = await this.#findHooks([]);
    const key = [hooks, placeAt('')];
    if (hooks === undefined || (!force && memory.has('passed', key))) return undefined;
    const empty = {
      branch: branchOf('check'),
      parent: tip,
      tree: await treeOf(repo.root, tip),
      message: 'chore: try the hooks\n',
    };
    const judged = await this.#runHooks(hooks, empty, signal);
    if (judged.kind === 'cancelled') return undefined;
    if (judged.kind === 'outage') return judged.outage;
    const broken = judged.kind === 'failed' && cannotRun(judged) ? judged : undefined;
    memory.set('passed', key, broken === undefined);
    const fix = 'Give them what they need, as with workspace.setup, or set landing.hooks to false.';
    return broken && setupOutage('Your commit hooks cannot run in a workspace', broken, fix);
  }

  async #inspect(
    { tree, conflicts, changed, dropped }: Merged,
    tip: string,
    secrets: Secrets,
  ): Promise<NeedsRepair | undefined> {
    const { repo, guarded, settings } = this.#options;
    if (conflicts.length > 0) return conflictWith(repo.branch);
    const settingsFiles = listOf(changed.filter((path) => isUnder(path, guarded)));
    if (settingsFiles !== '') {
      const reason = `Only a person may change ${settingsFiles} while sandbox.enabled is true.`;
      return { ...sendBack('agent-settings', { Files: settingsFiles }, reason), needsPerson: true };
    }
    if (changed.length > 0)
      return inspectChange(repo.root, { from: tip, to: tree }, { maxFileMb: settings.max_file_mb, secrets });
    if (dropped.length === 0) return undefined;
    const reason = `The work changes only ${listOf(dropped)}, where changes never land.`;
    return { ...sendBack('only-frozen', { Files: listOf(dropped) }, reason), needsPerson: true };
  }

  async #findHooks(changed: string[]): Promise<CommitHooks | undefined> {
    return this.#options.settings.hooks ? findHooks(this.#options.repo.root, changed) : undefined;
  }

  #runHooks(hooks: CommitHooks, proposed: ProposedCommit, signal: AbortSignal): ReturnType<typeof runHooks> {
    const { repo, runner, placeAt } = this.#options;
    return runHooks(repo, hooks, proposed, (commit, command) =>
      runner.run(placeAt(commit, proposed.parent), [command], signal),
    );
  }
}

function hookRefusal(failure: GateFailure, message: string): NeedsRepair {
  const values = { Subject: message.slice(0, message.indexOf('\n')), Output: failure.output };
  const reason = `Your git hooks refused the commit (see landing.hooks and landing.subject):\n${failure.output}`;
  return { ...sendBack('hook-refused', values, reason), needsPerson: cannotRun(failure) };
}

function cannotSign(error: unknown): Outage {
  return {
    cause: 'setup',
    message: `commit.gpgsign is set, and git cannot sign unattended: ${oneLine(messageOf(error), 400)}\nUnlock the key in its agent for the whole run, or run \`git config commit.gpgsign false\` in this repository.`,
  };
}
