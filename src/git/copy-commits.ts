import { join } from 'node:path';
import { runPooled } from '../support/shell-pool.ts';
import { GitError, gitEnvironment } from './git.ts';

const PIPELINE = `GIT_ALTERNATE_OBJECT_DIRECTORIES=$1 git pack-objects -q --revs --stdout --window=0 |
  git -c core.fsync=loose-object -c core.fsyncMethod=batch unpack-objects -q --strict`;

/**
 * Copies the commits after `since` from an untrusted clone into `repo`, and refuses malformed objects. Only the clone's
 * objects are read. A fetch that checks objects would leave a pack each time, and every pack slows every git command.
 */
export async function copyCommits(repo: string, from: { clone: string; head: string; since: string }): Promise<void> {
  const objects = `"${join(from.clone, '.git/objects').replace(/["\\]/g, '\\$&')}"`;
  const { code, stderr } = await runPooled('sh', ['-c', PIPELINE, 'sh', objects], {
    cwd: repo,
    env: gitEnvironment(),
    input: `${from.head}\n^${from.since}\n`,
  });
  if (code !== 0) throw new GitError(`git cannot copy the work: ${stderr.trim()}`);
}
