import { git } from './git.ts';
import { readBranches } from './repository.ts';

/**
 * Puts a session's work, which began at `start`, on its branch. `fetch` fetches it to the ref that it is given; `force`
 * is the `+` of a refspec, or empty.
 */
export async function fetchOntoBranch(
  { repo, branch, commit: start }: { repo: string; branch: string; commit: string },
  fetch: (force: string, ref: string) => Promise<unknown>,
): Promise<void> {
  try {
    await fetch('', `refs/heads/${branch}`);
  } catch {
    // Either the agent rewrote its commits, or the user has added some to the branch. Theirs get a name of their own.
    const found = (await readBranches(repo, [branch])).get(branch);
    if (found !== undefined && found.commit !== start && found.worktree === '') {
      await git(repo, ['branch', '-f', `${branch}-replaced-${found.commit.slice(0, 8)}`, found.commit]);
    }
    await fetch('+', `refs/heads/${branch}`);
  }
}
