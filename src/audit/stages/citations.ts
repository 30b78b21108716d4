// Finds in the snapshot what a model or a tool cites.
import { posix } from 'node:path';
import type { Location } from '../report/report.ts';
import type { Source } from '../source.ts';

/** Of several copies of a quote, the only one this near to the cited lines is the one meant. */
const NEAR_LINES = 3;
/** A shorter quote, or one whose pieces lie further apart, may fit elsewhere by chance. */
const SHORTEST_MOVED_QUOTE = 6;
const LONGEST_MOVED_SPAN = 60;
const MOST_COPIES = 1000;

const FENCE_OR_GAP = /^\s*(```[\w+#-]*|((\/\/|#)\s*)?(\.\.\.|…))?\s*$/;
/** Where a model has shortened a line, or hidden a secret. */
const OMISSION = /(?:\/\*\s*|\[)?(?:\.{3,}|…)(?:\s*\*\/|\])?|\*{3,}|[<[]?redacted[>\]]?/i;

/** Each step undoes one more of the things that models do to a quote. */
const CLEANUPS: ((pieces: string[]) => string[])[] = [
  (pieces) => pieces,
  (pieces) => pieces.flatMap((piece) => piece.split('\n')).filter((piece) => !FENCE_OR_GAP.test(piece)),
  (pieces) => pieces.map((piece) => piece.replace(/^\s*(line\s*|L)?\d+\s*[\t:|→]/i, '')),
  (pieces) => pieces.map((piece) => piece.replace(/^\s*(`{3}[a-z]+\s|`+)|`+\s*$/g, '')),
  (pieces) => pieces.flatMap((piece) => piece.split(OMISSION)),
  (pieces) => pieces.map((piece) => piece.replace(/(^|\s)(\/\/|#)\s.*$|\s(<--|←).*$/, '')),
];

/** The snapshot's own spelling of a path, if it can mean only one file. */
export function findFile(source: Source, written: string): string {
  const path = source.tidy(written);
  if (source.has(path)) return path;
  const plain = source.tidy(written.replace(/^[`'"\s]+|[`'"\s]+$/g, '').replaceAll('\\', '/'));
  if (source.has(plain)) return plain;
  const ending = `/${plain.replace(/^\//, '')}`.toLowerCase();
  const [only, other] = source.named(posix.basename(plain)).filter((file) => {
    const own = `/${file.toLowerCase()}`;
    return own.endsWith(ending) || (plain.startsWith('/') && ending.endsWith(own));
  });
  return only !== undefined && other === undefined ? only : path;
}

/** What is wrong with a cited place, in words for the model. */
export function locationProblem(source: Source, location: Location): string | undefined {
  const { file, line_start: start, line_end: end } = location;
  const lines = source.file(file)?.lines;
  if (lines === undefined) return `There is no file ${JSON.stringify(file)} in the snapshot.`;
  if (end < start) return `line_end ${end} is before line_start ${start}.`;
  return end > lines ? `${file} has no line ${end}: it ends at line ${lines}.` : undefined;
}

/** With the snapshot's path, and a range that runs forwards and ends within the file. */
export function mendLocation(source: Source, { file: written, line_start: one, line_end: other }: Location): Location {
  const file = findFile(source, written);
  const start = Math.min(one, other);
  const end = Math.min(Math.max(one, other), source.file(file)?.lines ?? Infinity);
  return { file, line_start: start, line_end: Math.max(start, end) };
}

/** Where a quote stands: on the cited lines, or else at the one other place that it can mean. Otherwise what is wrong. */
export function locateQuote(source: Source, cited: Location, quote: string): Location | string {
  const location = mendLocation(source, cited);
  const { file, line_start: start, line_end: end } = location;
  const lines = source.lines(file);
  let pieces = [quote];
  const readings = CLEANUPS.map((clean) => (pieces = clean(pieces)).map(squeeze).filter(Boolean));
  let copies: Span[] = [];
  for (const reading of readings) {
    if (spansOf(reading, lines.slice(start - 1, end)).length > 0) return location;
    copies = spansOf(reading, lines).filter(({ line_start, line_end }) => line_end - line_start < LONGEST_MOVED_SPAN);
    if (copies.length === 0) continue;
    const near = copies.filter((copy) => copy.line_start <= end + NEAR_LINES && start <= copy.line_end + NEAR_LINES);
    const [only, other] = near.length > 0 ? near : copies;
    if (only && !other && reading.join('').length >= SHORTEST_MOVED_QUOTE) return { file, ...only };
    break;
  }
  if (copies.length > 0) {
    const starts = copies.slice(0, 10).map((copy) => copy.line_start);
    return `The evidence is in ${file} at line ${starts.join(', ')}, but not within lines ${start}-${end}.`;
  }
  return (
    locationProblem(source, location) ??
    `The evidence is not in ${file} at lines ${start}-${end}. It must be the code itself, copied exactly.`
  );
}

type Span = Omit<Location, 'file'>;

/** Each shortest run of lines that holds the pieces in their order, white space apart. */
function spansOf([first, ...rest]: string[], lines: string[]): Span[] {
  if (first === undefined) return [];
  const squeezed = lines.map(squeeze);
  const code = squeezed.join('');
  const startOfEnd = new Map<number, number>();
  for (let from = code.indexOf(first); from >= 0 && startOfEnd.size < MOST_COPIES; ) {
    let end = from + first.length;
    for (const piece of rest) {
      const at = code.indexOf(piece, end);
      end = at < 0 ? Infinity : at + piece.length;
    }
    if (end === Infinity) break;
    // The last start before the second piece gives the shortest run to this end.
    if (rest[0] !== undefined)
      from = code.lastIndexOf(first, code.indexOf(rest[0], from + first.length) - first.length);
    startOfEnd.set(end, from);
    from = code.indexOf(first, from + 1);
  }
  let offset = 0;
  const ends = squeezed.map((line) => (offset += line.length));
  const lineAt = (position: number): number => ends.findIndex((end) => end > position) + 1;
  const spans = [...startOfEnd].map(([end, from]) => ({ line_start: lineAt(from), line_end: lineAt(end - 1) }));
  return [...new Map(spans.map((span) => [span.line_start, span])).values()];
}

function squeeze(text: string): string {
  return text.replace(/\s+/g, '');
}
