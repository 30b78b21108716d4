// A generator among the gates or hooks overwrites an edit to its output, and the work would land without it.
import { tryGit } from '../../git/git.ts';
import { diffTrees } from '../../git/merge.ts';
import type { NeedsRepair } from '../lander.ts';
import { listOf, sendBack } from '../refusals.ts';

/** The trees or commits from before the work, after it, and after the edits that others made to it. */
interface Versions {
  before: string;
  work: string;
  edited: string;
}

/** Refuses work of which a whole file was put back. White space that a formatter takes back is no loss. */
export async function refuseUndone(
  root: string,
  { before, work, edited }: Versions,
  by: 'gates' | 'hooks',
): Promise<NeedsRepair | undefined> {
  const [made, left] = await Promise.all([diffTrees(root, before, work), diffTrees(root, before, edited)]);
  const kept = new Set(left.map(({ path }) => path));
  const compare = ['--literal-pathspecs', 'diff-tree', '-p', '-w', '--ignore-blank-lines', before, work, '--'];
  const lost: string[] = [];
  for (const { path, mode, before: old } of made.filter((edit) => !kept.has(edit.path)))
    if (mode !== old.mode || /^(@@|Binary) /m.test((await tryGit(root, [...compare, path])).stdout)) lost.push(path);
  if (lost.length === 0) return undefined;
  return sendBack('undone', { What: by, Files: listOf(lost) }, `The ${by} undo the work's changes to ${listOf(lost)}.`);
}
