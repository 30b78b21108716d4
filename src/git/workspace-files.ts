// Reads and copies a workspace's files from outside the sandbox, so no link in it is ever followed.
import { cpSync, lstatSync, readFileSync, rmSync, type Stats } from 'node:fs';
import { join, posix } from 'node:path';

const LARGEST_TEXT = 2 * 1024 * 1024;

/** Undefined for a path that is missing, or that lies behind a link. */
export function statInside(root: string, path: string): Stats | undefined {
  return isReachable(root, path) ? lstatSync(join(root, path), { throwIfNoEntry: false }) : undefined;
}

/** Undefined for anything but a text file of ordinary size. */
export function textInside(root: string, path: string): string | undefined {
  const stats = statInside(root, path);
  if (!stats?.isFile() || stats.size > LARGEST_TEXT) return undefined;
  const text = readFileSync(join(root, path), 'utf8');
  return text.includes('\0') ? undefined : text;
}

/** Copies a file or a link to the same path under another folder. */
export function copyInside(from: string, to: string, path: string): void {
  const stats = statInside(from, path);
  if (!(stats?.isFile() || stats?.isSymbolicLink()) || !isReachable(to, path)) return;
  rmSync(join(to, path), { recursive: true, force: true });
  cpSync(join(from, path), join(to, path), { verbatimSymlinks: true });
}

function isReachable(root: string, path: string): boolean {
  const parent = posix.dirname(path);
  if (parent === '.') return true;
  return isReachable(root, parent) && lstatSync(join(root, parent), { throwIfNoEntry: false })?.isDirectory() !== false;
}
