import { mkdirSync, realpathSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { tryFileLock } from '../../support/file-lock.ts';
import { stateFolder } from '../../support/user-folders.ts';

/** A folder that no other worker on this machine uses while we run, and the name that goes with it. */
export function lockWorkerFolder(): { folder: string; name: string } {
  for (let number = 1; ; number++) {
    const folder = join(stateFolder(), 'workers', String(number));
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (tryFileLock(join(folder, 'lock')) === undefined) continue;
    return { folder: realpathSync(folder), name: number === 1 ? hostname() : `${hostname()}-${number}` };
  }
}
