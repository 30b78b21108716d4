import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { makeBacklog } from '../../src/tracker/backlog.ts';
import { toBead } from '../../src/tracker/record.ts';
import { type Bead, isFinished } from '../../src/tracker/tracker.ts';
import { beadLine } from '../support/project.ts';

const NOW = Date.UTC(2027, 0);
const SOON = '2027-01-01T03:00:00+02:00';

function backlogOf(records: object[]) {
  const beads = records.map((record) => toBead(JSON.parse(beadLine(record))) as Bead);
  return makeBacklog(new Map(beads.map((bead) => [bead.id, bead])));
}

function outcome(records: object[]) {
  const { ready, waiting } = backlogOf(records).readiness(NOW);
  return Object.fromEntries([
    ...ready.map(({ id }) => [id, 'ready']),
    ...waiting.map(({ id, reason }) => [id, reason]),
  ]);
}

test('each waiting bead says why', () => {
  expect(
    outcome([
      { id: 'a' },
      { id: 'b', needs: ['a', 'gone', 'done'] },
      { id: 'done', status: 'closed' },
      { id: 'epic', issue_type: 'epic', needs: ['a'] },
      { id: 'c', parent: 'epic' },
      { id: 'd', parent: 'c' },
      { id: 'e', status: 'in_progress', assignee: 'sam' },
      { id: 'f', status: 'blocked' },
      { id: 'g', defer_until: SOON },
      { id: 'h', status: 'review' },
      { id: 'i', is_template: true },
    ]),
  ).toEqual({
    a: 'ready',
    b: 'blocked by a',
    c: 'its ancestor epic is blocked by a',
    d: 'its ancestor epic is blocked by a',
    e: 'in progress (sam)',
    f: 'marked as blocked',
    g: 'deferred until 2027-01-01T01:00:00.000Z',
    h: 'status is review',
  });
});

test('beads in a cycle wait with that as their reason, and the rest go on', () => {
  expect(
    outcome([
      { id: 'a', needs: ['b'] },
      { id: 'b', needs: ['a'] },
      { id: 'c', needs: ['a'] },
      { id: 'd', parent: 'e' },
      { id: 'e', parent: 'd' },
      { id: 'f', parent: 'f' },
      { id: 'epic', issue_type: 'epic', needs: ['g'] },
      { id: 'g', parent: 'epic' },
      { id: 'free' },
    ]),
  ).toEqual({
    a: 'in a dependency cycle (a, b)',
    b: 'in a dependency cycle (a, b)',
    c: 'blocked by a',
    d: 'in a dependency cycle (d, e)',
    e: 'in a dependency cycle (d, e)',
    f: 'in a dependency cycle (f)',
    g: 'in a dependency cycle (epic, g)',
    free: 'ready',
  });
});

test('the answer is kept until a deferral ends', () => {
  const backlog = backlogOf([{ id: 'a', defer_until: SOON }]);
  const before = backlog.readiness(NOW);
  expect(before.changesAt).toBe(Date.parse(SOON));
  expect(backlog.readiness(NOW + 1)).toBe(before);
  expect(backlog.readiness(Date.parse(SOON)).ready).toHaveLength(1);
  expect(backlog.readiness(NOW).ready).toHaveLength(0);
});

test.each([
  ['chain', (n: number) => ({ needs: [`b${n + 1}`] }), 1],
  ['line of parents', (n: number) => ({ parent: `b${n + 1}` }), 50_000],
  ['ring', (n: number) => ({ needs: [`b${(n + 1) % 50_000}`] }), 0],
])('a %s of 50,000 beads does not overflow the stack', (_name, edges, ready) => {
  const records = Array.from({ length: 50_000 }, (_, n) => ({ id: `b${n}`, ...edges(n) }));
  expect(backlogOf(records).readiness(NOW).ready).toHaveLength(ready);
});

test('on random graphs it agrees with the rule, applied naively', async () => {
  const edge = fc.record({
    depends_on_id: fc.integer({ min: 0, max: 9 }).map(String),
    type: fc.constantFrom('blocks', 'parent-child', 'parent-child', 'related'),
  });
  const record = fc.record({
    status: fc.constantFrom('open', 'open', 'open', 'closed', 'deferred', 'in_progress'),
    dependencies: fc.array(edge, { maxLength: 2 }),
  });
  const property = fc.property(fc.array(record, { maxLength: 9 }), (records) => {
    const backlog = backlogOf(records.map((fields, n) => ({ id: String(n), ...fields })));
    const targets = (bead: Bead, type: string) =>
      bead.dependencies.flatMap((to) => (to.type === type ? (backlog.beads.get(to.id) ?? []) : []));
    const ancestors = (bead: Bead) => {
      const found = new Set(targets(bead, 'parent-child'));
      for (const ancestor of found) for (const next of targets(ancestor, 'parent-child')) found.add(next);
      return [...found];
    };
    const holds = (bead: Bead) =>
      ancestors(bead).includes(bead) ||
      (!isFinished(bead) && (bead.status === 'deferred' || !targets(bead, 'blocks').every(isFinished)));
    const all = [...backlog.beads.values()];
    const { ready, waiting } = backlog.readiness(NOW);
    expect(ready).toEqual(all.filter((bead) => bead.status === 'open' && ![bead, ...ancestors(bead)].some(holds)));
    expect(ready.length + waiting.length).toBe(all.filter((bead) => !isFinished(bead)).length);
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});
