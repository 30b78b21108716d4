// Bad input gets one clear message and exit code 2, before anything is spent or changed.
import { chmodSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { makeDrain } from '../support/drain.ts';

const reinit = (project) => {
  rmSync(project.path('.git'), { recursive: true });
  project.git('init', '-q', '-b', 'main');
};
const append = (project, text) => project.write({ '.beads/issues.jsonl': project.read('.beads/issues.jsonl') + text });

test.for([
  [
    'a wrong config value',
    (project) => project.write({ '.atari/config.yaml': '\nworkers: many\n' }),
    /config\.yaml:2.*workers/,
  ],
  ['a broken tracker line', (project) => append(project, '{"id":\n'), /issues\.jsonl:2/],
  ['conflict markers', (project) => append(project, '<<<<<<< HEAD\n'), /issues\.jsonl:2.*conflict/i],
  ['no tracker', (project) => rmSync(project.path('.beads'), { recursive: true }), /atari init/],
  ['no repository', (project) => rmSync(project.path('.git'), { recursive: true }), /not a git repository.*git init/],
  ['no commit', reinit, /no commit yet/],
  ['no git identity', (project) => project.git('config', '--remove-section', 'user'), /git config user\.name/],
  ['no branch', (project) => project.git('checkout', '-q', '--detach'), /No branch is checked out.*workspace\.branch/],
  ['a missing landing branch', (project) => (project.env.ATARI_WORKSPACE_BRANCH = 'nope'), /no branch nope/],
  ['a branch named atari', (project) => project.git('branch', 'atari'), /branch named atari/],
  ['no gate', (project) => project.configure({}), /No gate was found.*verify\.commands/],
  ['no login', (project) => delete project.env.ANTHROPIC_AUTH_TOKEN, /No login found.*claude auth login/],
  ['an unknown epic', (project) => (project.env.ATARI_WORKQUEUE_EPIC = 'A-1'), /no bead A-1\. Did you mean a-1/],
  ['a missing prompt file', (project) => (project.env.ATARI_PROMPT_FILE = 'nope.txt'), /nope\.txt does not exist/],
  [
    'a misspelt variable',
    (project) => (project.env.ATARI_PROMPT = 'Do\n{{.BeadTitel}}'),
    /prompt:2.*\{\{\.BeadTitle\}\}/,
  ],
  [
    'a prompt file over 1 MB',
    (project) => {
      project.write({ 'big.txt': 'x'.repeat(2 ** 20 + 1) });
      project.env.ATARI_PROMPT_FILE = 'big.txt';
    },
    /big\.txt.*1 MB/,
  ],
  [
    'a bwrap that is installed but fails',
    (project) => {
      project.write({ '../bin/bwrap': '#!/bin/sh\necho "bwrap: No permissions to create a namespace" >&2; exit 1\n' });
      chmodSync(project.path('../bin/bwrap'), 0o755);
      Object.assign(project.env, { PATH: `${project.top}/bin:${project.env.PATH}`, ATARI_SANDBOX_ENABLED: 'true' });
    },
    /sandbox does not work.*No permissions.*user namespaces/,
  ],
])('%s is refused by start and by doctor', async ([, spoil, message]) => {
  const { project, model, drain } = await makeDrain();
  spoil(project);
  const tracker = () => project.has('.beads') && project.read('.beads/issues.jsonl');
  const before = tracker();
  const [started, doctor] = [await drain(), await project.run(['doctor'])];
  expect(started).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
  expect(started.stderr.match(/^atari: /gm)).toHaveLength(1);
  expect(doctor.code).toBe(2);
  expect(doctor.stdout + doctor.stderr).toMatch(message);
  expect(model.requests).toEqual([]);
  expect(tracker()).toBe(before);
});

test("a daemon's refusal reaches the command that started it", async () => {
  const { project } = await makeDrain();
  delete project.env.ANTHROPIC_AUTH_TOKEN;
  expect(await project.run(['start', '--daemon'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('No login found'),
  });
});

test('doctor passes a project that is ready', async () => {
  const { project } = await makeDrain();
  expect(await project.run(['doctor'])).toMatchObject({ code: 0, stdout: expect.stringMatching(/ok +Login +gateway/) });
});
