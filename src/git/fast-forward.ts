import { existsSync, statfsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ProcessResult } from '../support/process.ts';
import { oneLine } from '../support/text.ts';
import { FETCH_HERE, git, tryGit } from './git.ts';
import { isAncestor, type Repository, readLandingBranch } from './repository.ts';
import { undoMerge } from './undo-merge.ts';

export type FastForward =
  | { kind: 'done' }
  /** The branch is no longer at the expected commit. */
  | { kind: 'moved' }
  /** Nothing was changed. */
  | ({ kind: 'blocked'; reason: string } & Obstacle);

export interface Obstacle {
  /** The files that cannot be written. Without any, no other commit could land either. */
  files: string[];
  /** A lock file of git's. */
  lock?: string;
  /** The commit whose version of `files` a filter of the user's refused. */
  unfiltered?: string;
}

/** An editor's or a prompt's `git status` holds the index lock for a moment. */
const LOCK_RETRIES = 8;
const LOCK_WAIT_MS = 125;

/** On a full disk, git would stop with some of the user's files changed. */
const LEAST_FREE_BYTES = 1024 * 1024;
/** What git says when it fails after its checks, while it writes files. */
const BROKE_OFF =
  /unable to (create|write) file|unable to unlink|cannot create directory|smudge filter .* failed|unable to write new index/;
/** What git says when the fault lies with one file. */
const FILTER_FAILED = /^fatal: (.+): smudge filter .* failed$/m;
const CANNOT_WRITE =
  /(?:unable to (?:create file|unlink old|unlink)|cannot create directory at|cannot stat) '?(.+?)'?: (?:Permission denied|Operation not permitted|File name too long)$/m;
const MERGE = [
  'merge',
  '-q',
  '--ff-only',
  '--no-overwrite-ignore',
  '--no-autostash',
  '--no-verify-signatures',
  '--no-squash',
];

/** Moves the landing branch from one commit to a descendant, and the user's files with it, never over an edit. */
export async function fastForward(repo: Repository, from: string, to: string): Promise<FastForward> {
  for (let retries = LOCK_RETRIES; ; retries--) {
    // A merge changes the files before it locks the branch, so the lock is tried first.
    const lock = tryGit(repo.root, ['update-ref', '--stdin'], { input: `verify refs/heads/${repo.branch} ${from}\n` });
    const [{ commit, worktree }, tried] = await Promise.all([readLandingBranch(repo), lock]);
    if (commit !== from) return { kind: 'moved' };
    if (from === to) return { kind: 'done' };
    const { bavail, bsize } = statfsSync(worktree || repo.root);
    if (bavail * bsize < LEAST_FREE_BYTES)
      return { kind: 'blocked', files: [], reason: `the disk of ${repo.root} is full` };
    const { code, stderr } = tried.code === 0 ? await move(repo, worktree, to) : tried;
    // The user may have switched branch or committed in the same instant, so only the branch itself can tell.
    const now = (await readLandingBranch(repo)).commit;
    if (now === to || (now !== from && (await isAncestor(repo.root, to, now)))) return { kind: 'done' };
    if (now !== from || code === 0) return { kind: 'moved' };
    if (stderr.includes("update_ref failed for ref 'HEAD'"))
      await tryGit(worktree, ['read-tree', '-m', '-u', to, from]);
    else if (worktree !== '' && BROKE_OFF.test(stderr)) await undoMerge(worktree, from, to).catch(() => {});
    if (retries > 0 && stderr.includes(".lock': File exists")) {
      await sleep(LOCK_WAIT_MS);
      continue;
    }
    return { kind: 'blocked', ...obstacleIn(stderr, to) };
  }
}

function obstacleIn(stderr: string, to: string): Obstacle & { reason: string } {
  const reason = oneLine(`git refuses: ${stderr}`, 600);
  const [, unfiltered] = FILTER_FAILED.exec(stderr) ?? [];
  if (unfiltered !== undefined) return { files: [unfiltered], unfiltered: to, reason };
  const [, unwritable] = CANNOT_WRITE.exec(stderr) ?? [];
  if (unwritable !== undefined) return { files: [unwritable], reason };
  const files = [...stderr.matchAll(/^\t(.+)$/gm)].map(([, file = '']) => file);
  if (files.length > 0)
    return { files, reason: oneLine(`uncommitted changes are in the way: ${files.join(', ')}`, 600) };
  return { files, lock: /'(\/.+\.lock)': File exists/.exec(stderr)?.[1], reason };
}

function move({ root, branch }: Repository, worktree: string, to: string): Promise<ProcessResult> {
  const options = { env: { GIT_REFLOG_ACTION: 'atari' } };
  if (worktree === '') return tryGit(root, [...FETCH_HERE, `${to}:refs/heads/${branch}`], options);
  return tryGit(
    worktree,
    ['-c', 'core.quotePath=false', '-c', `branch.${branch}.mergeOptions=`, ...MERGE, to],
    options,
  );
}

/** Whether what blocked a fast-forward still would, as far as that can be told without trying. */
export async function stillInTheWay(repo: Repository, { files, lock, unfiltered }: Obstacle): Promise<boolean> {
  if (lock !== undefined) return existsSync(lock);
  const { worktree } = await readLandingBranch(repo);
  if (worktree === '' || files.length === 0) return false;
  if (unfiltered !== undefined) {
    const { stderr } = await tryGit(worktree, ['cat-file', '--filters', `${unfiltered}:${files[0]}`], {
      keepBytes: 4096,
    });
    return FILTER_FAILED.test(stderr);
  }
  const status = [
    '--no-optional-locks',
    '--literal-pathspecs',
    'status',
    '--porcelain',
    '--ignored',
    '-unormal',
    '--',
    ...files,
  ];
  return (await git(worktree, status)) !== '';
}
