import { isUtf8 } from 'node:buffer';
import { messageOf, UsageError } from '../../support/errors.ts';
import { RecordError, toBead } from '../record.ts';
import type { Bead } from '../tracker.ts';
import { forEachLine, type FileLine, MAX_LINE_BYTES, type ByteRange } from './lines.ts';

export const MAX_RECORDS = 200_000;
export const MAX_FILE_BYTES = 500 * 1024 * 1024;
export const SHRINK_ADVICE = 'Move closed beads to another file.';

/** Below this much new text, parsing up to the limit on records costs too little to be worth a count first. */
const COUNT_FIRST_BYTES = 3 * 1024 * 1024;

export interface BeadLine extends ByteRange {
  bead: Bead;
  hash: number;
}

export interface FileScan {
  size: number;
  /** By id, in the order of the file. */
  entries: Map<string, BeadLine>;
  /** The lines that are not blank, beads or not. */
  records: number;
}

/** Indexes a tracker file. Lines that `previous` holds already are not parsed, and keep their `Bead` objects. */
export function scanFile(file: { path: string; descriptor: number; size: number }, previous?: FileScan): FileScan {
  const { path, descriptor, size } = file;
  if (size > MAX_FILE_BYTES) throw new UsageError(`${path} is larger than the limit of 500 MB. ${SHRINK_ADVICE}`);
  if (size - (previous?.size ?? 0) > COUNT_FIRST_BYTES) forEachRecord(path, descriptor, () => {});
  const recall = recaller(previous);
  const entries = new Map<string, BeadLine>();
  const records = forEachRecord(path, descriptor, (line) => {
    const hash = line.hash();
    const bead = recall(hash) ?? parseLine(path, line);
    if (bead === undefined) return;
    const twin = entries.get(bead.id);
    if (twin !== undefined) throw duplicateId(path, descriptor, twin, line.number);
    entries.set(bead.id, { bead, hash, start: line.start, length: line.length });
  });
  return { size, entries, records };
}

function forEachRecord(path: string, descriptor: number, visit: (line: FileLine) => void): number {
  let records = 0;
  forEachLine(descriptor, (line) => {
    if (line.length > MAX_LINE_BYTES) {
      throw new UsageError(`${path}:${line.number}: this bead is larger than the limit of 5 MB. Shorten it.`);
    }
    if (++records > MAX_RECORDS) {
      throw new UsageError(`${path}:${line.number}: more than the limit of 200,000 records. ${SHRINK_ADVICE}`);
    }
    visit(line);
  });
  return records;
}

/** Entries carry no line numbers, so the earlier line is looked up again. */
function duplicateId(path: string, descriptor: number, twin: BeadLine, second: number): UsageError {
  let first = 0;
  forEachLine(descriptor, (line) => (first = line.start === twin.start ? line.number : first));
  const cause = `the id ${twin.bead.id} is on line ${first} too`;
  return new UsageError(`${path}:${second}: ${cause}. Delete one of the two lines, or give it another id.`);
}

/** Finds a line's bead by its hash. Lines mostly keep their order, so the table is built only once one has not. */
function recaller(previous: FileScan | undefined): (hash: number) => Bead | undefined {
  const entries = [...(previous?.entries.values() ?? [])];
  let expected = 0;
  let places: Map<number, number> | undefined;
  return (hash) => {
    if (entries[expected]?.hash === hash) return entries[expected++]?.bead;
    places ??= new Map(entries.map((entry, place) => [entry.hash, place]));
    const place = places.get(hash);
    if (place === undefined) return undefined;
    expected = place + 1;
    return entries[place]?.bead;
  };
}

function parseLine(path: string, line: FileLine): Bead | undefined {
  const bytes = line.bytes();
  const text = bytes.toString();
  const fail = (problem: string): UsageError => new UsageError(`${path}:${line.number}: ${problem}`);
  if (text.includes('\ufffd') && !isUtf8(bytes)) throw fail('this is not UTF-8. Save the file as UTF-8.');
  try {
    return toBead(JSON.parse(text));
  } catch (error) {
    if (error instanceof RecordError) throw fail(`${error.message}. Correct the line or delete it.`);
    if (/^([<=>|])\1{6}/.test(text))
      throw fail('a git conflict marker. Resolve the conflict, keeping one line a bead.');
    throw fail(`not valid JSON (${messageOf(error)}). Each line must hold one whole bead: correct it or delete it.`);
  }
}
