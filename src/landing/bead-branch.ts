// A bead's branch, and beside it a ref that says where its work began. Both are in git, so they outlive the state file.
import { createHash } from 'node:crypto';
import { git, tryGit } from '../git/git.ts';
import { commitTree, isUnder, mergeWork } from '../git/merge.ts';
import { isAncestor, landingBranch, landingRef, type Repository, readBranches, readTip } from '../git/repository.ts';

export interface BranchPosition {
  /** Of the bead's branch, or of the landing branch while the bead has no work. */
  head: string;
  /** What lies between this commit and `head` is the bead's own. Absent when the two share no history. */
  base?: string;
  tip: string;
  hasWork: boolean;
  /** The user has the bead's branch checked out, so it cannot be moved. */
  inUse: boolean;
}

/** `atari/ID`, or for an id that git would refuse, as much of it as fits and a hash. */
export function branchOf(id: string): string {
  if (/^\w(?!.*\.\.)[\w.-]{0,99}$/.test(id) && !/\.(lock)?$/.test(id)) return `atari/${id}`;
  return `atari/${id.replace(/\W+/g, '_').slice(0, 40)}-${createHash('sha256').update(id).digest('hex').slice(0, 8)}`;
}

/** `storedBase` serves a branch without a base in git, as version 0.1 made them. */
export async function readPosition(
  repo: Omit<Repository, 'identity'>,
  id: string,
  storedBase?: string,
): Promise<BranchPosition> {
  const branches = await readBranches(repo.root, [repo.branch, branchOf(id)]);
  const tip = repo.ref ? await readTip(repo) : landingBranch(repo, branches).commit;
  const own = branches.get(branchOf(id));
  if (own === undefined) return { head: tip, base: tip, tip, hasWork: false, inUse: false };
  const noted = (await tryGit(repo.root, ['rev-parse', '-q', '--verify', baseRef(id)])).stdout.trim() || storedBase;
  const holds = noted !== undefined && (noted === tip || (await isAncestor(repo.root, noted, own.commit)));
  const base = holds ? noted : await forkPoint(repo, own.commit);
  return { head: own.commit, base, tip, hasWork: true, inUse: own.worktree !== '' };
}

/**
 * Call before each session. It merges the landing branch into the bead's, and notes the new base. Conflicts are
 * committed with their markers, for the agent to resolve.
 */
export async function catchUp(
  repo: Repository,
  id: string,
  position: BranchPosition,
  frozen: string[],
): Promise<{ position: BranchPosition; conflicts: string[] }> {
  const { head, base, tip, hasWork } = position;
  const updates = [`update ${baseRef(id)} ${tip}\n`];
  let caughtUp = { position: { ...position, base: tip }, conflicts: [] as string[] };
  if (hasWork && base !== tip) {
    // Edits to frozen paths stay on the branch, where a person can find them.
    const { tree, conflicts } = await mergeWork(repo, { head, base }, tip, []);
    const merged = await commitTree(repo, tree, [head, tip], `Bring the work up to date with ${repo.branch}\n`);
    updates.push(`update refs/heads/${branchOf(id)} ${merged} ${head}\n`);
    caughtUp = {
      position: { ...caughtUp.position, head: merged },
      conflicts: conflicts.filter((path) => !isUnder(path, frozen)),
    };
  }
  await git(repo.root, ['update-ref', '--stdin'], { input: updates.join('') });
  return caughtUp;
}

/** Never rejects. A branch stays if the user has checked it out or moved it from `head`, or git cannot delete it now. */
export async function deleteBeadBranch(repo: Repository, id: string, head: string | undefined): Promise<void> {
  const remove = async (): Promise<void> => {
    const own = (await readBranches(repo.root, [branchOf(id)])).get(branchOf(id));
    if (own !== undefined && (own.commit !== head || own.worktree !== '')) return;
    const input = `delete ${baseRef(id)}\n${own ? `delete refs/heads/${branchOf(id)} ${head}\n` : ''}`;
    await git(repo.root, ['update-ref', '--stdin'], { input });
  };
  await remove().catch(() => {});
}

/** Says where the work on a bead's branch begins. */
export async function noteBase(root: string, id: string, base: string): Promise<void> {
  await git(root, ['update-ref', baseRef(id), base]);
}

function baseRef(id: string): string {
  return `refs/${branchOf(id).replace('atari/', 'atari/base/')}`;
}

/** The newest commit that `head` shares with the user's branches. One that holds all of `head` is a copy of the work. */
async function forkPoint({ root, ...branch }: Omit<Repository, 'identity'>, head: string): Promise<string | undefined> {
  const listed = await git(root, ['for-each-ref', '--format=%(refname)', '--no-contains', head, 'refs/heads']);
  const theirs = listed.split('\n').filter((ref) => ref !== '' && !ref.startsWith('refs/heads/atari/'));
  return (await tryGit(root, ['merge-base', head, landingRef(branch), ...theirs])).stdout.trim() || undefined;
}
