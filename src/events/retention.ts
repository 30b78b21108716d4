import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { rename, rm, stat, utimes } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import type { Config } from '../config/schema.ts';
import { listBackups } from './backups.ts';

const DAY_MS = 86_400_000;

/** Deletes the rotated logs that are too many or too old, and compresses the rest. It finishes what a crash cut short. */
export async function tidyBackups(log: string, rotation: Config['log_rotation']): Promise<void> {
  const { max_backups, max_age_days, compress } = rotation;
  const kept: string[] = [];
  for (const backup of listBackups(log).reverse()) {
    const { mtimeMs } = await stat(existsSync(backup) ? backup : `${backup}.gz`);
    const isTooOld = max_age_days > 0 && Date.now() - mtimeMs > max_age_days * DAY_MS;
    const isOneTooMany = max_backups > 0 && kept.length >= max_backups;
    if (!isTooOld && !isOneTooMany) kept.push(backup);
    else await Promise.all(['', '.gz', '.part'].map((suffix) => rm(backup + suffix, { force: true })));
  }
  if (!compress) return;
  for (const backup of kept.filter((path) => existsSync(path))) await compressFile(backup);
}

/** At every moment the plain or the compressed file is there whole. */
async function compressFile(path: string): Promise<void> {
  const draft = `${path}.part`;
  try {
    const { mtime } = await stat(path);
    const source = createReadStream(path, { highWaterMark: 1024 * 1024 });
    await pipeline(source, createGzip(), createWriteStream(draft, { mode: 0o600, flush: true }));
    await utimes(draft, mtime, mtime);
    await rename(draft, `${path}.gz`);
    await rm(path);
  } finally {
    await rm(draft, { force: true });
  }
}
