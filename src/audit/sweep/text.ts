// How a hunter sees the code in its question. Every line starts with a mark of ours, so none can pass for a heading or
// for the end of the data. JSON would do that too, but its escapes cost tokens and get copied into quotes.

/** A longer line is shown in parts. */
export const PART_LENGTH = 12_000;
/** So that no statement is seen only in halves. */
const OVERLAP = 300;
/** Some languages end a comment at these, so what follows has to look like a line of its own. */
const OTHER_BREAKS = /[\r\v\f\u0085\u2028\u2029]+/g;

/** Blank lines are skipped, as the numbers show where they are. */
export function showLine(line: string, mark: number | string): string {
  return line.trim() === '' ? '' : `${mark}\t${line.replace(OTHER_BREAKS, `\n${mark}\t`)}\n`;
}

export function showPart(line: string, mark: number | string, part: { index: number; count: number }): string {
  const length = Math.ceil(line.length / part.count);
  const start = part.index * length;
  return showLine(line.slice(Math.max(0, start - OVERLAP), start + length).toWellFormed(), mark);
}
