// What some tests need beyond Node and git. Use as `describe.skipIf(!hasSandbox)('… (needs bubblewrap and socat)')`.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export function findProgram(name: string) {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

export const SHARED = join(import.meta.dirname, '../../../shared');
export const hasShared = existsSync(join(SHARED, 'data'));

export const hasSandbox =
  findProgram('socat') !== undefined &&
  spawnSync('bwrap', ['--unshare-all', '--ro-bind', '/', '/', 'true'], { env: { PATH: process.env.PATH } }).status ===
    0;
