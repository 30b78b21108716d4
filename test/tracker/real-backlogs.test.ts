import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openTracker } from '../../src/tracker/open.ts';
import { makeProject } from '../support/fixtures.ts';
import { hasShared, SHARED } from '../support/needs.ts';

const NAMES = ['beads-2025-10', 'edge-cases', 'gastown-2025-12', 'ralph-tui-2026-01'];

describe.skipIf(!hasShared).each(NAMES)('%s (needs ../shared)', (name) => {
  const data = (suffix: string) => readFileSync(join(SHARED, 'data/beads', name + suffix), 'utf8');
  const open = async () => {
    const project = makeProject({ git: false, files: { '.beads/issues.jsonl': data('.jsonl') } });
    return { project, tracker: await openTracker({ root: project.root, backend: 'auto', env: {} }) };
  };

  test('exactly the listed beads are ready', async () => {
    const { tracker } = await open();
    const { ready } = (await tracker.read()).readiness(Date.UTC(2027, 0));
    expect(ready.map(({ id }) => id).sort()).toEqual(data('.ready.txt').trim().split('\n').sort());
  });

  test('closing the ready beads changes only their lines', async () => {
    const { project, tracker } = await open();
    const ids = data('.ready.txt').trim().split('\n');
    for (const id of ids.slice(0, 3)) await tracker.update(id, { status: 'in_progress', comment: 'Started' });
    await Promise.all(ids.map((id) => tracker.update(id, { status: 'closed', closeReason: 'Done' })));
    const before = data('.jsonl').split('\n');
    const after = project.read('.beads/issues.jsonl').split('\n');
    const changed = after.filter((line, index) => line !== before[index]).map((line) => JSON.parse(line));
    expect(after).toHaveLength(before.length);
    expect(changed.map(({ id, status }) => `${id} ${status}`).sort()).toEqual(ids.map((id) => `${id} closed`).sort());
  });
});
