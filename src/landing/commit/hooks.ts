// Has the user's hooks judge a commit. They run project code, so they run where gates do, which may be another machine.
import { git } from '../../git/git.ts';
import { commitTree, diffTrees, editTree } from '../../git/merge.ts';
import type { Repository } from '../../git/repository.ts';
import type { CommandOutcome } from '../../jobs/job.ts';
import { readPackageFile } from '../../support/package-files.ts';
import { shellQuote } from '../../support/text.ts';
import type { GateFailure } from '../gates/verdict.ts';
import type { NoVerdict } from '../lander.ts';
import type { CommitHooks, HookFile } from './hook-files.ts';

/** The script is the message of the commit that is checked out: so it travels with the job, whatever its size. */
const COMMAND = `git cat-file commit HEAD | sed '1,/^$/d' >.git/atari-hooks.sh && sh .git/atari-hooks.sh`;
/** A job brings back only edited files, so an edited message comes as one. */
const EDITED_MESSAGE = '.atari-commit-message';
const CANNOT_RUN =
  /hook ended with exit code 12[67]\b|: (command )?not found$|sandbox\.allow_(domains|write|unix_sockets|ports)/m;

export interface ProposedCommit {
  /** The branch that the hooks see. */
  branch: string;
  parent: string;
  tree: string;
  message: string;
}

/** Gives the tree and the message as the hooks left them. */
export async function runHooks(
  repo: Repository,
  hooks: CommitHooks,
  proposed: ProposedCommit,
  runAt: (commit: string, command: string) => Promise<CommandOutcome>,
): Promise<{ kind: 'accepted'; tree: string; message: string } | GateFailure | NoVerdict> {
  const { parent, tree, message } = proposed;
  const outcome = await runAt(await commitTree(repo, tree, [parent], scriptFor(hooks, proposed)), COMMAND);
  if (outcome.kind !== 'passed') return outcome;
  const all = outcome.edited === undefined ? [] : await diffTrees(repo.root, tree, outcome.edited);
  const edits = all.filter(({ path }) => path !== EDITED_MESSAGE);
  const edited = all.find(({ path }) => path === EDITED_MESSAGE);
  return {
    kind: 'accepted',
    tree: edits.length === 0 ? tree : await editTree(repo.root, tree, edits),
    message: edited
      ? await git(repo.root, ['cat-file', '--filters', `--path=${EDITED_MESSAGE}`, edited.object])
      : message,
  };
}

/** Whether the hooks failed for want of a program or a permission, which is no verdict on the commit. */
export function cannotRun({ stage, output, cause }: GateFailure): boolean {
  return stage === 'command' && CANNOT_RUN.test(`${cause}\n${output}`);
}

function scriptFor({ paths, files, settings }: CommitHooks, { branch, message }: ProposedCommit): string {
  const parameters = settings.map((setting) => setting.map(shellQuote).join('=')).join(' ');
  const calls = [
    ['stage', branch, message],
    ...files.map(callFor),
    ...(parameters === '' ? [] : [['export', `GIT_CONFIG_PARAMETERS=${parameters}`]]),
    ...paths.map((path) => ['hook', path]),
    ['finish'],
  ];
  const lines = calls.map(([name, ...args]) => [name, ...args.map(shellQuote)].join(' '));
  return `${readPackageFile('src/landing/commit/run-hooks.sh')}\nEDITED_MESSAGE=${EDITED_MESSAGE}\n${lines.join('\n')}\n`;
}

function callFor({ path, content, executable, linkTo }: HookFile): string[] {
  if (linkTo !== undefined) return ['link', path, linkTo];
  return content === undefined ? ['hide', path] : ['put', path, executable ? '755' : '644', content.toString('base64')];
}
