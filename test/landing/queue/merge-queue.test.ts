import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { MergeQueue } from '../../../src/landing/queue/merge-queue.ts';

/** A repository whose commits are lists of changes. A tree fails if it holds both changes of a bad pair. */
function makeSite({ badPairs = [], conflicts = [], wait }) {
  const has = (commit, change) => commit.split(',').includes(String(change));
  const fails = (commit) => badPairs.some((pair) => pair.every((change) => has(commit, change)));
  const site = {
    head: 'base',
    passed: new Set(),
    tips: [],
    runs: 0,
    running: 0,
    mostRunning: 0,
    fails,
    clashes: (commit, change) =>
      conflicts.some(([a, b]) => (a === change && has(commit, b)) || (b === change && has(commit, a))),
    tip: async () => site.head,
    build: async ({ id: change }, onto) =>
      site.clashes(onto, change)
        ? { kind: 'conflict' }
        : { kind: 'stacked', commit: `${onto},${change}`, tree: '', changed: [] },
    test: async ({ commit }, signal) => {
      site.runs++;
      site.mostRunning = Math.max(site.mostRunning, ++site.running);
      await wait();
      site.running--;
      if (signal.aborted) return { kind: 'cancelled' };
      if (fails(commit)) return { kind: 'failed', stage: 'command', command: 'gate', output: commit };
      site.passed.add(commit);
      return { kind: 'passed' };
    },
    advance: async (from, to) => {
      await wait();
      if (from !== site.head) return { kind: 'moved' };
      site.tips.push((site.head = to));
      return { kind: 'done' };
    },
  };
  return site;
}

const isCurrent = async () => true;
const change = fc.integer({ min: 0, max: 9 });
const pairs = fc.array(fc.tuple(change, change), { maxLength: 3 });

test('under any timing, every tip has passed, nothing is lost, and only culprits are refused', async () => {
  const inputs = {
    scheduler: fc.scheduler(),
    badPairs: pairs,
    conflicts: pairs,
    concurrency: fc.integer({ min: 1, max: 4 }),
    userCommits: fc.nat(2),
    withdrawn: change,
  };
  const property = fc.asyncProperty(
    fc.record(inputs),
    async ({ scheduler, concurrency, userCommits, withdrawn, ...faults }) => {
      const wait = () => scheduler.schedule(Promise.resolve());
      const site = makeSite({ ...faults, wait });
      const queue = new MergeQueue(site, concurrency);
      const withdrawal = new AbortController();
      const submissions = Array.from({ length: 10 }, (_, id) =>
        wait().then(() =>
          queue.submit({ id, isCurrent }, (id === withdrawn ? withdrawal : new AbortController()).signal),
        ),
      );
      const user = Array.from({ length: userCommits }, (_, id) => wait().then(() => (site.head += `,user${id}`)));
      const all = Promise.all([Promise.all(submissions), wait().then(() => withdrawal.abort()), ...user]);
      const [results] = await scheduler.waitFor(all);

      const history = site.head.split(',');
      expect(site.tips.filter((tip) => !site.passed.has(tip))).toEqual([]);
      expect(history.filter((entry) => entry.startsWith('user'))).toHaveLength(userCommits);
      expect(site.mostRunning).toBeLessThanOrEqual(concurrency);
      results.forEach((result, id) => {
        expect(history.filter((entry) => entry === String(id))).toHaveLength(result.kind === 'landed' ? 1 : 0);
        if (result.kind === 'failed') expect(site.fails(`${site.head},${id}`)).toBe(true);
        else if (result.kind === 'conflict') expect(site.clashes(site.head, id)).toBe(true);
        else expect(result.kind === 'landed' || (result.kind === 'cancelled' && id === withdrawn)).toBe(true);
      });
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 300 });
});

test('a change that cannot be built gets an outage of its own, and the others land', async () => {
  const site = makeSite({ wait: () => new Promise(setImmediate) });
  const build = (change, onto) =>
    change.id === 1 ? Promise.reject(new Error('bad object')) : site.build(change, onto);
  const queue = new MergeQueue({ ...site, build }, 1);
  const results = await Promise.all(
    [0, 1, 2].map((id) => queue.submit({ id, isCurrent }, new AbortController().signal)),
  );
  expect(results.map(({ kind }) => kind)).toEqual(['landed', 'outage', 'landed']);
});

test.for([
  ['one gate run lands 32 changes that arrive together', [], 1],
  ['a culprit among 32 is found by halving', [[19, 19]], 8],
])('%s', async ([, badPairs, mostRuns]) => {
  const site = makeSite({ badPairs, wait: () => new Promise(setImmediate) });
  const queue = new MergeQueue(site, 1);
  const results = await Promise.all(
    Array.from({ length: 32 }, (_, id) => queue.submit({ id, isCurrent }, new AbortController().signal)),
  );
  expect(results.filter(({ kind }) => kind === 'landed')).toHaveLength(32 - badPairs.length);
  expect(site.runs).toBeLessThanOrEqual(mostRuns);
});
