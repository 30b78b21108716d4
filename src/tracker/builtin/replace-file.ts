import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { makeScratch } from '../lock.ts';
import { copySpan, readSpan, type ByteRange, writeAll } from './lines.ts';
import { CLOCK_TICK_MS, stampAt, stampOf } from './snapshot.ts';

const sync = promisify(fs.fsync);

/** Puts `bytes` in the place of a span of the file. */
export interface Splice extends ByteRange {
  bytes: Buffer;
}

/**
 * Replaces the locked file with a spliced copy, on the disk on return, and gives the copy's stats. If the file is no
 * longer the one with `stamp`, because someone wrote without our lock, it does nothing and gives undefined.
 * The splices are in the order of the file. `beforeRename` may throw to call it off.
 */
export async function replaceFile(
  path: string,
  { stamp, splices, beforeRename }: { stamp: string; splices: Splice[]; beforeRename: () => void },
): Promise<fs.BigIntStats | undefined> {
  const draft = join(makeScratch(dirname(path)), `${basename(path)}.new`);
  const descriptors: number[] = [];
  const open = (name: string, flags: string): number => {
    descriptors.unshift(fs.openSync(name, flags, 0o600));
    return descriptors[0] as number;
  };
  try {
    const source = open(path, 'r');
    const old = fs.fstatSync(source, { bigint: true });
    if (stampOf(old) !== stamp) return undefined;
    fs.rmSync(draft, { force: true });
    const target = open(draft, 'wx');
    writeCopy(source, target, old, splices);
    const written = fs.fstatSync(target, { bigint: true });
    await sync(target);
    beforeRename();
    // `git clean` can delete the copy and the lock with it, and then the copy's name may be another writer's.
    if (stampAt(draft) !== stampOf(written) || stampAt(path) !== stamp) return undefined;
    fs.renameSync(draft, path);
    const stats = fs.fstatSync(target, { bigint: true });
    await sync(open(dirname(path), 'r'));
    rescueAppended(source, Number(old.size), path);
    // The stats must describe our bytes only: if another write has slipped in, the next read must see a difference.
    return Object.assign(stats, { mtimeNs: written.mtimeNs, size: written.size });
  } finally {
    fs.rmSync(draft, { force: true });
    // Closing the old file frees its blocks, which nobody need wait for.
    for (const descriptor of descriptors) fs.close(descriptor, () => {});
  }
}

function writeCopy(source: number, target: number, old: fs.BigIntStats, splices: Splice[]): void {
  let done = 0;
  for (const { start, length, bytes } of splices) {
    copySpan(source, target, { start: done, length: start - done });
    writeAll(target, bytes);
    done = start + length;
  }
  copySpan(source, target, { start: done, length: Number(old.size) - done });
  try {
    fs.fchownSync(target, process.getuid?.() === 0 ? Number(old.uid) : -1, Number(old.gid));
  } catch {
    // We are not in the file's group, or the file system has no owners.
  }
  fs.fchmodSync(target, Number(old.mode) & 0o7777);
  // Dated back by a tick, the copy is told from any later write by its time alone, and need not be read again.
  const past = (Date.now() - CLOCK_TICK_MS - 1.5) / 1000;
  fs.futimesSync(target, past, past);
}

/** A `>>` that opened the file just before the rename writes to the old one. */
function rescueAppended(source: number, oldSize: number, path: string): void {
  const length = fs.fstatSync(source).size - oldSize;
  if (length > 0) fs.appendFileSync(path, readSpan(source, { start: oldSize, length }), { flush: true });
}
