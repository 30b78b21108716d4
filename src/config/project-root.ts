import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

export const PROJECT_CONFIG = '.atari/config.yaml';

/**
 * The nearest folder around `cwd` that is the top of a git checkout, or that has a tracker or a configuration of its
 * own. Outside a checkout `.atari` is enough, and failing all it is `cwd`.
 */
export function findProjectRoot(cwd: string): string {
  const start = realpathSync.native(cwd);
  const has = (folder: string, names: string[]): boolean => names.some((name) => existsSync(join(folder, name)));
  const top = nearest(start, (folder) => gitFolderOf(folder) !== undefined);
  const marks = ['.beads', top === undefined ? '.atari' : PROJECT_CONFIG];
  return nearest(start, (folder) => folder === top || has(folder, marks)) ?? start;
}

/** Undefined unless `folder` is the top of a checkout: git passes over a `.git` folder that is no repository. */
export function gitFolderOf(folder: string): string | undefined {
  const path = join(folder, '.git');
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    return ['HEAD', 'objects', 'refs'].every((name) => existsSync(join(path, name))) ? path : undefined;
  const target = /^gitdir: (.+)/.exec(readFileSync(path, 'utf8'))?.[1];
  return target === undefined ? undefined : resolve(folder, target);
}

function nearest(folder: string, fits: (folder: string) => boolean): string | undefined {
  if (fits(folder)) return folder;
  return dirname(folder) === folder ? undefined : nearest(dirname(folder), fits);
}
