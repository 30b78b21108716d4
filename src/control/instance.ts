import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { messageOf, UsageError } from '../support/errors.ts';
import { tryFileLock } from '../support/file-lock.ts';
import { readUserFile } from '../support/files.ts';
import { stateFolder } from '../support/user-folders.ts';

export interface InstancePaths {
  root: string;
  pidFile: string;
}

export interface Instance {
  release(): void;
}

/** Makes this process the project's one instance, until it releases the claim or dies. */
export function claimInstance(paths: InstancePaths): Instance {
  const instance = tryClaimInstance(paths);
  if (instance !== undefined) return instance;
  // The holder may have another `paths.pid`, so its pid is in the lock file too.
  const pid = readFileSync(lockPath(paths.root), 'utf8').trim();
  throw new UsageError(
    `atari is already running in ${paths.root}${pid === '' ? '' : ` (pid ${pid})`}. ` +
      'Watch it with `atari attach`, or end it with `atari stop`.',
  );
}

/** Like `claimInstance`, but gives undefined while another process holds the project. */
export function tryClaimInstance({ root, pidFile }: InstancePaths): Instance | undefined {
  const path = lockPath(root);
  const lock = tryFileLock(path);
  if (lock === undefined) return undefined;
  try {
    writeFileSync(path, `${process.pid}\n`);
    writePidFile(pidFile);
  } catch (error) {
    lock.release();
    throw error;
  }
  let held = true;
  return {
    release: () => {
      if (!held) return;
      held = false;
      rmSync(pidFile, { force: true });
      lock.release();
    },
  };
}

/** In the git folder, which no setting or variable moves and `git clean` leaves alone. */
function lockPath(root: string): string {
  const real = realpathSync(root);
  const entry = join(real, '.git');
  const stats = statSync(entry, { throwIfNoEntry: false });
  if (stats?.isDirectory()) return join(entry, 'atari', 'instance');
  const linked = stats && /^gitdir: (.+?)\r?$/m.exec(readFileSync(entry, 'utf8'))?.[1];
  if (linked) return resolve(real, linked, 'atari', 'instance');
  return join(stateFolder(), 'instances', createHash('sha256').update(real).digest('hex').slice(0, 32));
}

function writePidFile(path: string): void {
  if (!/^\d*\s*$/.test(readUserFile(path, 'pid file (paths.pid)') ?? '')) {
    throw new UsageError(`paths.pid: ${path} holds something other than a process id. Name another file.`);
  }
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${process.pid}\n`);
  } catch (error) {
    throw new UsageError(`paths.pid: cannot write ${path} (${messageOf(error)}). Name another file.`);
  }
}
