/** One row of the benchmark table: a value, and the baseline from the same run that it is judged against. */
export interface Measure {
  name: string;
  value: number;
  unit: string;
  baseline: { name: string; value: number };
  /** The largest allowed `value / baseline.value`. A row without one is for information. */
  atMost?: number;
}

export function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? NaN) + (sorted[sorted.length >> 1] ?? NaN)) / 2;
}

/** Milliseconds that `work` took. */
export async function timed(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
