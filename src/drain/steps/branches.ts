import { tryGit } from '../../git/git.ts';
import type { Repository } from '../../git/repository.ts';
import { type BranchPosition, branchOf, catchUp, readPosition } from '../../landing/bead-branch.ts';
import type { AttemptOutcome } from '../bead/outcome.ts';
import type { BeadRecord } from '../bead/record.ts';

/** The beads' branches in the user's repository. */
export class BeadBranches {
  readonly repo: Repository;
  /** Where a bead's work starts and lands. */
  readonly repoFor: (id: string) => Promise<Repository>;
  readonly #frozen: string[];

  /** Changes under `frozen` never land. */
  constructor(repo: Repository, frozen: string[], repoFor: BeadBranches['repoFor'] = async () => repo) {
    this.repoFor = repoFor;
    this.repo = repo;
    this.#frozen = frozen;
  }

  async read({ id, base }: BeadRecord): Promise<BranchPosition> {
    return readPosition(await this.repoFor(id), id, base);
  }

  catchUp(id: string, position: BranchPosition): ReturnType<typeof catchUp> {
    return catchUp(this.repo, id, position, this.#frozen);
  }

  async isEmpty({ head, base, hasWork }: BranchPosition): Promise<boolean> {
    if (!hasWork || base === undefined) return !hasWork;
    return (
      (await tryGit(this.repo.root, ['diff-tree', '--quiet', '-r', '--ignore-submodules=none', base, head])).code === 0
    );
  }
}

/** What the user has done to a bead's branch that keeps its next step from running. */
export function obstacleAt({ id, head }: BeadRecord, { hasWork, inUse }: BranchPosition): AttemptOutcome | undefined {
  if (head !== undefined && !hasWork) return { kind: 'branch_deleted' };
  return inUse ? { kind: 'branch_in_use', reason: `its branch ${branchOf(id)} is checked out` } : undefined;
}
