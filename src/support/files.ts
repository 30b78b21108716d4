import { readFileSync, statSync } from 'node:fs';
import { codeOf, messageOf, UsageError } from './errors.ts';

/**
 * Reads a file that a person wrote, such as a config or a prompt, without its BOM and with LF line ends.
 * `what` names it in errors. A missing file gives undefined.
 */
export function readUserFile(path: string, what: string, limitMb = 1): string | undefined {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error('it is not a file');
    if (stats.size > limitMb * 1024 * 1024) throw new Error(`it is larger than the limit of ${limitMb} MB`);
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)).replace(/\r\n?/g, '\n');
  } catch (error) {
    const code = codeOf(error);
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    const cause = code === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? 'it is not UTF-8; save it as UTF-8' : messageOf(error);
    throw new UsageError(`Cannot read the ${what} ${path}: ${cause}.`);
  }
}
