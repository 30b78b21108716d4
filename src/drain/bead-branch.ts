import { git } from '../git/git.ts';
import { commitTree } from '../git/merge.ts';
import { landingBranch, readBranches } from '../git/repository.ts';
import { branchOf, type DrainContext } from './context.ts';
import { mergeBead } from './landing.ts';
import type { BeadRecord } from './state-format.ts';

export interface BranchPosition {
  /** Of the bead's branch, or of the landing branch while the bead has no work. */
  head: string;
  tip: string;
  hasWork: boolean;
  /** The user has the bead's branch checked out, so it cannot be moved. */
  inUse: boolean;
}

export async function readPosition({ repo }: DrainContext, id: string): Promise<BranchPosition> {
  const branches = await readBranches(repo.root, [repo.branch, branchOf(id)]);
  const tip = landingBranch(repo, branches).commit;
  const own = branches.get(branchOf(id));
  return { head: own?.commit ?? tip, tip, hasWork: own !== undefined, inUse: Boolean(own?.worktree) };
}

/**
 * Merges the landing branch into the bead's, and gives the new position. Conflicts are committed with their markers and
 * listed in the record, for the agent to resolve.
 */
export async function catchUp(
  context: DrainContext,
  record: BeadRecord,
  position: BranchPosition,
): Promise<BranchPosition> {
  const { repo } = context;
  const { head, tip, hasWork } = position;
  const { base } = record;
  if (!hasWork || base === tip) {
    record.base = tip;
    return position;
  }
  const { tree, conflicts } = await mergeBead(context, { head, base }, tip);
  const merged = await commitTree(repo, tree, [head, tip], `Bring the work up to date with ${repo.branch}\n`);
  // Saved first, so that markers on the branch are never unknown.
  record.conflicts = [...new Set([...record.conflicts, ...conflicts])];
  await context.state.save();
  await git(repo.root, ['branch', '-qf', '--no-track', branchOf(record.id), merged]);
  Object.assign(record, { base: tip, head: merged });
  return { ...position, head: merged };
}
