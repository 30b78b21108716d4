// A finding is known by the code at its location, never by the model's words or a line number.
import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Location } from './report/report.ts';
import type { Source } from './source.ts';

/** White space, and the punctuation that formatters add, drop or swap. */
const LAYOUT = /[\s;,(){}'"`]+/g;
const CONTEXT_SIZE = 80;
const NEIGHBOURS = 5;

/** The class of a claim that names none. */
export const NO_CWE = 'CWE-0';

/** Numbers that reviewers use for the same kind of bug. The first stands for the rest. */
const CWE_FAMILIES = [
  [22, 23, 35, 36, 73],
  [78, 77, 88],
  [79, 80, 83],
  [89, 564, 943],
  [94, 95, 1336],
  [119, 120, 121, 122, 787],
  [200, 209, 497],
  [287, 306],
  [327, 326, 328, 916],
  [330, 338],
  [362, 367],
  [400, 770],
  [798, 259, 321],
  [862, 284, 285, 639, 863],
];

/** Classes that reviewers give to one flaw from run to run, though they can also be two flaws. Families join in whole. */
const CWE_SIBLINGS = [
  [862, 287, 269, 425, 749],
  [915, 269, 284],
  [200, 203, 204, 213, 532, 312, 215],
  [489, 215, 94, 16, 1188],
  [256, 257, 312, 522, 311, 916, 759, 760],
  [798, 1391, 1392, 1393, 260, 547, 522],
  [319, 311, 523],
  [1333, 400, 185, 407],
  [307, 770, 799],
  [1004, 614, 1275],
  [295, 297, 599],
  [345, 347],
  [330, 331, 335, 340],
  [942, 346],
  [611, 776, 827],
  [79, 116, 87],
  [117, 93, 113],
  [125, 126, 119],
];

/** Finds the code again in a later snapshot, without holding any of it. */
export const anchorSchema = z.object({
  code: z.string(),
  size: z.int().min(0),
  /** How often the same code stands in the file, which of those this is, and a hash of what comes before it. */
  copies: z.int().min(0),
  copy: z.int().min(0),
  context: z.string(),
  /** The hash of the whole file. */
  version: z.string(),
  /** Short hashes of the lines above and below, the nearest first. */
  neighbours: z.tuple([z.string(), z.string()]).optional(),
});
export type Anchor = z.infer<typeof anchorSchema>;

export function digest(value: unknown, length = 16): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, length);
}

export function cweFamily(cwe: string): number {
  const number = Number(cwe.slice('CWE-'.length));
  return CWE_FAMILIES.find((family) => family.includes(number))?.[0] ?? number;
}

export function areSiblings(one: string, other: string): boolean {
  const [a, b] = [cweFamily(one), cweFamily(other)];
  const holds = (set: number[], family: number): boolean => set.some((cwe) => cweFamily(`CWE-${cwe}`) === family);
  return a === b || CWE_SIBLINGS.some((set) => holds(set, a) && holds(set, b));
}

export function fingerprintOf({ file, cwe }: { file: string; cwe: string }, anchor: Anchor): string {
  return digest([file, cweFamily(cwe), anchor.code, anchor.copies > 1 ? anchor.copy + 1 : 0]);
}

export function anchorAt(source: Source, { file, line_start: start, line_end: end }: Location): Anchor {
  const bare = bareFile(source.lines(file));
  const from = bare.offsets[start - 1] ?? 0;
  const code = bare.text.slice(from, bare.offsets[end]);
  const copies = spansOf(bare, code.length).filter((span) => bare.text.startsWith(code, span.from));
  return {
    code: digest(code),
    size: code.length,
    copies: copies.length,
    copy: copies.filter((span) => span.from < from).length,
    context: contextOf(bare, from),
    version: source.file(file)?.hash ?? '',
    neighbours: [
      hashLines(
        source
          .lines(file)
          .slice(Math.max(0, start - 1 - NEIGHBOURS), start - 1)
          .reverse(),
      ),
      hashLines(source.lines(file).slice(end, end + NEIGHBOURS)),
    ],
  };
}

/** The lines of a location, with those around it that are as they were at an earlier anchor of the same code. */
export function unchangedAround(location: Location, now: Anchor, then: Anchor | null): Omit<Location, 'file'> {
  const sameLines = (side: 0 | 1): number => {
    const [present, past] = [now, then].map((anchor) => anchor?.neighbours?.[side].match(/\S+/g) ?? []);
    return [...(present ?? []), ''].findIndex((hash, at) => hash !== past?.[at]);
  };
  return { line_start: location.line_start - sameLines(0), line_end: location.line_end + sameLines(1) };
}

function hashLines(lines: string[]): string {
  return lines.map((line) => digest(line.replace(LAYOUT, ''), 8)).join(' ');
}

/** Where that code stands now. Undefined when it has changed or gone. */
export function relocate(source: Source, earlier: Location, anchor: Anchor): Location | undefined {
  const { file, line_start, line_end } = earlier;
  if (source.file(file)?.hash === anchor.version) return { file, line_start, line_end };
  const bare = bareFile(source.lines(file));
  const copies = spansOf(bare, anchor.size).filter(
    ({ from }) => digest(bare.text.slice(from, from + anchor.size)) === anchor.code,
  );
  const span =
    copies.length === anchor.copies
      ? copies[anchor.copy]
      : copies.find(({ from }) => contextOf(bare, from) === anchor.context);
  return span && { file, line_start: span.first, line_end: span.last };
}

interface BareFile {
  text: string;
  /** Where each line starts in `text`, and then where the last one ends. */
  offsets: number[];
}

function bareFile(lines: string[]): BareFile {
  const bare = lines.map((line) => line.replace(LAYOUT, ''));
  let offset = 0;
  return { text: bare.join(''), offsets: [0, ...bare.map((line) => (offset += line.length))] };
}

/** Every run of whole lines that has this size. */
function spansOf({ offsets }: BareFile, size: number): { from: number; first: number; last: number }[] {
  const lineEndingAt = new Map<number, number>();
  for (const [line, offset] of offsets.entries()) if (!lineEndingAt.has(offset)) lineEndingAt.set(offset, line);
  return offsets.flatMap((from, index) => {
    const last = lineEndingAt.get(from + size);
    const startsHere = (offsets[index + 1] ?? from) > from;
    return startsHere && last !== undefined && last > index ? [{ from, first: index + 1, last }] : [];
  });
}

function contextOf({ text }: BareFile, from: number): string {
  return digest(text.slice(Math.max(0, from - CONTEXT_SIZE), from), 8);
}
