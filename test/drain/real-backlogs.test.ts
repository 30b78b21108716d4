import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { landed, makeDrain } from '../support/drain.ts';
import { makeProject } from '../support/fixtures.ts';
import { hasSandbox, hasShared, SHARED } from '../support/needs.ts';

const data = (name) => readFileSync(`${SHARED}/data/beads/${name}`, 'utf8');
const readyIds = (name) => data(`${name}.ready.txt`).split('\n').filter(Boolean).sort();
const queue = async (project, ...args) => JSON.parse((await project.run(['queue', '--json', ...args])).stdout);

describe.skipIf(!hasShared)('real backlogs (needs ../shared)', () => {
  test.for(['beads-2025-10', 'gastown-2025-12', 'ralph-tui-2026-01', 'edge-cases'])(
    'queue gives exactly the ready beads of %s',
    async (name) => {
      const project = makeProject();
      project.write({ '.beads/issues.jsonl': data(`${name}.jsonl`) });
      expect((await queue(project)).ready.map(({ id }) => id).sort()).toEqual(readyIds(name));
    },
  );

  test.skipIf(!hasSandbox)(
    'start lands all that is or becomes ready, and leaves other lines alone (needs bubblewrap)',
    { timeout: 600_000 },
    async () => {
      const { project, drain, events } = await makeDrain({
        files: {
          'package.json': '{ "scripts": { "test": "node check.cjs" } }',
          'check.cjs':
            "const fs = require('fs'); for (const name of fs.readdirSync('.')) if (name.endsWith('.txt')) require('assert').equal(fs.readFileSync(name, 'utf8'), 'done\\n');",
        },
      });
      const before = data('ralph-tui-2026-01.jsonl');
      project.write({ '.beads/issues.jsonl': before });
      project.configure({});
      expect((await drain()).code).toBe(0);

      const ids = landed(project);
      expect(ids).toEqual(expect.arrayContaining(readyIds('ralph-tui-2026-01')));
      expect(events('gate.end').map(({ bead_id }) => bead_id)).toEqual([undefined, ...ids]);
      expect((await queue(project)).ready).toEqual([]);
      const [old, now] = [before.split('\n'), project.read('.beads/issues.jsonl').split('\n')];
      const changed = now.filter((line, index) => line !== old[index]).map((line) => JSON.parse(line));
      const epics = events('epic.closed').map(({ bead_id }) => bead_id);
      expect(now).toHaveLength(old.length);
      expect(changed.map(({ id }) => id).sort()).toEqual([...ids, ...epics].sort());
      expect(changed.filter(({ status }) => status !== 'closed')).toEqual([]);
    },
  );
});

test('queue applies the filters and both selection modes, and names cycles', async () => {
  const project = makeProject();
  project.setBeads([
    { id: 'late', issue_type: 'epic', priority: 2 },
    { id: 'early', issue_type: 'epic', priority: 1 },
    { id: 'l-1', parent: 'late', priority: 0, labels: ['Auto'] },
    { id: 'e-1', parent: 'early', priority: 3, labels: ['auto', 'human'] },
    { id: 'e-2', parent: 'e-1', priority: 2, assignee: 'sam' },
    { id: 'solo', priority: 1 },
    { id: 'c-1', needs: ['c-2'] },
    { id: 'c-2', needs: ['c-1'] },
  ]);
  const ready = async (...args) => (await queue(project, ...args)).ready.map(({ id }) => id).join(' ');
  expect(await ready()).toBe('e-2 e-1 solo l-1');
  expect(await ready('--selection-mode', 'global')).toBe('l-1 solo e-2 e-1');
  expect(await ready('--label', 'auto')).toBe('e-1 l-1');
  expect(await ready('--epic', 'early')).toBe('e-2 e-1');
  expect(await ready('--unassigned-only', '--exclude-labels', 'human,manual')).toBe('solo l-1');
  expect((await queue(project)).waiting).toEqual(
    ['c-1', 'c-2'].map((id) => ({ id, reason: expect.stringContaining('cycle') })),
  );
});
