// Carries a plain folder as a commit, byte for byte. The commit holds numbered files and a list of their real names,
// so no name in the folder (`.git`, `.gitattributes`, bytes that are not UTF-8) means anything to git or to a host.
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { git } from './git.ts';

/** Paths are bytes, written as Latin-1. A file's content is the numbered file of its place in the list. */
type Entry = { kind: 'folder' | 'file'; path: string } | { kind: 'link'; path: string; target: string };

const LIST = 'entries.json';
const BRANCH = 'refs/heads/folder';
/** Bounds the memory: a large folder becomes a chain of commits. */
const BATCH_BYTES = 64 * 1024 * 1024;
/** Synchronous calls are far faster for small files, but leases must be renewed in between. */
const FILES_PER_TURN = 100;

/** Commits `folder` to `repo`, which is new. The same content gives the same commit. */
export async function commitFolder(folder: string, repo: string): Promise<string> {
  const entries: Entry[] = [];
  let batch: (Buffer | string)[] = [];
  let size = 0;
  let parent = '';
  const add = (mode: string, name: string, content: Buffer): void => {
    batch.push(`M ${mode} inline ${name}\ndata ${content.length}\n`, content);
    size += content.length;
  };
  const flush = async (): Promise<void> => {
    const parts = [`commit ${BRANCH}\ncommitter atari <> 0 +0000\ndata 0\n${parent}`, ...batch];
    const input = Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)));
    await git(repo, ['-c', 'core.compression=1', 'fast-import', '--quiet', '--depth=0'], { input });
    [batch, size, parent] = [[], 0, `from ${BRANCH}^0\n`];
  };
  const walk = async (inside: string): Promise<void> => {
    for (const name of readdirSync(below(folder, inside), 'latin1').sort()) {
      if (entries.length % FILES_PER_TURN === 0) await setImmediate();
      const path = `${inside}/${name}`;
      const source = below(folder, path);
      const stats = lstatSync(source);
      if (stats.isSymbolicLink()) {
        entries.push({ kind: 'link', path, target: readlinkSync(source, 'latin1') });
      } else if (stats.isDirectory()) {
        entries.push({ kind: 'folder', path });
        await walk(path);
      } else if (stats.isFile()) {
        add(stats.mode & 0o100 ? '755' : '644', storedName(entries.length), readFileSync(source));
        entries.push({ kind: 'file', path });
        if (size > BATCH_BYTES) await flush();
      }
    }
  };
  await walk('');
  add('644', LIST, Buffer.from(JSON.stringify(entries)));
  await flush();
  return git(repo, ['rev-parse', BRANCH]);
}

/** Makes `folder` from such a commit. It uses up the working tree of `repo`, which is on the same file system. */
export async function restoreFolder(repo: string, commit: string, folder: string): Promise<void> {
  const unconverted = ['-c', 'core.autocrlf=false', '-c', 'core.attributesFile=/dev/null'];
  await git(repo, [...unconverted, 'read-tree', '--reset', '-u', commit], { env: { GIT_ATTR_NOSYSTEM: '1' } });
  const entries = JSON.parse(readFileSync(join(repo, LIST), 'utf8')) as Entry[];
  mkdirSync(folder);
  for (const [index, entry] of entries.entries()) {
    if (index % FILES_PER_TURN === 0) await setImmediate();
    const path = below(folder, entry.path);
    if (entry.kind === 'link') symlinkSync(Buffer.from(entry.target, 'latin1'), path);
    else if (entry.kind === 'folder') mkdirSync(path);
    else renameSync(join(repo, storedName(index)), path);
  }
}

function below(folder: string, path: string): Buffer {
  return Buffer.concat([Buffer.from(folder), Buffer.from(path, 'latin1')]);
}

/** Git is slow with very large trees. */
function storedName(index: number): string {
  return `${index >> 9}/${index}`;
}
