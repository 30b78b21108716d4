import { closeSync, openSync } from 'node:fs';
import { UsageError } from '../../support/errors.ts';
import { makeBacklog } from '../backlog.ts';
import { toBead } from '../record.ts';
import type { Bead } from '../tracker.ts';
import { hashOf, MAX_LINE_BYTES, readSpan } from './lines.ts';
import type { Splice } from './replace-file.ts';
import { type BeadLine, MAX_FILE_BYTES, MAX_RECORDS, SHRINK_ADVICE } from './scan.ts';
import type { FileSnapshot } from './snapshot.ts';

/** The file is no longer what the snapshot says. */
export class StaleSnapshotError extends Error {
  constructor(path: string) {
    super(`${path} keeps changing while atari works on it. Another program is writing to it without a pause.`);
  }
}

/** The JSON of a bead, checked to be what was indexed. */
export function readEntry(path: string, entry: BeadLine): string {
  const bytes = withFile(path, (descriptor) => readSpan(descriptor, entry));
  if (hashOf(bytes) !== entry.hash) throw new StaleSnapshotError(path);
  return bytes.toString();
}

/** Edits to a snapshot that are not on the disk yet. */
export class PendingEdits {
  readonly beads: Map<string, Bead>;
  readonly #path: string;
  readonly #base: FileSnapshot;
  readonly #lines = new Map<string, Buffer>();
  #size: number;

  constructor(path: string, base: FileSnapshot) {
    this.#path = path;
    this.#base = base;
    this.#size = base.size;
    this.beads = new Map(base.backlog.beads);
  }

  get isEmpty(): boolean {
    return this.#lines.size === 0;
  }

  json(id: string): string {
    const entry = this.#base.entries.get(id);
    return this.#lines.get(id)?.toString() ?? (entry ? readEntry(this.#path, entry) : JSON.stringify({ id }));
  }

  /** Refuses what the next read would refuse. */
  put(id: string, json: string): void {
    const bytes = Buffer.from(json);
    if (bytes.length > MAX_LINE_BYTES) throw new UsageError(`Bead ${id} would be larger than the limit of 5 MB.`);
    const size = this.#size + bytes.length + 4 - ((this.#lines.get(id) ?? this.#base.entries.get(id))?.length ?? 0);
    const records = this.#base.records + this.beads.size - this.#base.entries.size + (this.beads.has(id) ? 0 : 1);
    if (size > MAX_FILE_BYTES || records > MAX_RECORDS) {
      throw new UsageError(`${this.#path} is at its limit of 200,000 records or 500 MB. ${SHRINK_ADVICE}`);
    }
    this.beads.set(id, toBead(JSON.parse(json)) as Bead);
    this.#lines.set(id, bytes);
    this.#size = size;
  }

  /** What to write, and a function that gives the index of the written file without reading it. It uses up the base. */
  plan(): { splices: Splice[]; reindex: () => Omit<FileSnapshot, 'stamp' | 'settled'> } {
    const { entries, size, records } = this.#base;
    const splices: Splice[] = [];
    const fresh: [string, Buffer][] = [];
    for (const [id, bytes] of this.#lines) {
      const entry = entries.get(id);
      if (entry === undefined) fresh.push([id, bytes]);
      else splices.push({ start: entry.start, length: entry.length, bytes });
    }
    splices.sort((a, b) => a.start - b.start);
    const { gap, lineEnd } = fresh.length > 0 ? this.#ending() : { gap: '', lineEnd: '' };
    const appended = [Buffer.from(gap), ...fresh.flatMap(([, bytes]) => [bytes, Buffer.from(lineEnd)])];
    const reindex = (): Omit<FileSnapshot, 'stamp' | 'settled'> => {
      let end = size + this.#shiftEntries() + gap.length;
      for (const [id, bytes] of fresh) {
        entries.set(id, this.#entry(id, bytes, end));
        end += bytes.length + lineEnd.length;
      }
      return { entries, size: end, records: records + fresh.length, backlog: makeBacklog(this.beads) };
    };
    return { splices: [...splices, { start: size, length: 0, bytes: Buffer.concat(appended) }], reindex };
  }

  /** Gives the number of bytes by which the old lines have grown. */
  #shiftEntries(): number {
    const edited = new Map([...this.#lines].map(([id, bytes]) => [this.#base.entries.get(id), bytes]));
    let shift = 0;
    for (const entry of this.#base.entries.values()) {
      entry.start += shift;
      const bytes = edited.get(entry);
      if (bytes === undefined) continue;
      shift += bytes.length - entry.length;
      Object.assign(entry, this.#entry(entry.bead.id, bytes, entry.start));
    }
    return shift;
  }

  #entry(id: string, bytes: Buffer, start: number): BeadLine {
    return { bead: this.beads.get(id) as Bead, hash: hashOf(bytes), start, length: bytes.length };
  }

  /** New lines end as the last whole line does, and a last line without an end gets one first. */
  #ending(): { gap: string; lineEnd: string } {
    const { size, entries } = this.#base;
    const start = Math.max(0, ([...entries.values()].at(-1)?.start ?? 0) - 2);
    const tail = withFile(this.#path, (descriptor) => readSpan(descriptor, { start, length: size - start }));
    const lineEnd = tail[tail.lastIndexOf(10) - 1] === 13 ? '\r\n' : '\n';
    return { gap: /^\ufeff?$|\n$/.test(tail.subarray(-4).toString()) ? '' : lineEnd, lineEnd };
  }
}

function withFile<T>(path: string, use: (descriptor: number) => T): T {
  const descriptor = openSync(path, 'r');
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
