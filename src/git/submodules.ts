import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { git, splitNul } from './git.ts';

/** A commit of the repository at `path` below a project's root. The project's own path is `.`. */
export interface NestedCommit {
  path: string;
  commit: string;
}

/** The commit, and those that it records for the submodules that are checked out in `root`, at any depth. */
export async function withSubmodules(root: string, commit: string, path = '.'): Promise<NestedCommit[]> {
  const repo = join(root, path);
  if (!existsSync(join(repo, '.gitmodules'))) return [{ path, commit }];
  const entries = splitNul(await git(repo, ['ls-tree', '-r', '-d', '-z', commit]));
  const nested = entries.flatMap((entry) => {
    const [, recorded = '', name] = /^160000 commit (\w+)\t(.*)$/s.exec(entry) ?? [];
    const checkedOut = name !== undefined && existsSync(join(repo, name, '.git'));
    return checkedOut ? [withSubmodules(root, recorded, posix.join(path, name))] : [];
  });
  return [{ path, commit }, ...(await Promise.all(nested)).flat()];
}
