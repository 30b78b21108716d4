import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { tryFileLock } from './file-lock.ts';

/** Lends a new folder in `parent`, by its real path. One whose lock is free was left by a program that was killed. */
export async function withScratch<T>(parent: string, use: (scratch: string) => Promise<T>): Promise<T> {
  const remove = (folder: string): void => rmSync(folder, { recursive: true, force: true });
  mkdirSync(parent, { recursive: true });
  const scratch = realpathSync(mkdtempSync(join(parent, 'in-use-')));
  const lock = tryFileLock(join(scratch, 'lock'));
  try {
    for (const name of readdirSync(parent)) {
      const abandoned = tryFileLock(join(parent, name, 'lock'));
      if (abandoned !== undefined) remove(join(parent, name));
      abandoned?.release();
    }
    return await use(scratch);
  } finally {
    remove(scratch);
    lock?.release();
  }
}
