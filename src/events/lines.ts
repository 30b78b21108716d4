// Cuts a log into blocks of whole lines, and picks events from them without decoding what is not wanted.
import { readSync } from 'node:fs';
import type { AtariEvent } from './event.ts';

const NEWLINE = 0x0a;
const CHUNK_BYTES = 256 * 1024;
/** No event is this long, so such a line is damage and need not be held in memory. */
const LONGEST_LINE_BYTES = 16 * 1024 * 1024;

/** Joins chunks that arrive in order into blocks of whole lines. */
export class LineJoiner {
  #rest: Buffer = Buffer.alloc(0);

  push(chunk: Buffer): Buffer {
    const joined = this.#rest.length > LONGEST_LINE_BYTES ? chunk : Buffer.concat([this.#rest, chunk]);
    const end = joined.lastIndexOf(NEWLINE) + 1;
    this.#rest = joined.subarray(end);
    return joined.subarray(0, end);
  }
}

/** The next bytes of a file; none at its end. */
export function readChunk(descriptor: number, position: number): Buffer {
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  return chunk.subarray(0, readSync(descriptor, chunk, 0, CHUNK_BYTES, position));
}

/** Blocks of whole lines with their offsets, from the end to the start. Each is valid only until the next is read. */
export function* blocksBackward(descriptor: number, size: number): Generator<{ block: Buffer; offset: number }> {
  let buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  for (let end = size; end > 0; ) {
    const start = Math.max(0, end - buffer.length);
    const chunk = buffer.subarray(0, readSync(descriptor, buffer, 0, end - start, start));
    const firstLine = start === 0 ? 0 : chunk.subarray(0, -1).indexOf(NEWLINE) + 1;
    if (start > 0 && firstLine === 0 && buffer.length < LONGEST_LINE_BYTES) {
      buffer = Buffer.allocUnsafe(buffer.length * 4);
      continue;
    }
    end = start + firstLine;
    yield { block: chunk.subarray(firstLine), offset: end };
  }
}

/** The lines of a block, or with `bead` only that bead's events. */
export function linesIn(block: Buffer, bead: string | undefined): Buffer[] {
  // Without the opening quote, which is the commonest byte and would slow the search.
  const needle = bead === undefined ? NEWLINE : Buffer.from(JSON.stringify(bead).slice(1));
  const lines: Buffer[] = [];
  for (let from = 0; from < block.length; ) {
    const hit = block.indexOf(needle, from);
    if (hit < 0 && bead !== undefined) break;
    const start = bead === undefined ? from : block.lastIndexOf(NEWLINE, hit) + 1;
    from = (bead === undefined ? hit : block.indexOf(NEWLINE, hit)) + 1 || block.length;
    const line = block.subarray(start, from);
    if (bead === undefined || concerns(parseEvent(line), bead)) lines.push(line);
  }
  return lines;
}

/** The last `count` events among `lines`. A line that a crash tore is passed over. */
export function lastEventsOf(lines: Buffer[], count = Infinity): AtariEvent[] {
  const events: AtariEvent[] = [];
  for (const line of lines.toReversed()) {
    if (events.length >= count) break;
    const event = parseEvent(line);
    if (event) events.push(event);
  }
  return events.reverse();
}

function parseEvent(line: Buffer): AtariEvent | undefined {
  try {
    const event = JSON.parse(line.toString().trim()) as AtariEvent;
    return typeof event.type === 'string' && typeof event.timestamp === 'string' ? event : undefined;
  } catch {
    return undefined;
  }
}

function concerns(event: AtariEvent | undefined, bead: string): boolean {
  if (!event) return false;
  return (
    event.bead_id === bead || ('bead_ids' in event && Array.isArray(event.bead_ids) && event.bead_ids.includes(bead))
  );
}
