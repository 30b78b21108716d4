// Cuts files into pieces, and packs the pieces into hunts.
import { posix } from 'node:path';
import * as z from 'zod';
import type { LineRange } from '../pipeline/line-ranges.ts';
import { PART_LENGTH, showLine, showPart } from './text.ts';

/** About 16,000 tokens: small enough to be read with care, and large enough that the checklist adds little. */
export const PACK_BYTES = 60_000;
export const PACK_PIECES = 50;
/** A pack that is this full ends with its folder, if the next folder would not fit whole. */
const FULL_ENOUGH = 0.7;

const pieceSchema = z.object({
  path: z.string(),
  /** The lines are those of the path's diff, not of the file. */
  diff: z.boolean().optional(),
  from: z.int(),
  to: z.int(),
  /** One of the parts of a single line that is too long to show at once, counted from 0. */
  part: z.object({ index: z.int(), count: z.int() }).optional(),
  /** As it is shown. */
  bytes: z.int(),
});
export type Piece = z.infer<typeof pieceSchema>;

export const packSchema = z.object({
  pieces: z.array(pieceSchema),
  priority: z.int(),
  /** It shows what a change took away, which does its harm in other files. */
  removals: z.boolean(),
});
export type Pack = z.infer<typeof packSchema>;

/** Pieces that hold each line of the range once. A long file is cut before a top-level declaration where it has one. */
export function cut(sheet: Pick<Piece, 'path' | 'diff'>, lines: string[], range: LineRange): Piece[] {
  if (range.to < range.from) return [{ ...sheet, ...range, bytes: 0 }];
  const pieces: Piece[] = [];
  let open = { from: range.from, bytes: 0 };
  let seam: typeof open | undefined;
  const close = (next: typeof open): void => {
    if (next.from > open.from) pieces.push({ ...sheet, from: open.from, to: next.from - 1, bytes: next.bytes });
    open = { from: next.from, bytes: open.bytes - next.bytes };
    seam = undefined;
  };
  for (let number = range.from; number <= range.to; number++) {
    const line = lines[number - 1] ?? '';
    const here = (): typeof open => ({ from: number, bytes: open.bytes });
    if (line.length > PART_LENGTH) {
      close(here());
      const count = Math.ceil(line.length / PART_LENGTH);
      for (let index = 0; index < count; index++) {
        const bytes = Buffer.byteLength(showPart(line, number, { index, count }));
        pieces.push({ ...sheet, from: number, to: number, part: { index, count }, bytes });
      }
      open.from = number + 1;
      continue;
    }
    const bytes = Buffer.byteLength(showLine(line, number));
    if (open.bytes > PACK_BYTES * FULL_ENOUGH && lines[number - 2] === '' && /^\S/.test(line)) seam = here();
    while (open.bytes > 0 && open.bytes + bytes > PACK_BYTES) close(seam ?? here());
    open.bytes += bytes;
  }
  close({ from: range.to + 1, bytes: open.bytes });
  return pieces;
}

/** Keeps a folder's files together and in their order, and its subfolders next to it. */
export function fill(pieces: Piece[]): Piece[][] {
  const folders = Map.groupBy(pieces, ({ path }) => posix.dirname(path).replaceAll('/', '\0'));
  const packs: Piece[][] = [];
  let bytes = Infinity;
  for (const [, inFolder] of [...folders].sort(([a], [b]) => (a < b ? -1 : 1))) {
    if (bytes > PACK_BYTES * FULL_ENOUGH && bytes + bytesOf(inFolder) > PACK_BYTES) bytes = Infinity;
    for (const piece of inFolder) {
      if (bytes + piece.bytes > PACK_BYTES || packs.at(-1)?.length === PACK_PIECES) {
        packs.push([]);
        bytes = 0;
      }
      packs.at(-1)?.push(piece);
      bytes += piece.bytes;
    }
  }
  return packs;
}

export function bytesOf(pieces: Piece[]): number {
  return pieces.reduce((sum, { bytes }) => sum + bytes, 0);
}
