import { git } from './git.ts';

/** For `diff-tree` and `diff-index`, which heed none of the settings that change or leave out parts of a diff. */
export const PATCH_OPTIONS = ['-p', '-M', '--no-color', '--no-ext-diff', '--no-textconv', '--ignore-submodules=none'];

/** What each commit changed against its first parent, from one call of git. A commit that is gone is left out. */
export async function readCommitPatches(root: string, commits: string[]): Promise<Map<string, string>> {
  if (commits.length === 0) return new Map();
  const args = ['-c', 'core.quotePath=false', 'diff-tree', '--stdin', '--diff-merges=first-parent', ...PATCH_OPTIONS];
  const output = await git(root, args, { input: `${commits.join('\n')}\n` });
  // Every line of a file's own text has a sign before it, so none can pass for a commit's name.
  const parts = output.split(/\n(?=[0-9a-f]{40,64}\n)/);
  return new Map(parts.map((part) => [part.slice(0, part.indexOf('\n')), part.slice(part.indexOf('\n') + 1)]));
}
