// The judge and the queue together, on a simulated repository whose commits are lists of beads.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { GateJudge } from '../../../src/landing/gates/gate-judge.ts';
import { MergeQueue } from '../../../src/landing/queue/merge-queue.ts';

const { signal } = new AbortController();
const TWELVE = Array.from({ length: 12 }, (_, index) => `b${index}`);

/** `fails(beads, run)` gives what a failing run prints. */
function simulate(fails, concurrency = 4) {
  const world = { head: 'base', runs: 0, flakes: 0 };
  const suspects = new Set();
  const judge = new GateJudge({
    branch: 'main',
    memory: { has: (_, id) => suspects.has(id), set: (_, id, present) => suspects[present ? 'add' : 'delete'](id) },
    tipAt: async (commit) => ({ commit, tree: commit, ids: [] }),
    onFlake: () => world.flakes++,
    run: async ({ commit }, stop) => {
      const output = fails(commit.split(','), world.runs++);
      await new Promise(setImmediate);
      if (stop.aborted) return { kind: 'cancelled' };
      if (output === 'outage') return { kind: 'outage', outage: { cause: 'machine', message: 'cannot check out' } };
      return output ? { kind: 'failed', stage: 'command', command: 'test', output } : { kind: 'passed' };
    },
  });
  const site = {
    tip: async () => world.head,
    build: async ({ id }, onto) => ({ kind: 'stacked', commit: `${onto},${id}`, tree: `${onto},${id}`, changed: [id] }),
    test: (trial, stop) => judge.judge(trial, stop),
    advance: async (_, to) => ((world.head = to), { kind: 'done' }),
  };
  const queue = new MergeQueue(site, concurrency);
  const submit = (id) => queue.submit({ id, isCurrent: async () => true }, signal);
  /** Each worker submits its next bead once its last has an outcome. */
  const drain = async (ids, workers) => {
    const left = [...ids];
    const kinds = {};
    const work = async (_, index) => {
      for (let turn = 0; turn < index; turn++) await new Promise(setImmediate);
      for (let id = left.shift(); id; id = left.shift()) kinds[id] = (await submit(id)).kind;
    };
    await Promise.all(Array.from({ length: workers }, work));
    return ids.filter((id) => kinds[id] !== 'landed').map((id) => `${id} ${kinds[id]}`);
  };
  return { world, submit, drain };
}

test('behind a gate that fails every third run, all land with any number of workers, and it is reported', async () => {
  for (const workers of [1, 2, 3, 4, 12])
    for (const concurrency of [1, 3, 4])
      for (const phase of [0, 1, 2]) {
        const { world, drain } = simulate((_, run) => run % 3 === phase && 'Error: timeout', concurrency);
        expect(await drain(TWELVE, workers)).toEqual([]);
        if (workers === 1) expect(world.flakes).toBeGreaterThan(0);
      }
});

test.for([1, 4])(
  'behind a gate that fails one run in three at random, %i workers seldom see any bead blamed',
  async (workers) => {
    const nights = 300;
    const draws = await fc.sample(fc.noBias(fc.nat(2)), { seed: 1, numRuns: 100 * nights });
    let troubled = 0;
    for (let night = 0; night < nights; night++) {
      const { drain } = simulate(() => draws.pop() === 0 && 'Error: timeout');
      if ((await drain(TWELVE, workers)).length > 0) troubled++;
    }
    expect(troubled / nights).toBeLessThan(0.04);
  },
);

test('work that makes a gate flaky is sent back, also when it comes again and passes at first', async () => {
  let own = 0;
  const { submit } = simulate((beads) => beads.includes('bad') && own++ % 3 === 0 && 'Error: race');
  expect(await submit('bad')).toMatchObject({ kind: 'failed', flaky: true });
  expect(own % 3).toBe(1);
  expect(await submit('bad')).toMatchObject({ kind: 'failed', flaky: true });
  expect(await submit('good')).toMatchObject({ kind: 'landed' });
});

test.for([1, 4])('with %i workers, such work does not ride on the luck of the beads around it', async (workers) => {
  for (const bad of TWELVE) {
    let own = 0;
    const { drain } = simulate((beads) => beads.includes(bad) && own++ % 2 === 0 && 'Error: race', 1);
    expect(await drain(TWELVE, workers)).toEqual([`${bad} failed`]);
  }
});

test('one flaky test does not excuse another that a bead adds', async () => {
  let own = 0;
  const { drain } = simulate((beads, run) =>
    beads.includes('b9') ? own++ % 2 === 0 && 'Error: race' : run % 3 === 0 && `Error: timeout after ${run} ms`,
  );
  expect(await drain(TWELVE, 1)).toEqual(['b9 failed']);
});

test('work that really fails costs five runs the first time, and three after that', async () => {
  const { world, submit } = simulate((beads) => beads.length > 1 && 'Error: wrong');
  expect(await submit('a')).toEqual({ kind: 'failed', stage: 'command', command: 'test', output: 'Error: wrong' });
  expect(world.runs).toBe(5);
  await submit('b');
  expect(world.runs).toBe(8);
});

test('a tree that cannot be checked out holds up no other, but a broken machine is an outage for all', async () => {
  expect(await simulate((beads) => beads.includes('b1') && 'outage').drain(TWELVE, 4)).toEqual(['b1 failed']);
  expect(await simulate(() => 'outage').drain(['a', 'b'], 2)).toEqual(['a outage', 'b outage']);
});
