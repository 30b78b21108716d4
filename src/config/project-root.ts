import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const PROJECT_CONFIG = '.atari/config.yaml';

/** The top of the git checkout around `cwd`. Outside one: the nearest folder with `.atari` or `.beads`, or else `cwd`. */
export function findProjectRoot(cwd: string): string {
  const start = realpathSync.native(cwd);
  return nearestWith(start, ['.git']) ?? nearestWith(start, ['.atari', '.beads']) ?? start;
}

function nearestWith(folder: string, names: string[]): string | undefined {
  if (names.some((name) => existsSync(join(folder, name)))) return folder;
  return dirname(folder) === folder ? undefined : nearestWith(dirname(folder), names);
}
