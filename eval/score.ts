// RealVuln's rule for matching findings with labels, and the measures that it reports.
import * as z from 'zod';

const LINE_TOLERANCE = 10;

export const labelsSchema = z.object({
  findings: z.array(
    z.object({
      is_vulnerable: z.boolean(),
      acceptable_cwes: z.array(z.string()),
      file: z.string(),
      location: z.object({ start_line: z.int().nullish(), end_line: z.int().nullish() }).default({}),
    }),
  ),
});
type Label = z.infer<typeof labelsSchema>['findings'][number];

export interface ScoredFinding {
  file: string;
  line: number | null;
  cwe: string;
}

/** True and false positives and negatives. A label that is not vulnerable is a trap: code that only looks flawed. */
export interface Counts {
  tp: number;
  fp: number;
  fn: number;
  tn: number;
}

/** Findings match in order, each label once, and a real flaw before a trap at the same place. */
export function countMatches(findings: ScoredFinding[], labels: Label[]): Counts {
  const open = labels.toSorted((a, b) => Number(b.is_vulnerable) - Number(a.is_vulnerable));
  let tp = 0;
  for (const finding of findings) {
    const at = open.findIndex((label) => matches(finding, label));
    if (at !== -1 && open.splice(at, 1)[0]?.is_vulnerable) tp++;
  }
  const fn = open.filter((label) => label.is_vulnerable).length;
  return { tp, fp: findings.length - tp, fn, tn: open.length - fn };
}

/** F2 and F3 weigh recall four and nine times as much as precision. */
export function measures({ tp, fp, fn }: Counts): Record<'precision' | 'recall' | 'f2' | 'f3', number> {
  const share = (missed: number): number => (tp === 0 ? 0 : tp / (tp + missed));
  const f = (beta: number): number => share((beta ** 2 * fn + fp) / (1 + beta ** 2));
  return { precision: share(fp), recall: share(fn), f2: f(2), f3: f(3) };
}

function matches({ file, line, cwe }: ScoredFinding, label: Label): boolean {
  const { start_line: start, end_line: end } = label.location;
  const near =
    line === null || start == null || (line >= start - LINE_TOLERANCE && line <= (end ?? start) + LINE_TOLERANCE);
  return (
    near && file === label.file.replaceAll('\\', '/').replace(/^(\.?\/)+/, '') && label.acceptable_cwes.includes(cwe)
  );
}
