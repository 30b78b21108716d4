const UNITS: [name: RegExp, ms: number][] = [
  [/^(ns)$/, 1e-6],
  [/^(us|µs|μs)$/, 1e-3],
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
];

/**
 * Reads a duration such as `90s`, `1h30m` or `2 hours` as whole milliseconds. Anything else gives undefined, and so
 * does a number other than 0 without a unit, which could mean any of them.
 */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  let total = 0;
  let read = 0;
  for (const [part, amount, unit = ''] of text.matchAll(/(\d+(?:\.\d+)?|\.\d+) *(\p{L}+) */guy)) {
    const ms = UNITS.find(([name]) => name.test(unit.toLowerCase()))?.[1];
    if (ms === undefined) return undefined;
    total += Number(amount) * ms;
    read += part.length;
  }
  return read > 0 && read === text.length ? Math.round(total) : undefined;
}
