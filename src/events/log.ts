import {
  closeSync,
  existsSync,
  fchmodSync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import type { Config } from '../config/schema.ts';
import { messageOf } from '../support/errors.ts';
import { landingPath } from '../support/paths.ts';
import { countOf } from '../support/text.ts';
import { nextBackup } from './backups.ts';
import type { AtariEvent } from './event.ts';
import { tidyBackups } from './retention.ts';

export interface EventLog {
  /** Never throws. Unless the disk refuses it, the event is in the file on return, so a SIGKILL loses nothing. */
  write(this: void, event: AtariEvent): void;
  /** Waits for compression to finish. */
  close(): Promise<void>;
}

const MB = 1024 * 1024;
/** How much waits in memory for a full disk to have room again. Later events are counted, not kept. */
const BACKLOG_BYTES = MB;
const TIDY_INTERVAL_MS = 3_600_000;

/** `onTrouble` hears of the first failure of each spell in which the log cannot be written. */
export function openEventLog(
  path: string,
  rotation: Config['log_rotation'],
  onTrouble?: (message: string) => void,
): EventLog {
  const backlog: Buffer[] = [];
  let backlogBytes = 0;
  let lost = 0;
  let failure: string | undefined;
  let tidying = Promise.resolve();

  function tidy(): void {
    // What fails now, as on a full disk, is tried again at the next rotation or within the hour.
    tidying = tidying.then(() => tidyBackups(path, rotation)).catch(() => {});
  }

  function store(line: Buffer): void {
    const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    if (size > 0 && size + line.length > rotation.max_size_mb * MB) {
      renameSync(landingPath(path), nextBackup(path));
      tidy();
    }
    append(path, line);
  }

  function catchUp(): void {
    for (let line = backlog[0]; line; line = backlog[0]) {
      store(line);
      backlogBytes -= line.length;
      backlog.shift();
    }
    if (lost > 0) {
      const message = `The log lacks ${countOf(lost, 'event')} here, as it could not be written: ${failure}`;
      store(lineOf({ type: 'error', timestamp: new Date().toISOString(), source: 'atari', message }));
    }
    lost = 0;
  }

  tidy();
  const timer = setInterval(tidy, TIDY_INTERVAL_MS).unref();
  return {
    write(event) {
      const line = lineOf(event);
      try {
        catchUp();
        store(line);
        failure = undefined;
      } catch (error) {
        if (lost > 0 || backlogBytes + line.length > BACKLOG_BYTES) lost++;
        else {
          backlog.push(line);
          backlogBytes += line.length;
        }
        const isFirst = failure === undefined;
        failure = messageOf(error);
        if (isFirst) onTrouble?.(`Cannot write the event log ${path}: ${failure}`);
      }
    },
    async close() {
      clearInterval(timer);
      try {
        catchUp();
      } catch {
        // Reported when it began.
      }
      await tidying;
    },
  };
}

function lineOf(event: AtariEvent): Buffer {
  return Buffer.from(`${JSON.stringify(event)}\n`);
}

/** Opening the file for each event costs microseconds, and survives its removal by `git clean` or logrotate. */
function append(path: string, line: Buffer): void {
  if (!existsSync(dirname(path))) mkdirSync(dirname(path), { recursive: true });
  const descriptor = openSync(path, 'a+', 0o600);
  try {
    const stats = fstatSync(descriptor);
    if (stats.isFile() && stats.mode & 0o077 && stats.uid === process.getuid?.()) fchmodSync(descriptor, 0o600);
    try {
      if (endsInMidLine(descriptor, stats.size)) writeFileSync(descriptor, '\n');
      writeFileSync(descriptor, line);
    } catch (error) {
      if (stats.isFile()) ftruncateSync(descriptor, stats.size);
      throw error;
    }
  } finally {
    closeSync(descriptor);
  }
}

function endsInMidLine(descriptor: number, size: number): boolean {
  const last = Buffer.alloc(1);
  return size > 0 && readSync(descriptor, last, 0, 1, size - 1) === 1 && last.toString() !== '\n';
}
