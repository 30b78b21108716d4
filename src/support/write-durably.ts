import { closeSync, fsync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { landingPath } from './paths.ts';

/**
 * Replaces a file so that a crash or a full disk leaves the old content or the new. On return it is on the disk.
 * A link stays, and its target is replaced. Calls for one path must not overlap.
 * write-file-atomic is no help here: it takes a short write for a whole one.
 */
export async function writeDurably(file: string, data: string): Promise<void> {
  const path = landingPath(file);
  const draft = `${path}.new`;
  mkdirSync(dirname(path), { recursive: true });
  rmSync(draft, { force: true });
  try {
    writeFileSync(draft, data, { flag: 'wx', mode: 0o600 });
    await sync(draft);
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
  await sync(dirname(path));
}

function sync(path: string): Promise<void> {
  const descriptor = openSync(path, 'r');
  return promisify(fsync)(descriptor).finally(() => closeSync(descriptor));
}
