import { describe, expect, test } from 'vitest';
import { configSchema } from '../../src/config/schema.ts';
import { UsageError } from '../../src/support/errors.ts';
import { openProjectTracker } from '../../src/tracker/open.ts';
import type { Tracker } from '../../src/tracker/tracker.ts';
import { useForges } from '../forge/forges.ts';
import { makeProject } from '../support/fixtures.ts';
import type { Project } from '../support/project.ts';
import { hasBd, trackerOf, useBd, useBr } from '../support/trackers.ts';

const BACKENDS: { name: string; backend: string; setUp: (project: Project) => any; skip?: boolean }[] = [
  { name: 'built-in', backend: 'builtin', setUp: (project) => project.setBeads([]) },
  { name: 'br 0.1.12 (stand-in)', backend: 'br', setUp: (project) => useBr(project) },
  { name: 'later br (stand-in)', backend: 'br', setUp: (project) => useBr(project, [], { later: true }) },
  { name: 'bd (needs bd and its server)', backend: 'bd', setUp: useBd, skip: !hasBd },
  ...useForges().map(({ name, skip, host }) => ({ name, backend: 'forge', setUp: host, skip })),
];

const readyIds = async (tracker: Tracker) =>
  (await tracker.read())
    .readiness(Date.now())
    .ready.map(({ id }) => id)
    .sort();

for (const { name, backend, setUp, skip } of BACKENDS) {
  describe.skipIf(skip)(name, () => {
    const open = async () => {
      const project = makeProject();
      const hosted = await setUp(project);
      if (backend !== 'forge') return trackerOf(project, { actor: 'tester' });
      const config = configSchema.parse({ tracker: { backend }, forge: hosted.settings });
      return openProjectTracker({ root: project.root, config }, { actor: 'tester', env: project.env });
    };

    test('is the one that the project has, and keeps every field of a new bead', async () => {
      const tracker = await open();
      expect(tracker.backend).toBe(backend);
      const parent = await tracker.create({ title: 'Epic', type: 'epic' });
      const source = await tracker.create({ title: 'Source' });
      const texts = { description: 'Two\n\nparagraphs', design: 'How', acceptanceCriteria: 'When', notes: 'Also' };
      const fields = { title: 'Ünïcode 🐛', type: 'bug', priority: 0, assignee: 'sam', externalRef: 'gh-9', parent };
      const dependencies = [{ id: source, type: 'discovered-from' }];
      const id = await tracker.create({ ...fields, ...texts, labels: ['a', 'b'], status: 'deferred', dependencies });
      const selection = { ...fields, status: 'deferred', labels: ['a', 'b'] };
      expect(await tracker.show(id)).toMatchObject({ ...selection, ...texts, comments: [], closeReason: '' });
      const backlog = await tracker.read();
      expect(backlog.beads.get(id)).toMatchObject({ ...selection, dependencies: expect.arrayContaining(dependencies) });
      expect(backlog.beads.get(id)?.deferUntil).toBeUndefined();
      expect(Math.abs(Date.now() - (backlog.beads.get(id)?.createdAt ?? 0))).toBeLessThan(120_000);
      expect(backlog.children(parent).map((child) => child.id)).toEqual([id]);
    });

    test('a bead is ready once its blocker closes; epics and claimed beads never are', async () => {
      const tracker = await open();
      const parent = await tracker.create({ title: 'Epic', type: 'epic' });
      const first = await tracker.create({ title: 'First', parent });
      const second = await tracker.create({ title: 'Second', parent, dependencies: [{ id: first, type: 'blocks' }] });
      expect(await readyIds(tracker)).toEqual([first]);
      expect((await tracker.read()).readiness(0).waiting).toEqual([{ id: second, reason: `blocked by ${first}` }]);
      await tracker.update(first, { status: 'in_progress', assignee: 'atari' }, { status: 'open' });
      expect(await readyIds(tracker)).toEqual([]);
      await tracker.update(first, { status: 'closed', closeReason: 'Landed' }, { status: 'in_progress' });
      expect(await readyIds(tracker)).toEqual([second]);
      expect(await tracker.show(first)).toMatchObject({ closeReason: 'Landed', closedAt: expect.any(Number) });
      expect((await tracker.read()).children(parent)).toHaveLength(2);
    });

    test('one of several claims wins, and a release lets the next one win', async () => {
      const tracker = await open();
      const id = await tracker.create({ title: 'Wanted' });
      const claim = (assignee: string) => tracker.update(id, { status: 'in_progress', assignee }, { status: 'open' });
      expect(await Promise.all(['sam', 'bot', 'c'].map(claim))).toEqual([true, false, false]);
      const release = { status: 'open', assignee: '', comment: 'Gave up' };
      expect(await tracker.update(id, release, { status: 'in_progress', assignee: 'bot' })).toBe(false);
      expect(await tracker.update(id, release, { status: 'in_progress', assignee: 'sam' })).toBe(true);
      const comments = [{ author: 'tester', text: 'Gave up' }];
      expect(await tracker.show(id)).toMatchObject({ status: 'open', assignee: '', comments });
      expect(await claim('bot')).toBe(true);
    });

    test('a reopened bead loses its closing, and a repeated comment is kept', async () => {
      const tracker = await open();
      const id = await tracker.create({ title: 'Twice' });
      await tracker.update(id, { status: 'closed', closeReason: 'Done', comment: 'Same' });
      await tracker.update(id, { status: 'blocked', comment: 'Same' });
      const comments = [{ text: 'Same' }, { text: 'Same' }];
      expect(await tracker.show(id)).toMatchObject({
        status: 'blocked',
        closeReason: '',
        closedAt: undefined,
        comments,
      });
    });

    test('labels, parent, edges and deferral can be changed and removed', async () => {
      const tracker = await open();
      const one = await tracker.create({ title: 'One', type: 'epic' });
      const two = await tracker.create({ title: 'Two', type: 'epic' });
      const blocker = await tracker.create({ title: 'Blocker' });
      const id = await tracker.create({ title: 'Moved', parent: one, labels: ['old', 'kept'], notes: 'Gone soon' });
      const deferUntil = Date.UTC(2090, 0);
      const addDependencies = [{ id: blocker, type: 'blocks' }];
      await tracker.read();
      await tracker.update(id, { parent: two, addLabels: ['new'], removeLabels: ['old'], addDependencies, deferUntil });
      const moved = (await tracker.read()).beads.get(id);
      expect(moved).toMatchObject({ parent: two, labels: ['kept', 'new'], deferUntil });
      expect(moved?.dependencies).toHaveLength(2);
      await tracker.update(id, { parent: '', removeDependencies: [blocker], deferUntil: null, notes: '', priority: 4 });
      expect(await tracker.show(id)).toMatchObject({ parent: undefined, dependencies: [], notes: '', priority: 4 });
      expect(await readyIds(tracker)).toEqual([blocker, id].sort());
    });

    test('refuses cycles and unknown ids, and takes no part of an id for the whole', async () => {
      const tracker = await open();
      const first = await tracker.create({ title: 'First' });
      const second = await tracker.create({ title: 'Second', dependencies: [{ id: first, type: 'blocks' }] });
      const cycle = tracker.update(first, { addDependencies: [{ id: second, type: 'blocks' }] });
      await expect(cycle).rejects.toThrow(`cycle: ${first} → ${second} → ${first}`);
      await expect(tracker.create({ title: 'Orphan', parent: 'no-1' })).rejects.toThrow(UsageError);
      for (const id of ['no-1', '--all', first.slice(first.lastIndexOf('-') + 1)]) {
        expect(await tracker.show(id)).toBeUndefined();
        expect(await tracker.update(id, { status: 'closed' })).toBe(false);
      }
      expect([...(await tracker.read()).beads.values()].map(({ status }) => status)).toEqual(['open', 'open']);
    });

    test('texts that look like flags or shell stay text', async () => {
      const tracker = await open();
      const texts = { title: '--help $(touch x) "q"', description: '-', notes: '- a\n- b \u001b[31m' };
      const id = await tracker.create(texts);
      await tracker.update(id, { status: 'closed', closeReason: '--force', comment: '--file=notes.md' });
      const comments = [{ text: '--file=notes.md' }];
      expect(await tracker.show(id)).toMatchObject({ ...texts, closeReason: '--force', comments });
    });

    test('texts that no argument could hold are kept whole, up to a limit', async () => {
      const tracker = await open();
      const [size, limit] = backend === 'forge' ? [60_000, 'limit of 65536'] : [70_000, 'limit of 5 MB'];
      const id = await tracker.create({ title: 'Long', description: 'é'.repeat(size) });
      await tracker.update(id, {
        status: 'closed',
        closeReason: 'ü'.repeat(30_000),
        comment: `a\0${'€'.repeat(50_000)}`,
      });
      const stored = JSON.stringify(await tracker.show(id));
      expect(['é', 'ü', '€'].map((char) => stored.split(char).length - 1)).toEqual([size, 30_000, 50_000]);
      await expect(tracker.update(id, { comment: 'x'.repeat(5.5e6) })).rejects.toThrow(limit);
    });

    test('what has not changed stays the same object', async () => {
      const tracker = await open();
      const [still, moved] = await Promise.all([
        tracker.create({ title: 'Still' }),
        tracker.create({ title: 'Moved' }),
      ]);
      const before = await tracker.read();
      expect(await tracker.read()).toBe(before);
      await tracker.update(moved, { priority: 1 });
      const after = await tracker.read();
      expect(after.beads.get(still)).toBe(before.beads.get(still));
      expect([before, after].map(({ beads }) => beads.get(moved)?.priority)).toEqual([2, 1]);
    });
  });
}
