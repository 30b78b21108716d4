// Merges in the object store: no checkout is touched, and no file of the work is run.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { git, gitFailure, splitNul, tryGit } from './git.ts';
import { isAncestor, type Repository } from './repository.ts';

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

  const fields = splitNul(
    await git(root, ['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', onto, tree]),
  );
  const changed: string[] = [];
  const undo: string[] = [];
  for (let index = 0; index < fields.length; index += 2) {
    const [mode, , object] = (fields[index] ?? '').slice(1).split(' ');
    const path = fields[index + 1] ?? '';
    if (isUnder(path, frozen)) undo.push(`${mode} ${object}\t${path}\0`);
    else changed.push(path);
  }
  return {
    tree: undo.length === 0 ? tree : await editTree(root, tree, undo),
    // Some conflicts, such as a renamed folder, name no file.
    conflicts: result.code === 1 && conflicts.length === 0 ? ['.'] : conflicts.filter((path) => !isUnder(path, frozen)),
    changed,
  };
}

export function commitTree(
  { root, identity }: Repository,
  tree: string,
  parents: string[],
  message: string,
): Promise<string> {
  const { name, email } = identity;
  const env = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
  return git(root, ['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])], { input: message, env });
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

async function editTree(root: string, tree: string, entries: string[]): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'atari-index-'));
  const env = { GIT_INDEX_FILE: join(folder, 'index') };
  const plainIndex = ['-c', 'core.splitIndex=false', '-c', 'core.sparseCheckout=false'];
  try {
    await git(root, [...plainIndex, 'read-tree', tree], { env });
    await git(root, [...plainIndex, 'update-index', '--replace', '-z', '--index-info'], {
      env,
      input: entries.join(''),
    });
    return await git(root, [...plainIndex, 'write-tree'], { env });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
