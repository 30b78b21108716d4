import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { codeOf, messageOf, UsageError } from './errors.ts';

const SMALL_FILE_LIMIT = 1024 * 1024;

/**
 * Reads a file that a person wrote, such as a config or a prompt, without its BOM and with LF line ends.
 * `what` names it in errors. A missing file gives undefined.
 */
export function readUserFile(path: string, what: string): string | undefined {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error('it is not a file');
    if (stats.size > SMALL_FILE_LIMIT) throw new Error('it is larger than the limit of 1 MB');
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)).replace(/\r\n?/g, '\n');
  } catch (error) {
    const code = codeOf(error);
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    const cause = code === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? 'it is not UTF-8; save it as UTF-8' : messageOf(error);
    throw new UsageError(`Cannot read the ${what} ${path}: ${cause}.`);
  }
}

/** Replaces a file so that a crash or a full disk leaves the old content or the new. On return it is on the disk. */
export async function writeDurably(path: string, data: string | Buffer, mode?: number): Promise<void> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  mkdirSync(dirname(path), { recursive: true });
  writeFileAtomic.sync(path, data, mode === undefined ? {} : { mode });
  const folder = openSync(dirname(path), 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
