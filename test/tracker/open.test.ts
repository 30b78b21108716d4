import { expect, test } from 'vitest';
import { UsageError } from '../../src/support/errors.ts';
import { findBeadsFolder } from '../../src/tracker/locate.ts';
import { makeProject } from '../support/fixtures.ts';
import { trackerOf } from '../support/trackers.ts';

const LINE = '{"id":"a-1","title":"One"}\n';
const projectWith = (files: Record<string, string>) => makeProject({ git: false, files });

test('no tracker says how to start one, and `create` does', async () => {
  const project = projectWith({});
  await expect(trackerOf(project)).rejects.toThrow(/No tracker: .*`atari init`, or `atari bead add/);
  expect(project.has('.beads')).toBe(false);
  expect((await (await trackerOf(project, { create: true })).read()).beads.size).toBe(0);
});

test('BEADS_DIR and a redirect lead to the folder', async () => {
  const project = projectWith({
    '.beads/redirect': '\ufeff# shared\r\n../main/.beads\r\n',
    '../main/.beads/issues.jsonl': LINE,
    'other/issues.jsonl': '',
  });
  expect((await trackerOf(project)).folder).toBe(`${project.top}/main/.beads`);
  expect((await trackerOf(project, { env: { BEADS_DIR: 'other' } })).folder).toBe(project.path('other'));
});

test.each([
  [{ '.beads/redirect': 'nowhere' }, 'auto', /redirect points to .*nowhere, which is not a folder/],
  [{ '.beads/redirect': '.beads' }, 'auto', /leads round in a circle/],
  [{ '.beads': 'a file' }, 'auto', /must be a folder/],
  [{ '.beads/beads.db': '' }, 'auto', /beads.db shows that br owns this tracker, but br is not on PATH/],
  [{ '.beads/metadata.json': '{"backend": "dolt"}' }, 'auto', /bd owns this tracker, but bd is not on PATH/],
  [{ '.beads/embeddeddolt/x': '' }, 'br', /tracker.backend is br, but .* belongs to bd/],
  [{ '.beads/beads.db': '', '.beads/issues.jsonl': LINE }, 'builtin', /leaves issues.jsonl alone/],
  [{ '.beads/issues.jsonl': LINE }, 'bd', /tracker.backend is bd, which is not on PATH/],
] as const)('%j with the backend %s is refused', async (files, backend, message) => {
  const project = projectWith(files);
  const opening = trackerOf(project, { backend, env: { PATH: project.home }, create: true });
  await expect(opening).rejects.toThrow(UsageError);
  await expect(opening).rejects.toThrow(message);
  expect(project.has('.beads/issues.jsonl')).toBe('.beads/issues.jsonl' in files);
});

test("a linked worktree shares the main checkout's bd database, and no other tracker", async () => {
  const project = makeProject({ files: { '.beads/issues.jsonl': LINE } });
  const linked = `${project.top}/linked`;
  project.git('worktree', 'add', '-q', linked);
  expect(findBeadsFolder(linked, {})).toBe(`${linked}/.beads`);
  project.write({ '.beads/embeddeddolt/data': '' });
  expect(findBeadsFolder(linked, {})).toBe(project.path('.beads'));
});
