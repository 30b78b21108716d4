// Reads a file of any size through one small buffer, so that none of its text stays in memory.
import { readSync, writeSync } from 'node:fs';

export const MAX_LINE_BYTES = 5 * 1024 * 1024;
const CHUNK_BYTES = 256 * 1024;

/** Pages that no long line has touched cost nothing. Every use is synchronous, so one buffer serves all. */
const buffer = Buffer.allocUnsafeSlow(MAX_LINE_BYTES + 2 * CHUNK_BYTES);
const view = new DataView(buffer.buffer);

/** Where the JSON of a line lies in the file: without a BOM, the line end and the blanks around it. */
export interface ByteRange {
  start: number;
  length: number;
}

/** The line at hand. It is valid only during the call that receives it. */
export interface FileLine extends ByteRange {
  number: number;
  bytes(): Buffer;
  hash(): number;
}

/** Visits the lines that are not blank. A line over the limit is cut short, and is the last one visited. */
export function forEachLine(descriptor: number, visit: (line: FileLine) => void): void {
  let [offset, filled, from, to] = [0, 0, 0, 0];
  const line: FileLine = {
    start: 0,
    length: 0,
    number: 0,
    bytes: () => buffer.subarray(from, to),
    hash: () => hashBytes(view, from, to),
  };
  for (let last = false; !last; ) {
    const count = readSync(descriptor, buffer, filled, CHUNK_BYTES, offset + filled);
    last = count === 0 || filled > MAX_LINE_BYTES + 8;
    filled += count;
    if (last) buffer[filled++] = 10;
    const chunk = buffer.subarray(0, filled);
    let next = 0;
    for (let end = chunk.indexOf(10); end !== -1; end = chunk.indexOf(10, next)) {
      from = next;
      to = end;
      next = end + 1;
      line.number++;
      if (to - from <= MAX_LINE_BYTES + 8) {
        if (buffer[from] === 0xef && buffer[from + 1] === 0xbb && buffer[from + 2] === 0xbf) from += 3;
        while (from < to && isBlank(buffer[from])) from++;
        while (from < to && isBlank(buffer[to - 1])) to--;
      }
      if (from >= to) continue;
      line.start = offset + from;
      line.length = to - from;
      visit(line);
    }
    buffer.copyWithin(0, next, filled);
    offset += next;
    filled -= next;
  }
}

export function readSpan(descriptor: number, { start, length }: ByteRange): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, start));
}

/** Stops early if the source has shrunk. */
export function copySpan(source: number, target: number, { start, length }: ByteRange): void {
  for (let done = 0, count = 1; done < length && count > 0; done += count) {
    count = readSync(source, buffer, 0, Math.min(CHUNK_BYTES, length - done), start + done);
    writeAll(target, buffer.subarray(0, count));
  }
}

/** A write to a disk that is nearly full takes only a part; the next one then fails. */
export function writeAll(target: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(target, bytes, done);
}

export function hashOf(bytes: Buffer): number {
  return hashBytes(new DataView(bytes.buffer, bytes.byteOffset, bytes.length), 0, bytes.length);
}

function isBlank(byte: number | undefined): boolean {
  return byte === 32 || byte === 13 || byte === 9;
}

/** 53 bits that tell an unchanged line from a changed one. A call into node:crypto costs more than parsing the line. */
function hashBytes(bytes: DataView, from: number, to: number): number {
  let high = to - from;
  let low = 0x9e3779b9 | 0;
  for (let at = from; at < to; ) {
    const whole = at + 4 <= to;
    const word = whole ? bytes.getInt32(at, true) : bytes.getUint8(at);
    at += whole ? 4 : 1;
    high = Math.imul(high ^ word, 0x85ebca6b);
    high ^= high >>> 15;
    low = Math.imul(low + word, 0xc2b2ae35);
    low ^= low >>> 13;
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
