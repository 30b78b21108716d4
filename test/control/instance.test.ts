import { expect, it } from 'vitest';
import { claimInstance, tryClaimInstance } from '../../src/control/instance.ts';
import { makeProject } from '../support/fixtures.ts';

it('refuses a second claim whatever pid file it names, also after git clean', () => {
  const project = makeProject();
  const first = claimInstance({ root: project.root, pidFile: project.path('.atari/first.pid') });
  expect(project.read('.atari/first.pid')).toBe(`${process.pid}\n`);
  project.git('clean', '-fdx');
  const second = { root: project.root, pidFile: project.path('second.pid') };
  expect(() => claimInstance(second)).toThrow(`already running in ${project.root} (pid ${process.pid})`);
  expect(tryClaimInstance(second)).toBeUndefined();
  expect(project.has('second.pid')).toBe(false);
  first.release();
  claimInstance(second).release();
  expect(project.has('second.pid')).toBe(false);
});

it('takes a linked worktree for a project of its own', () => {
  const project = makeProject();
  project.git('worktree', 'add', '-q', '../linked');
  const linked = { root: project.path('../linked'), pidFile: project.path('../linked.pid') };
  const claims = [claimInstance({ root: project.root, pidFile: project.path('main.pid') }), claimInstance(linked)];
  expect(tryClaimInstance(linked)).toBeUndefined();
  for (const claim of claims) claim.release();
});

it('never writes over a file that holds no pid', () => {
  const project = makeProject();
  expect(() => claimInstance({ root: project.root, pidFile: project.path('README.md') })).toThrow('paths.pid');
  expect(project.read('README.md')).toBe('# Sample\n');
  claimInstance({ root: project.root, pidFile: project.path('free.pid') }).release();
});
