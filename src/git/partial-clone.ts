import { UsageError } from '../support/errors.ts';
import { oneLine } from '../support/text.ts';
import { git, tryGit } from './git.ts';

const FETCH_TIMEOUT_MS = 30 * 60_000;

/** Has a partial clone fetch the files of these commits from its remote, which no workspace can reach. */
export async function fetchMissingFiles(repo: string, commits: string[]): Promise<void> {
  for (const commit of new Set(commits)) {
    const objects = await git(repo, ['rev-list', '--objects', '--no-walk', '--quiet', '--missing=print', commit, '--']);
    if (objects === '') continue;
    // A diff asks for all that it lacks in one request.
    const nothing = await git(repo, ['hash-object', '-t', 'tree', '/dev/null']);
    const diff = ['diff-tree', '-r', '--shortstat', nothing, commit, '--'];
    const { code, stderr } = await tryGit(repo, diff, { timeoutMs: FETCH_TIMEOUT_MS });
    if (code === 0) continue;
    throw new UsageError(
      `${repo} is a partial clone, and git cannot fetch the files that it lacks. Check that \`git fetch\` works there without a prompt: ${oneLine(stderr, 400)}`,
    );
  }
}
