import { once } from 'node:events';
import { appendFileSync, rmSync, symlinkSync, watch, writeFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { makeProject } from '../support/fixtures.ts';
import { type Project, until } from '../support/project.ts';
import { trackerOf, useBr } from '../support/trackers.ts';

const FILE = '.beads/issues.jsonl';

/** File events arrive in order, so those of earlier changes have been handled once that of a new change has. */
async function eventsDelivered({ home }: Project) {
  const witness = watch(home);
  writeFileSync(`${home}/marker`, '');
  await once(witness, 'change');
  witness.close();
  await setImmediate();
}

async function watching(project: Project, enabled = true) {
  const tracker = await trackerOf(project);
  const seen = { changes: 0, delays: [] as number[] };
  const watcher = tracker.watch({
    settings: { enabled, reconnect_delay: 10, max_reconnect_delay: 40 },
    onChange: () => seen.changes++,
    onError: (_message, delay) => seen.delays.push(delay),
  });
  onTestFinished(() => watcher.close());
  const expectChange = async (work: () => unknown) => {
    await eventsDelivered(project);
    const before = seen.changes;
    await work();
    await until(() => seen.changes > before);
  };
  return { tracker, watcher, seen, expectChange };
}

test('sees appends and one atomic rename after another, until it is closed', async () => {
  const project = makeProject({ git: false, files: { [FILE]: '' } });
  const { tracker, watcher, seen, expectChange } = await watching(project);
  const off = await watching(project, false);
  await expectChange(() => appendFileSync(project.path(FILE), '{"id":"a-1"}\n'));
  for (const title of ['A', 'B', 'C']) await expectChange(() => tracker.create({ title }));
  watcher.close();
  const { changes } = seen;
  await tracker.create({ title: 'Unseen' });
  await eventsDelivered(project);
  expect([seen.changes, off.seen.changes]).toEqual([changes, 0]);
});

test('reconnects with doubling delays after the folder is deleted, and starts them afresh', async () => {
  const project = makeProject({ git: false, files: { [FILE]: '' } });
  const { seen, expectChange } = await watching(project);
  for (let round = 0; round < 2; round++) {
    seen.delays.length = 0;
    rmSync(project.path('.beads'), { recursive: true });
    await until(() => seen.delays.length >= 4);
    expect(seen.delays.slice(0, 4)).toEqual([10, 20, 40, 40]);
    await expectChange(() => project.write({ [FILE]: '' }));
    await expectChange(() => appendFileSync(project.path(FILE), '\n'));
  }
});

test('follows a folder that is replaced at once', async () => {
  const project = makeProject({ git: false, files: { [FILE]: '' } });
  const { seen, expectChange } = await watching(project);
  await expectChange(() => [rmSync(project.path('.beads'), { recursive: true }), project.write({ [FILE]: '' })]);
  await expectChange(() => appendFileSync(project.path(FILE), '\n'));
  expect(seen.delays).toEqual([]);
});

test('watches the target of a link', async () => {
  const project = makeProject({ git: false, files: { 'data/b.jsonl': '', '.beads/README': '' } });
  symlinkSync('../data/b.jsonl', project.path(FILE));
  const { tracker, seen, expectChange } = await watching(project);
  await expectChange(() => tracker.create({ title: 'Linked' }));
  expect(seen.delays).toEqual([]);
});

test('a br that exports on every call does not set it off by a read', async () => {
  const project = makeProject();
  const br = useBr(project, [{ id: 'br-1' }], { later: true });
  const { tracker, seen, expectChange } = await watching(project);
  await tracker.read();
  await eventsDelivered(project);
  expect(seen.changes).toBe(0);
  await expectChange(() => br.run('create', '--title=New'));
});
