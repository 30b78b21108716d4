import { type BigIntStats, closeSync, fstatSync, openSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, messageOf, UsageError } from '../../support/errors.ts';
import { makeBacklog } from '../backlog.ts';
import { noTracker } from '../locate.ts';
import type { Backlog, Bead } from '../tracker.ts';
import { type FileScan, scanFile } from './scan.ts';

/** The tracker file at one moment. */
export interface FileSnapshot extends FileScan {
  backlog: Backlog;
  stamp: string;
  /** False while the file is so young that another write could get the same timestamp. */
  settled: boolean;
}

/** File times come from a clock that ticks every few milliseconds, and on some file systems every two seconds. */
export const CLOCK_TICK_MS = 20;
const COARSE_TICK_MS = 2000;
/** How long a file that looks half-written must stay as it is before we believe it. */
const QUIET_MS = 50;
const MAX_READS = 40;

/**
 * Gives `previous` while the file is unchanged. Editors, scripts and git write in place or delete first, so a file
 * that is missing, broken or short of beads counts only once it has stayed that way for a moment.
 */
export async function takeSnapshot(path: string, previous?: FileSnapshot): Promise<FileSnapshot> {
  if (previous?.settled && previous.stamp === stampAt(path)) return previous;
  for (let reads = 1; ; reads++) {
    const stamp = stampAt(path);
    const stays = async (): Promise<boolean> => {
      await sleep(QUIET_MS);
      return reads >= MAX_READS || stampAt(path) === stamp;
    };
    try {
      const snapshot = readSnapshot(path, previous);
      if (snapshot.entries.size >= (previous?.entries.size ?? 0) || (await stays())) return snapshot;
    } catch (error) {
      if (await stays()) throw explain(path, error);
    }
  }
}

export function stampOf({ ino, size, mtimeNs, ctimeNs }: BigIntStats): string {
  return `${ino}:${size}:${mtimeNs}:${ctimeNs}`;
}

export function stampAt(path: string): string {
  try {
    return stampOf(statSync(path, { bigint: true }));
  } catch {
    // Opening the file says why.
    return 'unreadable';
  }
}

export function isSettled({ mtimeMs, mtimeNs }: BigIntStats): boolean {
  return Math.abs(Date.now() - Number(mtimeMs)) >= (mtimeNs % 10_000_000n === 0n ? COARSE_TICK_MS : CLOCK_TICK_MS);
}

function readSnapshot(path: string, previous: FileSnapshot | undefined): FileSnapshot {
  if (!statSync(path).isFile()) throw new UsageError(`${path} must be a file with one bead on each line.`);
  const descriptor = openSync(path, 'r');
  try {
    const stats = fstatSync(descriptor, { bigint: true });
    const settled = isSettled(stats);
    const scan = scanFile({ path, descriptor, size: Number(stats.size) }, previous);
    return { ...scan, backlog: backlogOf(scan, previous?.backlog), stamp: stampOf(stats), settled };
  } finally {
    closeSync(descriptor);
  }
}

function backlogOf({ entries }: FileScan, previous: Backlog | undefined): Backlog {
  const beads = new Map<string, Bead>();
  let same = previous?.beads.size === entries.size;
  for (const { bead } of entries.values()) {
    beads.set(bead.id, bead);
    same &&= previous?.beads.get(bead.id) === bead;
  }
  return same && previous !== undefined ? previous : makeBacklog(beads);
}

function explain(path: string, error: unknown): unknown {
  const code = codeOf(error);
  if (code === 'ENOENT') return noTracker(dirname(path));
  return code === 'EACCES' ? new UsageError(`Cannot read the tracker: ${messageOf(error)}.`) : error;
}
