import { realpathSync } from 'node:fs';
import { UsageError } from '../support/errors.ts';
import { refuseTrackedFilters } from './filters.ts';
import { git, splitNul, tryGit } from './git.ts';

/** The user's checkout, checked to be fit for landing work. */
export interface Repository {
  root: string;
  /** The landing branch. */
  branch: string;
  /** Our copy of it, when the branch that counts is on a forge. */
  ref?: string;
  identity: { name: string; email: string };
}

export interface Branch {
  commit: string;
  /** The checkout that has it open, or empty. */
  worktree: string;
}

/** `git merge-tree --write-tree`, which merges without a checkout, came with this version. */
const OLDEST_GIT = 2.038;

/** `configured` is `workspace.branch`; empty means the branch that is checked out. */
export async function openRepository(root: string, configured: string): Promise<Repository> {
  const [version, top, head, author, clash] = await Promise.all([
    git('/', ['version']),
    tryGit(root, ['rev-parse', '--show-toplevel']),
    tryGit(root, ['symbolic-ref', '-q', 'HEAD']),
    tryGit(root, ['-c', 'user.useConfigOnly=true', 'var', 'GIT_AUTHOR_IDENT']),
    tryGit(root, ['show-ref', '--verify', '-q', 'refs/heads/atari']),
  ]);
  const [, major, minor] = /(\d+)\.(\d+)/.exec(version) ?? [];
  if (Number(major) + Number(minor) / 1000 < OLDEST_GIT)
    throw new UsageError(`${version} is too old. Install git 2.38 or later.`);
  if (top.code !== 0) {
    throw new UsageError(
      top.stderr.includes('not a git repository')
        ? `${root} is not a git repository. Run \`git init\` there and make a first commit.`
        : `git cannot use ${root}: ${top.stderr.trim()}`,
    );
  }
  const checkout = realpathSync(top.stdout.replace(/\n$/, ''));
  if (checkout !== realpathSync(root)) {
    throw new UsageError(
      `${root} has its own .beads/ or .atari/, but is a subfolder of the repository ${checkout}, and a drain works on a whole repository. ` +
        `Move those folders to ${checkout}, and start there.`,
    );
  }
  const branch = configured || head.stdout.trim().replace('refs/heads/', '');
  if (branch === '')
    throw new UsageError(`No branch is checked out in ${root}. Check one out, or set workspace.branch.`);
  if (!(await readBranches(root, [branch])).has(branch)) {
    throw new UsageError(
      head.stdout.trim() === `refs/heads/${branch}`
        ? `The branch ${branch} in ${root} has no commit yet. Make a first commit.`
        : `workspace.branch: ${root} has no branch ${branch}. Create it with \`git branch ${branch}\`.`,
    );
  }
  const [, name, email] = /^(.+?) <(.*)>/.exec(author.stdout) ?? [];
  if (name === undefined || email === undefined) {
    throw new UsageError(
      `git has no identity in ${root}. Run \`git config user.name NAME\` and \`git config user.email EMAIL\`.`,
    );
  }
  if (clash.code === 0) {
    throw new UsageError(
      `${root} has a branch named atari, so git cannot keep work under atari/. Rename it with \`git branch -m\`.`,
    );
  }
  if (branch.startsWith('atari/')) {
    throw new UsageError(
      `${branch} holds a bead's unlanded work. Check out the branch to land on, or set workspace.branch.`,
    );
  }
  await refuseTrackedFilters(root, `refs/heads/${branch}`);
  return { root, branch, identity: { name, email } };
}

/** Those of the named branches that exist. */
export async function readBranches(root: string, names: string[]): Promise<Map<string, Branch>> {
  const format = '--format=%(refname:lstrip=2) %(objectname) %(worktreepath)%00';
  const rows = splitNul(await git(root, ['for-each-ref', format, ...names.map((name) => `refs/heads/${name}`)]));
  return new Map(
    rows.map((row) => {
      const [name = '', commit = '', ...path] = row.trimStart().split(' ');
      return [name, { commit, worktree: path.join(' ') }];
    }),
  );
}

export function landingBranch({ root, branch }: Omit<Repository, 'identity'>, branches: Map<string, Branch>): Branch {
  const found = branches.get(branch);
  if (found === undefined) throw new UsageError(`The landing branch ${branch} is gone from ${root}. Create it again.`);
  return found;
}

export async function readLandingBranch(repo: Repository): Promise<Branch> {
  return landingBranch(repo, await readBranches(repo.root, [repo.branch]));
}

export function landingRef({ branch, ref }: Pick<Repository, 'branch' | 'ref'>): string {
  return ref ?? `refs/heads/${branch}`;
}

export function readTip(repo: Omit<Repository, 'identity'>): Promise<string> {
  return git(repo.root, ['rev-parse', '--verify', landingRef(repo)]);
}

export async function isAncestor(root: string, ancestor: string, descendant: string): Promise<boolean> {
  return (await tryGit(root, ['merge-base', '--is-ancestor', ancestor, descendant])).code === 0;
}

/** The newest commit on a branch, after `since`, that has this trailer. */
export async function findByTrailer(
  root: string,
  { since, ...branch }: Pick<Repository, 'branch' | 'ref'> & { since?: string },
  key: string,
  value: string,
): Promise<string | undefined> {
  const format = `--format=%H%n%(trailers:key=${key},valueonly)`;
  const range = [landingRef(branch), ...(since === undefined ? [] : [`^${since}`])];
  const log = await git(root, [
    'log',
    '-z',
    '--no-show-signature',
    format,
    '-F',
    `--grep=${key}: ${value}`,
    '--ignore-missing',
    ...range,
    '--',
  ]);
  return splitNul(log)
    .map((entry) => entry.split('\n'))
    .find(([, ...values]) => values.includes(value))?.[0];
}
