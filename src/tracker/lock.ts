import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type FileLock, tryFileLock } from '../support/file-lock.ts';

/** Waits until no other atari process is using the tracker in `folder`. */
export async function lockTracker(folder: string, timeoutMs: number): Promise<FileLock> {
  const path = join(makeScratch(folder), 'lock');
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const lock = tryFileLock(path);
    if (lock !== undefined) return lock;
    if (performance.now() > deadline) throw new Error(`Another atari process holds ${path} and does not let go.`);
    await sleep(1 + Math.random() * 10);
  }
}

/** A folder that ignores itself, so that it is hidden in whichever repository the tracker lies. */
export function makeScratch(folder: string): string {
  const scratch = join(folder, '.atari-write');
  const ignore = join(scratch, '.gitignore');
  if (!statSync(ignore, { throwIfNoEntry: false })?.size) {
    mkdirSync(scratch, { recursive: true });
    writeFileSync(ignore, '*\n');
  }
  return scratch;
}
