/** `in_doubt` has failed, and is being run again. */
export type TestState = 'untested' | 'running' | 'in_doubt' | 'passed' | 'failed';

/**
 * Which link of a chain of commits a free gate should test. Each link holds all those before it, so the last one is the
 * best bet. Once one has failed, it is the middle of the longest untested stretch in which the first bad one may lie.
 * While a link is in doubt, none is tested: a lucky pass would land the change that made the gate flaky.
 */
export function nextToTest(states: TestState[]): number | undefined {
  if (states.includes('in_doubt')) return undefined;
  const failed = states.indexOf('failed');
  if (failed === 0) return 0;
  if (failed === -1) return states.at(-1) === 'untested' ? states.length - 1 : undefined;
  let best: { start: number; length: number } | undefined;
  let length = 0;
  for (let index = states.lastIndexOf('passed', failed) + 1; index < failed; index++) {
    length = states[index] === 'untested' ? length + 1 : 0;
    if (length > (best?.length ?? 0)) best = { start: index + 1 - length, length };
  }
  return best && best.start + (best.length >> 1);
}
