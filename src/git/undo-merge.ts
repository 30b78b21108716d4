import { lstatSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { git, splitNul, tryGit } from './git.ts';

/**
 * Takes back what a fast-forward wrote before it broke off, as on a full disk or a failing filter. Git had found these
 * files clean, so one that now is missing, empty or as in `to` is git's doing. Any other is the user's, and stays.
 */
export async function undoMerge(worktree: string, from: string, to: string): Promise<void> {
  const fields = splitNul(await git(worktree, ['diff-tree', '-r', '-z', '--no-renames', from, to]));
  const restore: string[] = [];
  for (let index = 0; index < fields.length; index += 2) {
    const [, , , blob, status] = (fields[index] ?? '').split(' ');
    const path = fields[index + 1] ?? '';
    const stats = lstatSync(join(worktree, path), { throwIfNoEntry: false });
    if (stats !== undefined && !stats.isFile()) continue;
    if (stats?.size && (await tryGit(worktree, ['hash-object', '--', path])).stdout.trim() !== blob) continue;
    rmSync(join(worktree, path), { force: true });
    if (status !== 'A') restore.push(`${path}\0`);
  }
  await tryGit(worktree, ['checkout-index', '-z', '--stdin'], { input: restore.join('') });
  await tryGit(worktree, ['update-index', '-q', '--refresh']);
}
