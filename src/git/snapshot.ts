import { createHash } from 'node:crypto';
import {
  closeSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  realpathSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { codeOf, UsageError } from '../support/errors.ts';
import { HEAD_BYTES, isBinary, readable } from './snapshot-text.ts';

const TOTAL_LIMIT = 5 * 1024 ** 3;
/** Larger text is nearly always generated or data. */
export const FILE_SIZE_LIMIT = 2 * 1024 ** 2;

/**
 * The search tools obey ignore files. The last matching line wins, and a `.rgignore` outranks every `.ignore` and
 * `.gitignore`, also those above the snapshot. So the files stay as they were written, and hide nothing.
 */
const SEARCH_EVERYTHING = '\n# Added to the audit snapshot, so that searches see every file.\n!*\n';
const ROOT_IGNORE_FILE = '.rgignore';
const IGNORE_FILES = new Set([ROOT_IGNORE_FILE, '.ignore']);

export interface SnapshotFile {
  path: string;
  hash: string;
  lines: number;
}

export interface LeftOut {
  path: string;
  reason: 'binary' | 'too_large' | 'link' | 'special' | 'unreadable' | 'name';
}

export interface Manifest {
  files: SnapshotFile[];
  leftOut: LeftOut[];
}

interface CopyHooks {
  /** Gives the text to copy, with its secrets taken out. */
  mask?: (path: string, text: Buffer) => Buffer;
  /** Sees each file that was copied, with its own bytes. */
  onFile?: (path: string, content: Buffer) => void;
}

/** Copies the text files among `paths` from `source`, a real path, into a new folder. Links are never followed. */
export function takeSnapshot(
  source: string,
  paths: string[],
  folder: string,
  { mask = (_, text) => text, onFile }: CopyHooks = {},
): Manifest {
  const { candidates, leftOut } = survey(source, paths);
  const files: SnapshotFile[] = [];
  const made = new Set<string>();
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, ROOT_IGNORE_FILE), SEARCH_EVERYTHING);
  for (const path of candidates) {
    const content = readBytes(join(source, path));
    if (content === undefined || isBinary(path, content)) {
      leftOut.push({ path, reason: content ? 'binary' : 'unreadable' });
      continue;
    }
    const text = mask(path, readable(content));
    const copy = join(folder, path);
    if (made.size < made.add(dirname(copy)).size) mkdirSync(dirname(copy), { recursive: true });
    // Decoding also mends invalid UTF-8, at which ripgrep would stop reading an ignore file.
    const copied = IGNORE_FILES.has(basename(path)) ? text.toString() + SEARCH_EVERYTHING : text;
    writeFileSync(copy, copied);
    files.push({ path, hash: hashOf(copied), lines: countLines(text) });
    onFile?.(path, content);
  }
  return { files, leftOut: leftOut.sort((a, b) => (a.path < b.path ? -1 : 1)) };
}

/** Whether a snapshot still holds these files as they were taken. */
export function isIntact(folder: string, files: SnapshotFile[]): boolean {
  const holds = ({ path, hash }: SnapshotFile): boolean => {
    const content = readBytes(join(folder, path));
    return content !== undefined && hashOf(content) === hash;
  };
  return existsSync(join(folder, ROOT_IGNORE_FILE)) && files.every(holds);
}

function hashOf(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('base64url').slice(0, 22);
}

/** Looks at sizes and kinds only, so that too large a tree is refused before anything is copied. */
function survey(source: string, paths: string[]): { candidates: string[]; leftOut: LeftOut[] } {
  const candidates: string[] = [];
  const leftOut: LeftOut[] = [];
  const realFolders = new Set<string>();
  let bytes = 0;
  for (const path of paths) {
    let stats: Stats;
    const parent = dirname(join(source, path));
    try {
      stats = lstatSync(join(source, path));
      if (!realFolders.has(parent) && realpathSync.native(parent) === parent) realFolders.add(parent);
    } catch (error) {
      const deleted = codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR';
      // A name that is not UTF-8 arrives with replacement characters, and cannot be opened by that spelling.
      if (path.includes('\ufffd')) leftOut.push({ path, reason: 'name' });
      else if (!deleted) leftOut.push({ path, reason: 'unreadable' });
      continue;
    }
    const reason = realFolders.has(parent) ? reasonToLeaveOut(source, path, stats) : 'link';
    if (reason === undefined) candidates.push(path);
    else leftOut.push({ path, reason });
    bytes += stats.isFile() ? stats.size : 0;
    if (bytes > TOTAL_LIMIT) {
      throw new UsageError(`${source} holds more than the limit of 5 GB. Audit a part of it with --repo.`);
    }
  }
  return { candidates, leftOut };
}

function reasonToLeaveOut(source: string, path: string, stats: Stats): LeftOut['reason'] | undefined {
  // An index can be written by hand, with any path in it.
  if (/(^|\/)(\.\.|\.git)(\/|$)/.test(path) || path.startsWith(`${ROOT_IGNORE_FILE}/`)) return 'name';
  if (stats.isSymbolicLink()) return 'link';
  if (stats.isDirectory()) return 'unreadable';
  if (!stats.isFile()) return 'special';
  if (stats.size <= FILE_SIZE_LIMIT) return undefined;
  const head = readBytes(join(source, path), HEAD_BYTES);
  return head === undefined ? 'unreadable' : isBinary(path, head) ? 'binary' : 'too_large';
}

/** Undefined when the file cannot be read. */
function readBytes(path: string, limit?: number): Buffer | undefined {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW);
    if (limit === undefined) return readFileSync(file);
    const head = Buffer.alloc(limit);
    return head.subarray(0, readSync(file, head));
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

function countLines(content: Buffer): number {
  let lines = content.length > 0 && content.at(-1) !== 0x0a ? 1 : 0;
  for (let at = content.indexOf(0x0a); at !== -1; at = content.indexOf(0x0a, at + 1)) lines++;
  return lines;
}
