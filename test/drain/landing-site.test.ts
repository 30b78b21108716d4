import { expect, test } from 'vitest';
import { describeLag } from '../../src/drain/landing-site.ts';
import { makeProject } from '../support/fixtures.ts';

test('a landing branch is said to be behind only when its upstream has commits that it lacks', async () => {
  const project = makeProject();
  const repo = { root: project.root, branch: 'main', identity: { name: '', email: '' } };
  expect(await describeLag(repo)).toBeUndefined();
  project.git('branch', 'theirs', project.git('commit-tree', '-p', 'main', '-m', 'More', 'main^{tree}'));
  project.git('branch', '--set-upstream-to', 'theirs');
  expect(await describeLag(repo)).toMatch(/^main is 1 commit behind its upstream/);
  project.git('merge', '-q', 'theirs');
  expect(await describeLag(repo)).toBeUndefined();
});
