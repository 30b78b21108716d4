import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { BeadTree, VIEWS } from '../../../src/tui/panes/bead-tree.ts';
import { node } from '../../control/fake-drain.ts';

const all = { view: 'active', search: '', collapsed: new Set<string>() } as const;

it('draws children under their parents, most urgent first', () => {
  const tree = new BeadTree([
    node('late', { priority: 3 }),
    node('epic'),
    node('b', { parent: 'epic' }),
    node('a', { parent: 'epic', priority: 0 }),
    node('a.1', { parent: 'a' }),
  ]);
  const lines = (filter: object) => tree.rows({ ...all, ...filter }).map((row) => row.guide + row.branch.bead.id);
  expect(lines({})).toEqual(['epic', '├ a', '│ └ a.1', '└ b', 'late']);
  expect(lines({ collapsed: new Set(['a']) })).toEqual(['epic', '├ a', '└ b', 'late']);
  expect(lines({ collapsed: new Set(['a']), search: 'A.1' })).toEqual(['epic', '└ a', '  └ a.1']);
});

it('shows every bead in exactly one view, whatever its parents are', async () => {
  const bead = fc.record({
    parent: fc.option(fc.nat(25).map(String), { nil: undefined }),
    status: fc.constantFrom('open', 'closed', 'deferred', 'blocked', 'custom'),
  });
  await fc.assert(
    fc.property(fc.array(bead, { maxLength: 20, size: 'max' }), (fields) => {
      const beads = fields.map((each, index) => node(String(index), each));
      const tree = new BeadTree(beads);
      const shown = VIEWS.flatMap((view) => tree.rows({ ...all, view }).filter((row) => row.matches));
      expect(shown.map((row) => row.branch.bead.id).sort()).toEqual(beads.map(({ id }) => id).sort());
    }),
    { seed: 6, numRuns: 300 },
  );
});

it('takes a chain of 50,000 parents', () => {
  const chain = Array.from({ length: 50_000 }, (_, index) => node(String(index), { parent: String(index - 1) }));
  const rows = new BeadTree(chain).rows(all);
  expect(rows).toHaveLength(50_000);
  expect(rows.at(-1)?.guide.length).toBeLessThan(20);
});
