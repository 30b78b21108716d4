/** Both ends are included, and lines count from 1. All of an empty file is from 1 to 0. */
export interface LineRange {
  from: number;
  to: number;
}

/** The lines of a file that none of these ranges holds. An empty file is missing until some range names it. */
export function missingLines(lines: number, ranges: LineRange[] = []): LineRange[] {
  if (ranges.length === 0) return [{ from: 1, to: lines }];
  const missing: LineRange[] = [];
  let next = 1;
  for (const { from, to } of [...ranges.toSorted((a, b) => a.from - b.from), { from: lines + 1, to: lines }]) {
    if (from > next && next <= lines) missing.push({ from: next, to: Math.min(from - 1, lines) });
    next = Math.max(next, to + 1);
  }
  return missing;
}

export function countLines(ranges: LineRange[]): number {
  return ranges.reduce((sum, { from, to }) => sum + to - from + 1, 0);
}
