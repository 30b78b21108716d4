// Compares a snapshot with a commit. `git status` and `git diff` would run the filters that the checkout's config
// names and refresh its index, so only objects are read from it.
import { createHash } from 'node:crypto';
import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../support/errors.ts';
import { git, splitNul, tryGit } from './git.ts';
import { OFFLINE } from './snapshot-listing.ts';
import { isBinary } from './snapshot-text.ts';
import { FILE_SIZE_LIMIT } from './snapshot.ts';

/** For git calls that must obey nobody's config. */
export const NO_CONFIG = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

/** Each file's blob id and mode, with the repository that holds it. A submodule that is not there has its commit. */
export type Tree = Map<string, { id: string; mode: string; repo: string }>;
export const SUBMODULE_MODE = '160000';

/** Undefined when there is no such commit. */
export async function resolveCommit(repo: string, name: string): Promise<string | undefined> {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`];
  const { code, stdout } = await tryGit(repo, args, OFFLINE);
  return code === 0 ? stdout.trim() : undefined;
}

export async function findMergeBase(repo: string, base: string): Promise<string> {
  const commit = await resolveCommit(repo, base);
  if (commit === undefined) {
    throw new UsageError(`--base ${base}: there is no such branch or commit in ${repo}. Fetch it, or check the name.`);
  }
  const { code, stdout } = await tryGit(repo, ['merge-base', commit, 'HEAD'], OFFLINE);
  if (code === 0) return stdout.trim();
  const shallow = (await git(repo, ['rev-parse', '--is-shallow-repository'])) === 'true';
  throw new UsageError(
    shallow
      ? `--base ${base}: this clone is too shallow to hold the merge base. Run \`git fetch --unshallow\`, or check out with fetch-depth: 0.`
      : `--base ${base}: it shares no history with HEAD.`,
  );
}

/** The files of a commit under `repo`, which may be a subfolder, with those of the submodules that are there. */
export async function readTree(repo: string, commit: string): Promise<Tree> {
  const tree: Tree = new Map();
  for (const line of splitNul(await git(repo, ['ls-tree', '-r', '-z', commit], OFFLINE))) {
    const tab = line.indexOf('\t');
    const [mode = '', type, id = ''] = line.slice(0, tab).split(' ');
    const path = line.slice(tab + 1);
    const inner = join(repo, path);
    if (type === 'blob') tree.set(path, { id, mode, repo });
    else if (path !== './' && existsSync(join(inner, '.git')) && (await resolveCommit(inner, id)) !== undefined) {
      for (const [name, blob] of await readTree(inner, id)) tree.set(`${path}/${name}`, blob);
    } else if (path !== './') tree.set(path, { id, mode, repo });
  }
  return tree;
}

/** Line ends that git converts on checkout are no change. */
export function isInTree(tree: Tree, path: string, content: Buffer): boolean {
  const id = tree.get(path)?.id;
  if (id === undefined) return false;
  const matches = (blob: Buffer): boolean =>
    createHash(id.length === 40 ? 'sha1' : 'sha256')
      .update(`blob ${blob.length}\0`)
      .update(blob)
      .digest('hex') === id;
  return matches(content) || matches(Buffer.from(content.toString('latin1').replaceAll('\r\n', '\n'), 'latin1'));
}

/** The hunks from a file in the tree to its copy in the snapshot. Undefined for a new file or a missing object. */
export async function patchOf(tree: Tree, snapshot: string, path: string): Promise<string | undefined> {
  const before = await readBlob(tree, path);
  if (before === undefined) return undefined;
  const args = ['diff', '--no-index', '--text', '--no-ext-diff', '--no-textconv', '--ignore-cr-at-eol', '--', '-'];
  const env = { ...NO_CONFIG, GIT_DIR: '/dev/null' };
  const { stdout } = await tryGit(snapshot, [...args, `./${path}`], { input: before.replaceAll('\0', '␀'), env });
  return stdout.slice(stdout.indexOf('\n@@') + 1);
}

/** A file of the tree as removed lines. Empty unless it is text that a snapshot would hold. */
export async function removalOf(tree: Tree, path: string): Promise<string> {
  const text = await readBlob(tree, path);
  if (!text || isBinary(path, Buffer.from(text))) return '';
  return `-${text.replaceAll('\0', '␀').replace(/\n(?!$)/g, '\n-')}`;
}

/** Then the checkout's file never has the bytes of the blob. */
export async function isLfsPointer(tree: Tree, path: string): Promise<boolean> {
  return (await readBlob(tree, path))?.startsWith('version https://git-lfs.github.com/spec/') ?? false;
}

/** Gives the mode that a commit would record for a file of the checkout. */
export async function modeReader(repo: string, head: Tree): Promise<(path: string) => string> {
  const { stdout } = await tryGit(repo, ['config', '--type=bool', 'core.fileMode']);
  if (stdout.trim() === 'false') return (path) => head.get(path)?.mode ?? '100644';
  return (path) => (lstatSync(join(repo, path)).mode & 0o100 ? '100755' : '100644');
}

/** Undefined for a missing object, and for one that is too large for a snapshot. */
async function readBlob(tree: Tree, path: string): Promise<string | undefined> {
  const blob = tree.get(path);
  if (blob === undefined) return undefined;
  const options = { ...OFFLINE, keepBytes: FILE_SIZE_LIMIT + 1 };
  const { code, stdout } = await tryGit(blob.repo, ['cat-file', 'blob', blob.id], options);
  return code === 0 && Buffer.byteLength(stdout) <= FILE_SIZE_LIMIT ? stdout : undefined;
}
