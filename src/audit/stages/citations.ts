import type { Location } from '../report/report.ts';
import type { Source } from '../source.ts';

/** What is wrong with a cited place, in words for the model. */
export function locationProblem(source: Source, location: Location): string | undefined {
  const { file, line_start: start, line_end: end } = location;
  const lines = source.file(file)?.lines;
  if (lines === undefined) return `There is no file ${JSON.stringify(file)} in the snapshot.`;
  if (end < start) return `line_end ${end} is before line_start ${start}.`;
  return end > lines ? `${file} has no line ${end}: it ends at line ${lines}.` : undefined;
}

/** A quote may differ from the code in white space, carry line numbers or a fence, and skip lines. */
export function quoteProblem(source: Source, location: Location, quote: string): string | undefined {
  const { file, line_start: start, line_end: end } = location;
  const lines = source.lines(file);
  if (isQuoted(quote, lines.slice(start - 1, end))) return undefined;
  return isQuoted(quote, lines)
    ? `The evidence is in ${file}, but not within lines ${start}-${end}.`
    : `The evidence is not in ${file} at lines ${start}-${end}. It must be the code itself, copied exactly.`;
}

function isQuoted(quote: string, lines: string[]): boolean {
  const code = squeeze(lines.join(''));
  if (squeeze(quote) !== '' && code.includes(squeeze(quote))) return true;
  const pieces = quote.split('\n').filter((piece) => !/^\s*(```\w*|((\/\/|#)\s*)?(\.\.\.|…))?\s*$/.test(piece));
  let from = 0;
  for (const piece of pieces) {
    const forms = [piece, piece.replace(/^\s*\d+\s*[\t:|→]/, '')].map(squeeze);
    const found = forms.find((form) => code.includes(form, from));
    if (found === undefined) return false;
    from = code.indexOf(found, from) + found.length;
  }
  return from > 0;
}

function squeeze(text: string): string {
  return text.replace(/\s+/g, '');
}
