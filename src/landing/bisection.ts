export type TestState = 'untested' | 'running' | 'passed' | 'failed';

/**
 * Which link of a chain of commits a free gate should test. Each link holds all those before it, so the last one is the
 * best bet. Once one has failed, it is the middle of the longest untested stretch in which the first bad one may lie.
 */
export function nextToTest(states: TestState[]): number | undefined {
  const failed = states.indexOf('failed');
  if (failed === -1) return states.at(-1) === 'untested' ? states.length - 1 : undefined;
  let best: { start: number; length: number } | undefined;
  let length = 0;
  for (let index = states.lastIndexOf('passed', failed) + 1; index < failed; index++) {
    length = states[index] === 'untested' ? length + 1 : 0;
    if (length > (best?.length ?? 0)) best = { start: index + 1 - length, length };
  }
  return best && best.start + (best.length >> 1);
}
