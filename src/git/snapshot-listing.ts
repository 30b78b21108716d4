import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UsageError } from '../support/errors.ts';
import type { ProcessOptions } from '../support/process.ts';
import { git, splitNul, tryGit } from './git.ts';

const FILE_LIMIT = 200_000;

/** A partial clone would fetch a missing object, through whatever command its config names. */
export const OFFLINE: ProcessOptions = { env: { GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: 'none' } };

export interface Listing {
  /** Relative to the folder. One may be missing by now, or be a folder that cannot be read. */
  paths: string[];
  /** Undefined for a plain folder. */
  top: string | undefined;
}

/**
 * The top of the checkout that holds this folder, or undefined for a plain folder. One that the checkout around it
 * ignores, as a repository of dotfiles does, is plain.
 */
export async function checkoutTop(folder: string): Promise<string | undefined> {
  // Not --show-toplevel: `core.worktree` can make that any folder on the machine.
  const { code, stdout, stderr } = await tryGit(folder, ['rev-parse', '--show-cdup'], OFFLINE);
  if (code !== 0 && !stderr.includes('not a git repository')) {
    throw new UsageError(`git cannot read ${folder}: ${stderr.trim()}`);
  }
  if (!/^(\.\.\/)*\n$/.test(stdout)) return undefined;
  const listing = ['ls-files', '--cached', '--others', '--exclude-standard'];
  const ignored = stdout !== '\n' && (await git(folder, listing, { ...OFFLINE, keepBytes: 2 })) === '';
  return ignored ? undefined : resolve(folder, stdout.trim());
}

/**
 * Tracked files and untracked ones that are not ignored, submodules included; in a plain folder, every file.
 * `git ls-files` runs no filter and does not write the index.
 */
export async function listFiles(folder: string): Promise<Listing> {
  const paths = new Set<string>();
  const add = (path: string): void => {
    if (paths.add(path).size <= FILE_LIMIT) return;
    throw new UsageError(`${folder} has more than the limit of 200,000 files. Audit a part of it with --repo.`);
  };
  const top = await checkoutTop(folder);
  if (top !== undefined) await listCheckout(folder, '', add);
  else walk(folder, '', add);
  return { paths: [...paths].sort(), top };
}

/** The tracked files that a sparse checkout does not hold. */
export async function sparseFiles(folder: string): Promise<string[]> {
  const entries = splitNul(await git(folder, ['ls-files', '-z', '-t'], OFFLINE));
  return entries.flatMap((entry) =>
    entry.startsWith('S ') && !existsSync(join(folder, entry.slice(2))) ? entry.slice(2) : [],
  );
}

export function walk(root: string, prefix: string, add: (path: string) => void): void {
  let entries;
  try {
    entries = readdirSync(join(root, prefix), { withFileTypes: true });
  } catch {
    return add(prefix.slice(0, -1));
  }
  for (const entry of entries) {
    if (entry.name === '.git') continue;
    if (entry.isDirectory()) walk(root, `${prefix}${entry.name}/`, add);
    else add(prefix + entry.name);
  }
}

async function listCheckout(root: string, prefix: string, add: (path: string) => void): Promise<void> {
  const list = async (...args: string[]): Promise<string[]> =>
    splitNul(await git(join(root, prefix), ['ls-files', '-z', ...args], OFFLINE));
  const [tracked, untracked] = await Promise.all([list('--stage'), list('--others', '--exclude-standard')]);
  const names = tracked.map((line) => line.slice(line.indexOf('\t') + 1) + (line.startsWith('160000') ? '/' : ''));
  for (const name of [...names, ...untracked]) {
    if (!name.endsWith('/')) add(prefix + name);
    else if (name !== './' && isCheckout(join(root, prefix, name.slice(0, -1)))) {
      await listCheckout(root, prefix + name, add);
    } else if (name !== './') add(prefix + name.slice(0, -1));
  }
}

function isCheckout(folder: string): boolean {
  return existsSync(join(folder, '.git')) && realpathSync(folder) === folder;
}
