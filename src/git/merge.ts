// Merges in the object store: no checkout is touched, and no file of the work is run.
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { git, gitFailure, splitNul, tryGit } from './git.ts';
import { isAncestor, type Repository } from './repository.ts';

const SIGNING_TIMEOUT_MS = 20_000;

export interface Work {
  head: string;
  /** The commit of the landing branch that the work was last brought up to. */
  base?: string;
}

export interface Merged {
  /** With conflict markers in the files of `conflicts`. */
  tree: string;
  conflicts: string[];
  /** The files that differ from `onto`. */
  changed: string[];
  /** The frozen files that the work would have changed. */
  dropped: string[];
}

/** A file as it is in the second of two trees. A deleted one has the mode `000000`. */
export interface FileEdit {
  path: string;
  mode: string;
  object: string;
  /** Its mode and object in the first tree. */
  before: { mode: string; object: string };
}

/** Applies work to a commit. Whatever the work did under the `frozen` paths is left out. */
export async function mergeWork(repo: Repository, work: Work, onto: string, frozen: string[]): Promise<Merged> {
  const { root } = repo;
  const args = [
    'merge-tree',
    '--write-tree',
    '--allow-unrelated-histories',
    '--name-only',
    '--no-messages',
    '-z',
    await mergeSide(repo, work, onto),
    work.head,
  ];
  const result = await tryGit(root, args);
  const [tree, ...conflicts] = splitNul(result.stdout);
  if (tree === undefined || (result.code !== 0 && result.code !== 1)) throw gitFailure(args, result);

  const edits = await diffTrees(root, onto, tree);
  const undone = edits.filter(({ path }) => isUnder(path, frozen)).map(({ path, before }) => ({ path, ...before }));
  return {
    tree: undone.length === 0 ? tree : await editTree(root, tree, undone),
    // Some conflicts, such as a renamed folder, name no file.
    conflicts: result.code === 1 && conflicts.length === 0 ? ['.'] : conflicts.filter((path) => !isUnder(path, frozen)),
    changed: edits.map(({ path }) => path).filter((path) => !isUnder(path, frozen)),
    dropped: undone.map(({ path }) => path),
  };
}

export async function diffTrees(root: string, from: string, to: string): Promise<FileEdit[]> {
  const raw = await git(root, ['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', from, to]);
  return [...raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g)].map(
    ([, oldMode = '', mode = '', oldObject = '', object = '', path = '']) => ({
      path,
      mode,
      object,
      before: { mode: oldMode, object: oldObject },
    }),
  );
}

/** An unsigned commit, unless `sign` is set. */
export function commitTree(
  { root, identity }: Repository,
  tree: string,
  parents: string[],
  message: string,
  { sign = false } = {},
): Promise<string> {
  const { name, email } = identity;
  const env = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
  const args = ['commit-tree', ...(sign ? ['-S'] : []), ...parents.flatMap((parent) => ['-p', parent]), tree];
  // Nobody is there to type a passphrase, and a prompt would draw over the terminal.
  const unattended = { env: { ...env, GPG_TTY: undefined }, timeoutMs: sign ? SIGNING_TIMEOUT_MS : undefined };
  return git(root, args, { input: message, ...unattended });
}

export async function signsCommits(root: string): Promise<boolean> {
  return (await git(root, ['config', '--type=bool', '--default=false', 'commit.gpgSign'])) === 'true';
}

export function treeOf(root: string, commit: string): Promise<string> {
  return git(root, ['rev-parse', `${commit}^{tree}`]);
}

/** Those of the files that still hold the markers of a `mergeWork`, which are labelled with commits. */
export async function findMarkers(root: string, commit: string, files: string[]): Promise<string[]> {
  if (files.length === 0) return [];
  const args = [
    '--literal-pathspecs',
    'grep',
    '-lzE',
    '--no-color',
    '^(<{7,}|>{7,}) [0-9a-f]{40}',
    commit,
    '--',
    ...files,
  ];
  const result = await tryGit(root, args);
  if (result.code !== 0 && result.code !== 1) throw gitFailure(args, result);
  return splitNul(result.stdout).map((entry) => entry.slice(commit.length + 1));
}

/** Letter case is ignored, as some file systems do. */
export function isUnder(path: string, folders: string[]): boolean {
  return folders.some((folder) => `${path}/`.toLowerCase().startsWith(`${folder}/`.toLowerCase()));
}

/**
 * If the user has rewritten the landing branch or chosen another, a plain merge would bring back commits that they
 * dropped. A stand-in for `onto` that descends from the work's base makes git apply the work's own changes only.
 */
async function mergeSide(repo: Repository, { base }: Work, onto: string): Promise<string> {
  if (base === undefined || base === onto || (await isAncestor(repo.root, base, onto))) return onto;
  const exists = (await tryGit(repo.root, ['cat-file', '-e', base])).code === 0;
  return exists ? commitTree(repo, `${onto}^{tree}`, [base], 'Stand in for the landing branch') : onto;
}

/** A tree with these files put in or taken out. */
export async function editTree(root: string, tree: string, edits: Omit<FileEdit, 'before'>[]): Promise<string> {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'atari-index-'));
  const env = { GIT_INDEX_FILE: join(folder.path, 'index') };
  const plainIndex = ['-c', 'core.splitIndex=false', '-c', 'core.sparseCheckout=false'];
  const input = edits.map(({ mode, object, path }) => `${mode} ${object}\t${path}\0`).join('');
  await git(root, [...plainIndex, 'read-tree', tree], { env });
  await git(root, [...plainIndex, 'update-index', '--replace', '-z', '--index-info'], { env, input });
  // In a partial clone, git would otherwise fetch every file that the user has left out.
  return await git(root, [...plainIndex, 'write-tree', '--missing-ok'], { env });
}
