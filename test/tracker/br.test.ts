import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { UsageError } from '../../src/support/errors.ts';
import { makeProject } from '../support/fixtures.ts';
import { hasShared, SHARED } from '../support/needs.ts';
import { isAlive } from '../support/processes.ts';
import { until } from '../support/project.ts';
import { type BrSwitches, trackerOf, useBr } from '../support/trackers.ts';

async function open(beads: object[], switches?: BrSwitches, timeoutMs?: number) {
  const project = makeProject();
  const br = useBr(project, beads, switches);
  return { project, br, tracker: await trackerOf(project, { timeoutMs }) };
}

const many = (count: number, fields = {}) => Array.from({ length: count }, (_, n) => ({ id: `br-${n}`, ...fields }));

test.each([3, 900])('a pick among %i beads takes three calls, and has labels and parents', async (count) => {
  const { br, tracker } = await open([
    { id: 'br-e', issue_type: 'epic' },
    ...many(count, { parent: 'br-e', labels: ['x'] }),
  ]);
  const { ready } = (await tracker.read()).readiness(Date.now());
  expect(ready.filter(({ labels, parent }) => labels[0] === 'x' && parent === 'br-e')).toHaveLength(count);
  expect(br.calls()).toEqual(['ready', 'list', 'show']);
});

test('reads that wait together share their calls, but never across a write', async () => {
  const { br, tracker } = await open(many(1));
  const [first, second, , third] = await Promise.all([
    tracker.read(),
    tracker.read(),
    tracker.update('br-0', { priority: 0 }),
    tracker.read(),
  ]);
  expect([first, second, third].map(({ beads }) => beads.get('br-0')?.priority)).toEqual([2, 2, 0]);
  expect(br.calls().filter((call) => call === 'ready')).toHaveLength(2);
});

test('where the list has labels, an unchanged tracker takes two calls', async () => {
  const { br, tracker } = await open(many(3, { labels: ['x'] }), { later: true });
  await tracker.read();
  br.forgetCalls();
  await tracker.read();
  expect(br.calls()).toEqual(['ready', 'list']);
});

test.each([false, true])('a new label is seen though the export is stale (later: %s)', async (later) => {
  const { br, tracker } = await open(many(2), { flush: false, later });
  await tracker.read();
  br.run('label', 'add', 'br-1', 'human');
  expect((await tracker.read()).beads.get('br-1')?.labels).toEqual(['human']);
});

test("br's own ready list decides, less what is in progress", async () => {
  const beads = [
    { id: 'br-1', needs: ['br-gone'] },
    { id: 'br-2', status: 'in_progress' },
    { id: 'br-3', issue_type: 'gate' },
  ];
  const { ready, waiting } = (await (await open(beads)).tracker.read()).readiness(Date.now());
  expect(ready.map(({ id }) => id)).toEqual(['br-3']);
  expect(waiting).toContainEqual({ id: 'br-1', reason: "not in the tracker's ready list" });
});

test('every page is read, and a broken export does no harm', async () => {
  const { project, tracker } = await open(many(127, { status: 'closed', parent: 'br-e' }), {
    later: true,
    pageSize: 50,
    flush: false,
  });
  project.write({ '.beads/issues.jsonl': '<<<<<<< HEAD\n' });
  expect((await tracker.read()).children('br-e')).toHaveLength(127);
});

describe.each(['drop', 'fail', 'hang', 'hang-after-write'] as const)('a call that meets the fault "%s"', (effect) => {
  test('still gives one close, one comment and one new bead', async () => {
    const faults = ['close', 'comments add', 'create'].map((on) => ({ on, effect }));
    const { br, tracker } = await open(many(1), { faults }, effect.startsWith('hang') ? 3000 : undefined);
    expect(await tracker.update('br-0', { status: 'closed', comment: 'Once' }, { status: 'open' })).toBe(true);
    const id = await tracker.create({ title: 'New' });
    expect(br.issues()).toMatchObject([
      { status: 'closed', comments: [{ text: 'Once' }] },
      { id, title: 'New' },
    ]);
    expect(br.hung()).toHaveLength(effect.startsWith('hang') ? 6 : 0);
    await until(() => !br.hung().some(isAlive));
  });
});

test('a write that is always dropped fails after three tries', async () => {
  const { br, tracker } = await open(many(1, { assignee: 'atari' }), {
    faults: [{ on: 'close', effect: 'drop', always: true }],
  });
  await expect(tracker.update('br-0', { status: 'closed', assignee: '' })).rejects.toThrow(
    'the change is not in the tracker',
  );
  expect(br.issue('br-0').assignee).toBe('atari');
  expect(br.calls().filter((call) => call === 'close')).toHaveLength(3);
});

test('a tracker that always hangs is an error that names the setting', async () => {
  const { tracker } = await open(many(1), { faults: [{ on: 'ready', effect: 'hang', always: true }] }, 300);
  await expect(tracker.read()).rejects.toThrow('`br ready` gave no answer in 0.3s (tracker.timeout).');
});

test('output that is not understood is an error, never an empty backlog', async () => {
  const { tracker } = await open(many(1), { faults: [{ on: 'list', effect: 'garbage' }] });
  await expect(tracker.read()).rejects.toThrow(/`br list` printed something unexpected.*Synced 3 issues/);
});

test("a refusal is passed on in br's words", async () => {
  const { tracker } = await open(many(1), { later: true });
  const refusal = tracker.update('br-0', { addLabels: ['two words'] });
  await expect(refusal).rejects.toThrow(UsageError);
  await expect(refusal).rejects.toThrow('`br label add` failed: Invalid label: two words');
});

test('a new bead is not ready before it is complete', async () => {
  const { tracker } = await open(many(1), { faults: [{ on: 'dep add', effect: 'drop', always: true }] });
  const created = tracker.create({ title: 'Later', dependencies: [{ id: 'br-0', type: 'blocks' }] });
  await expect(created).rejects.toThrow('br-n1 was created, but not completed. It stays deferred');
  expect((await tracker.read()).readiness(Date.now()).ready.map(({ id }) => id)).toEqual(['br-0']);
});

test('a bead that gained a blocker since the pick is not claimed', async () => {
  const { tracker } = await open([{ id: 'br-1' }, { id: 'br-2', needs: ['br-1'] }], { later: true });
  expect(await tracker.update('br-2', { status: 'in_progress', assignee: 'atari' }, { status: 'open' })).toBe(false);
});

test('calls from several processes do not overlap', async () => {
  const { project, br } = await open([]);
  await Promise.all(['A', 'B', 'C'].map((title) => project.run(['bead', 'add', title])));
  expect(br.issues()).toHaveLength(3);
  expect(br.overlapped()).toBe(false);
});

test.skipIf(!hasShared)("the stand-in prints br's own fields (needs ../shared)", async () => {
  const { br } = await open([]);
  const printed = {
    create: br.run('create', '--title=T', '--json'),
    ready: br.run('ready', '--json'),
    list: br.run('list', '--json'),
    show: br.run('show', 'br-n1', '--json'),
    update: br.run('update', 'br-n1', '--status=in_progress', '--json'),
    comments_add: br.run('comments', 'add', 'br-n1', 'Text', '--json'),
    close: br.run('close', 'br-n1', '--json'),
  };
  const shape = (json: string) => [json[0], ...Object.keys([JSON.parse(json)].flat()[0]).sort()];
  for (const [name, json] of Object.entries(printed)) {
    expect(shape(json), name).toEqual(shape(readFileSync(join(SHARED, `data/br-output/${name}.json`), 'utf8')));
  }
});
