import { git } from '../../git/git.ts';
import { PATCH_OPTIONS } from '../../git/patches.ts';
import type { Repository } from '../../git/repository.ts';
import { branchOf, readPosition } from '../../landing/bead-branch.ts';
import { findLanded } from '../../landing/commit-message.ts';
import type { BeadRecord } from '../bead/record.ts';

export interface BeadDiff {
  id: string;
  /** `running` work is still in its workspace, and `kept` work is on its branch with nobody at it. */
  state: 'running' | 'waiting' | 'kept' | 'landed' | 'none';
  /** The head of the bead's branch, if that is what is shown. An approval is for this commit. */
  head?: string;
  /** The commit that landed. */
  commit?: string;
  /** As git prints it, with any secrets and control characters. */
  patch: string;
}

export interface DiffSite extends Pick<Repository, 'root' | 'branch'> {
  /** `sandbox.enabled` */
  sandboxed: boolean;
}

/** A bead's own change, wherever it is now. It needs no running drain, and changes nothing. */
export async function readBeadDiff(site: DiffSite, { id, stage, base }: BeadRecord): Promise<BeadDiff> {
  const patchOf = (...commits: string[]): Promise<string> =>
    git(site.root, ['-c', 'core.quotePath=false', 'diff-tree', ...PATCH_OPTIONS, '--no-commit-id', ...commits, '--']);
  const landed = async (commit: string | undefined): Promise<BeadDiff> =>
    commit === undefined
      ? { id, state: 'none', patch: '' }
      : { id, state: 'landed', commit, patch: await patchOf(`${commit}~`, commit) };
  if (stage.kind === 'closed' && stage.commit !== undefined) {
    // A rebase or a forge may have given it another hash, and git may have dropped the first.
    const diff = await landed(stage.commit).catch(() => undefined);
    if (diff !== undefined) return diff;
  }
  if (stage.kind !== 'waiting' && stage.kind !== 'closed') {
    const { readUnsavedWork } = await import('../../jobs/workspace-diff.ts');
    const patch = await readUnsavedWork({ repo: site.root, branch: branchOf(id), base, sandboxed: site.sandboxed });
    if (patch !== undefined) return { id, state: 'running', patch };
  }
  const { head, tip, hasWork, base: start = tip } = await readPosition(site, id, base);
  if (hasWork)
    return { id, state: stage.kind === 'waiting' ? 'waiting' : 'kept', head, patch: await patchOf(start, head) };
  const isEmpty = 'claim' in stage || (stage.kind === 'closed' && stage.commit === undefined);
  return landed(isEmpty ? undefined : await findLanded(site.root, site, id));
}
