import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hideRuntimeFiles } from '../../src/config/runtime-files.ts';
import { makeProject } from '../support/fixtures.ts';

function configIn(folder, prompt_file = '') {
  const at = (name) => join(folder, name);
  return { paths: { state: at('state'), log: at('log'), socket: at('sock'), pid: at('pid') }, prompt_file };
}

function fill(project, folder, extra = []) {
  const names = [
    'state',
    'state.123',
    'state.damaged',
    'log',
    'log.daemon',
    'log.2026-01-01T00-00-00.000Z.gz',
    'sock',
    'pid',
    'pid.lock',
  ];
  project.write(Object.fromEntries([...names, ...extra].map((name) => [join(folder, name), ''])));
}

test.each(['.atari', '.', 'odd [x] *? dir '])(
  'runtime files in %j are hidden, and the files beside them are not',
  async (folder) => {
    const project = makeProject();
    await hideRuntimeFiles(project.root, configIn(project.path(folder), project.path(join(folder, 'state.prompt'))));
    fill(project, folder, ['config.yaml', 'log.ts', 'state.prompt']);
    const shown = project.git('ls-files', '--others', '--modified', '--exclude-standard').split('\n');
    expect(shown).toEqual(['config.yaml', 'log.ts', 'state.prompt'].map((name) => join(folder, name)));
  },
);

test("the user's own patterns stay, and a second call adds nothing", async () => {
  const project = makeProject();
  project.write({ '.git/info/exclude': 'mine', mine: '' });
  await hideRuntimeFiles(project.root, configIn(project.root));
  const once = project.read('.git/info/exclude');
  await hideRuntimeFiles(project.root, configIn(project.root));
  expect(project.read('.git/info/exclude')).toBe(once);
  expect(project.git('status', '--short')).toBe('');
});

test('it works in a linked worktree, and through a link', async () => {
  const project = makeProject();
  const worktree = join(project.top, 'worktree');
  project.git('worktree', 'add', '-q', worktree);
  rmSync(project.path('.git/info'), { recursive: true, force: true });
  symlinkSync(worktree, join(project.top, 'link'));
  await hideRuntimeFiles(worktree, configIn(join(project.top, 'link/run')));
  fill(project, join(worktree, 'run'));
  expect(project.git('-C', worktree, 'status', '--short')).toBe('');
});

test('outside a repository nothing is written', async () => {
  const project = makeProject({ git: false });
  await hideRuntimeFiles(project.root, configIn(project.root));
  expect(project.has('.git')).toBe(false);
});
