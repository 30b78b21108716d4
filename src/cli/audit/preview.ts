import { LEFT_OUT } from '../../audit/report/formats/wording.ts';
import { describeCost, needsBudget } from '../../audit/runs/estimate.ts';
import type { RunPreview } from '../../audit/runs/preview.ts';
import { countOf, oneLine } from '../../support/text.ts';
import { print, printJson } from '../output.ts';

const LISTED_PLACES = 12;

export function printPreview({ repo, files, leftOut, unreviewable, estimate }: RunPreview, json = false): void {
  const lines = linesOf(files);
  if (json) {
    return printJson({
      repo_path: repo,
      files_total: files.length,
      lines_total: lines,
      sweep_hunts: estimate.sweepHunts,
      estimate: {
        input_tokens: estimate.inputTokens,
        low_usd: Number(estimate.lowUsd.toFixed(4)),
        high_usd: Number(estimate.highUsd.toFixed(4)),
        guessed_prices: estimate.guessedPrices,
        needs_max_cost_usd: needsBudget(estimate),
      },
      files: files.map(({ path, lines: count }) => ({ path, lines: count })),
      left_out: leftOut,
      unreviewable,
    });
  }
  const reasons = [...Map.groupBy(leftOut, ({ reason }) => reason)];
  print(
    [
      `In scope: ${countOf(files.length, 'file')}, ${countOf(lines, 'line')}, in ${repo}`,
      ...byPlace(files, linesOf, 'line'),
      ...reasons.flatMap(([reason, some]) => [
        `Left out, ${LEFT_OUT[reason]}: ${countOf(some.length, 'file')}`,
        ...byPlace(some, ({ length }) => length, 'file'),
      ]),
      ...(unreviewable.length > 0 ? ['Changed, but not reviewable, so that the run would be incomplete:'] : []),
      ...byPlace(unreviewable, ({ length }) => length, 'file'),
      '',
      `Sweep: ${countOf(estimate.sweepHunts, 'hunt')}`,
      `Estimate: ${describeCost(estimate)}; at least ${countOf(estimate.inputTokens, 'input token')}`,
      ...(needsBudget(estimate) ? ['A run of this size needs --max-cost-usd.'] : []),
      'No request was made. Add --json for every file.',
    ].join('\n'),
  );
}

function linesOf(files: { lines: number }[]): number {
  return files.reduce((sum, file) => sum + file.lines, 0);
}

/** The largest folders, as deep as the list has room for. */
function byPlace<File extends { path: string }>(
  files: File[],
  sizeOf: (files: File[]) => number,
  unit: string,
): string[] {
  const placesAt = (depth: number): Map<string, File[]> =>
    Map.groupBy(files, ({ path }) => path.split(/(?<=\/)/, depth).join(''));
  let places = placesAt(1);
  for (let depth = 2; depth <= 8 && placesAt(depth).size <= LISTED_PLACES; depth++) places = placesAt(depth);
  const rows = [...places]
    .map(([place, some]) => ({ place, size: sizeOf(some) }))
    .sort((a, b) => b.size - a.size)
    .map(({ place, size }) => `  ${countOf(size, unit).padStart(14)}  ${oneLine(place)}`);
  const rest = rows.length - LISTED_PLACES;
  return [...rows.slice(0, LISTED_PLACES), ...(rest > 0 ? [`  ${''.padStart(14)}  and ${rest} more`] : [])];
}
