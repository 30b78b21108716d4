import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../support/package-files.ts';
import { runPooled } from '../support/shell-pool.ts';

/** The processes and temporary files of one agent or command. They end with `close`, or when atari dies. */
export interface Scope {
  /** Private, and not writable from the sandbox. */
  folder: string;
  /** Inside `folder`, for the processes' own temporary files. */
  scratch: string;
  /** Marks a process and all its descendants as belonging here. */
  mark: { ATARI_JOB: string };
  close(): Promise<void>;
}

const REAPER = packagePath('src/sandbox/reap.sh');
const REAPER_ENV = { PATH: `${process.env.PATH}:/usr/sbin` };

let owner: { id: string; folder: string } | undefined;
let opened = 0;

export function openScope(): Scope {
  const mark = `${watchedOwner().id}.${++opened}.`;
  const folder = join(watchedOwner().folder, String(opened));
  const scratch = join(folder, 'tmp');
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  return {
    folder,
    scratch,
    mark: { ATARI_JOB: mark },
    close: async () => {
      await runPooled('env', [`ATARI_SCRATCH=${scratch}`, 'sh', REAPER, mark], { env: REAPER_ENV });
      // What cannot be removed now, such as a read-only folder, is only litter.
      await rm(folder, { recursive: true, force: true }).catch(() => {});
    },
  };
}

/** Marks a process that leaves nothing behind, and only has to end when atari dies. */
export function ownerMark(): Scope['mark'] {
  return { ATARI_JOB: `${watchedOwner().id}.` };
}

/** Claude Code works and spends on when its parent is killed, so a small watchdog outlives atari to end it. */
function watchedOwner(): { id: string; folder: string } {
  if (owner === undefined) {
    owner = { id: randomUUID(), folder: realpathSync(mkdtempSync(join(tmpdir(), 'atari-'))) };
    const args = [REAPER, `${owner.id}.`, owner.folder];
    const watchdog = spawn('sh', args, {
      cwd: '/',
      env: REAPER_ENV,
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    watchdog.unref();
    (watchdog.stdin as Socket).unref();
  }
  return owner;
}
