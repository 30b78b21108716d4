import { setImmediate as settle } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { LaunchLimiter } from '../../src/jobs/launch-limiter.ts';

const never = () => new Promise(() => {});

test('the next agent starts when one is up, though its session goes on', async () => {
  const line = new LaunchLimiter(2);
  const started = [];
  for (let n = 0; n < 4; n++) void line.run((isUp) => (started.push(isUp), never()));
  await settle();
  expect([started.length, line.idle]).toEqual([2, false]);
  for (const count of [3, 4, 4, 4]) {
    started[started.findIndex(Boolean)]();
    started[started.findIndex(Boolean)] = undefined;
    await settle();
    expect(started).toHaveLength(count);
  }
  expect(line.idle).toBe(true);
});

test('a start that fails or hangs does not hold up the others', async () => {
  const line = new LaunchLimiter(1);
  const failed = line.run(() => Promise.reject(new Error('No disk')));
  void line.run(never);
  const last = line.run(async () => 'done');
  await expect(failed).rejects.toThrow('No disk');
  expect(await last).toBe('done');
});
