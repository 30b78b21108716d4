import { closeSync, createReadStream, fstatSync, openSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, messageOf, UsageError } from '../support/errors.ts';
import { listBackups } from './backups.ts';
import type { AtariEvent } from './event.ts';
import { blocksBackward, LineJoiner, lastEventsOf, linesIn, readChunk } from './lines.ts';

export interface EventQuery {
  count: number;
  /** Only the events that name this bead, in `bead_id` or `bead_ids`. */
  bead?: string;
}

/** The live file, if there is one, and the backups that came before it. */
interface OpenLog {
  descriptor: number | undefined;
  backups: string[];
}

const POLL_MS = 100;
/** Lines of a compressed log that are kept beyond the count, in case some of the last are torn. */
const SPARE_LINES = 100;

/** The last events of a log and its backups, oldest first. It reads from the end, and no further than it must. */
export async function tailEvents(path: string, query: EventQuery): Promise<AtariEvent[]> {
  const log = openLog(path);
  try {
    return await tail(log, sizeOf(log.descriptor), query);
  } finally {
    closeLog(log);
  }
}

/** Yields the last events and then each new one, across rotations, until `signal` aborts. The log need not exist yet. */
export async function* followEvents(
  path: string,
  query: EventQuery & { signal: AbortSignal },
): AsyncGenerator<AtariEvent> {
  let log = openLog(path);
  try {
    let position = endOfWholeLines(log.descriptor);
    let joiner = new LineJoiner();
    yield* await tail(log, position, query);
    while (!query.signal.aborted) {
      // Checked before the read, so that nothing can be added to a replaced file after it.
      const isReplaced = isStale(path, log, position);
      const chunk = log.descriptor === undefined ? Buffer.alloc(0) : readChunk(log.descriptor, position);
      position += chunk.length;
      yield* lastEventsOf(linesIn(joiner.push(chunk), query.bead));
      if (chunk.length > 0) continue;
      if (!isReplaced) {
        await sleep(POLL_MS);
        continue;
      }
      const previous = log;
      [log, position, joiner] = [openLog(path), 0, new LineJoiner()];
      closeLog(previous);
      // The first new backup is the file that was just read. Any others came and went while the reader was slow.
      const missed = log.backups.filter((backup) => backup > (previous.backups.at(-1) ?? ''));
      for (const backup of missed.slice(previous.descriptor === undefined ? 0 : 1)) {
        yield* await tailBackup(backup, { count: Infinity, bead: query.bead });
      }
    }
  } finally {
    closeLog(log);
  }
}

async function tail(log: OpenLog, end: number, { count, bead }: EventQuery): Promise<AtariEvent[]> {
  let events = log.descriptor === undefined ? [] : tailFile(log.descriptor, end, { count, bead });
  for (const backup of log.backups.toReversed()) {
    if (events.length >= count) break;
    events = [...(await tailBackup(backup, { count: count - events.length, bead })), ...events];
  }
  return events;
}

function tailFile(descriptor: number, end: number, { count, bead }: EventQuery): AtariEvent[] {
  const batches: AtariEvent[][] = [];
  let wanted = count;
  for (const { block } of blocksBackward(descriptor, end)) {
    const events = lastEventsOf(linesIn(block, bead), wanted);
    batches.push(events);
    wanted -= events.length;
    if (wanted <= 0) break;
  }
  return batches.reverse().flat();
}

async function tailBackup(backup: string, query: EventQuery): Promise<AtariEvent[]> {
  const descriptor = openIfThere(backup);
  if (descriptor === undefined) return tailCompressed(`${backup}.gz`, query);
  try {
    return tailFile(descriptor, sizeOf(descriptor), query);
  } finally {
    closeSync(descriptor);
  }
}

async function tailCompressed(path: string, { count, bead }: EventQuery): Promise<AtariEvent[]> {
  const fd = openIfThere(path);
  if (fd === undefined) return [];
  const [{ createGunzip }, { pipeline }] = await Promise.all([import('node:zlib'), import('node:stream/promises')]);
  const joiner = new LineJoiner();
  const keep = count + SPARE_LINES;
  let lines: Buffer[] = [];
  const collect = async (chunks: AsyncIterable<Buffer>): Promise<void> => {
    for await (const chunk of chunks) {
      for (const line of linesIn(joiner.push(chunk), bead)) lines.push(line);
      if (lines.length > 2 * keep) lines = lines.slice(-keep);
    }
  };
  try {
    await pipeline(createReadStream(path, { fd }), createGunzip({ chunkSize: 256 * 1024 }), collect);
  } catch (error) {
    throw new UsageError(`Cannot read the rotated log ${path}: ${messageOf(error)}. Move it away or delete it.`);
  }
  return lastEventsOf(lines, count);
}

/** Tries again if a rotation comes between the listing and the opening. */
function openLog(path: string): OpenLog {
  const log = { backups: listBackups(path), descriptor: openIfThere(path) };
  if (listBackups(path).at(-1) === log.backups.at(-1)) return log;
  closeLog(log);
  return openLog(path);
}

function closeLog({ descriptor }: OpenLog): void {
  if (descriptor !== undefined) closeSync(descriptor);
}

function openIfThere(path: string): number | undefined {
  try {
    if (!statSync(path).isFile()) throw new Error('it is not a file');
    return openSync(path, 'r');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw new UsageError(`Cannot read the event log ${path}: ${messageOf(error)}. Check paths.log.`);
  }
}

/** Whether the log has appeared, been rotated or been emptied since it was opened. */
function isStale(path: string, { descriptor }: OpenLog, position: number): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  return (
    stats !== undefined &&
    (descriptor === undefined || stats.ino !== fstatSync(descriptor).ino || stats.size < position)
  );
}

/** A last line without its newline may still be on its way. */
function endOfWholeLines(descriptor: number | undefined): number {
  const [last] = descriptor === undefined ? [] : blocksBackward(descriptor, sizeOf(descriptor));
  return last ? last.offset + last.block.lastIndexOf('\n') + 1 : 0;
}

function sizeOf(descriptor: number | undefined): number {
  return descriptor === undefined ? 0 : fstatSync(descriptor).size;
}
