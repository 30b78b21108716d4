import { expect, test } from 'vitest';
import { fastForward } from '../../src/git/fast-forward.ts';
import { makeProject } from '../support/fixtures.ts';

test('a merge that breaks off leaves the checkout as it was', async () => {
  const project = makeProject({ files: { 'a.txt': 'old\n', 'gone.txt': 'old\n', 'mine.txt': 'old\n' } });
  const from = project.git('rev-parse', 'HEAD');
  project.git('rm', 'gone.txt');
  project.commit('Work', { 'a.txt': 'new\n', 'b.txt': 'new\n', 'z.big': 'new\n' });
  const to = project.git('rev-parse', 'HEAD');
  project.git('reset', '--hard', from);
  project.write({ 'mine.txt': 'edit\n', '.git/info/attributes': '*.big filter=offline\n' });
  project.git('config', 'filter.offline.smudge', 'false');
  project.git('config', 'filter.offline.required', 'true');
  const repo = { root: project.root, branch: 'main', identity: { name: '', email: '' } };
  expect(await fastForward(repo, from, to)).toMatchObject({ kind: 'blocked', files: ['z.big'] });
  expect(project.git('status', '--porcelain')).toBe(' M mine.txt');
  project.write({ '.git/info/attributes': '' });
  expect(await fastForward(repo, from, to)).toEqual({ kind: 'done' });
});
