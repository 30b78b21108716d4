import type { Config } from '../config/schema.ts';

/** How long a bead waits after its `failures`-th failure, or undefined when it is to be abandoned. */
export function backoffDelay(
  failures: number,
  { initial, max, multiplier, max_failures }: Config['backoff'],
): number | undefined {
  if (max_failures > 0 && failures >= max_failures) return undefined;
  return initial === 0 ? 0 : Math.min(initial * multiplier ** (failures - 1), max);
}
