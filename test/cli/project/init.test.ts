import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { makeProject } from '../../support/fixtures.ts';

const NODE = {
  'package.json': '{"scripts": {"test": "node --test"}, "dependencies": {"a": "1"}}',
  'package-lock.json': '',
  'src/a.js': '',
};

test('it writes the detected commands and an empty tracker at the top of the project', async () => {
  const project = makeProject({ files: NODE });
  const run = await project.run(['init'], { cwd: project.path('src') });
  expect(run).toMatchObject({ code: 0, stderr: expect.stringContaining('atari start') });
  expect(parse(project.read('.atari/config.yaml'))).toMatchObject({
    workspace: { setup: ['npm ci --no-audit --no-fund'] },
    verify: { commands: ['npm test'] },
  });
  expect(project.read('.beads/issues.jsonl')).toBe('');
  project.write({ '.atari/state.json': '' });
  expect(project.git('status', '--short', '-uall')).toBe('?? .atari/config.yaml\n?? .beads/issues.jsonl');
});

test('each line that is commented out is a default', async () => {
  const project = makeProject({ files: NODE });
  await project.run(['init']);
  const before = await project.run(['config', '--json']);
  project.write({ '.atari/config.yaml': project.read('.atari/config.yaml').replace(/# ([a-z_]+: )/g, '$1') });
  expect(await project.run(['config', '--json'])).toEqual({ ...before, code: 0 });
  expect((await project.run(['config'])).stdout).toMatch(/^budget.bead_max_usd +25 +# .atari/m);
});

test('--dry-run prints the config and writes nothing', async () => {
  const project = makeProject({ files: NODE });
  const { stdout } = await project.run(['init', '--dry-run']);
  expect(project.git('status', '--short', '--ignored')).toBe('');
  await project.run(['init']);
  expect(stdout).toBe(project.read('.atari/config.yaml'));
});

test('it never writes over a file, or through a link', async () => {
  const project = makeProject({ files: { '.beads/issues.jsonl': 'mine', '.atari/keep': '' } });
  symlinkSync('../elsewhere', project.path('.atari/config.yaml'));
  expect(await project.run(['init'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Kept .atari/config.yaml'),
  });
  expect(project.read('.beads/issues.jsonl')).toBe('mine');
  expect(project.has('elsewhere')).toBe(false);
});

test('it starts no tracker beside a database, and follows BEADS_DIR', async () => {
  const project = makeProject({ files: { '.beads/beads.db': '' } });
  await project.run(['init']);
  expect(project.has('.beads/issues.jsonl')).toBe(false);
  await project.run(['init'], { env: { BEADS_DIR: project.path('other') } });
  expect(project.has('other/issues.jsonl')).toBe(true);
});

test('it says what is still missing', async () => {
  const project = makeProject({ git: false });
  const { stderr } = await project.run(['init']);
  expect(stderr).toContain('git init');
  expect(stderr).toContain('Name your test command under verify.commands');
  expect(JSON.parse((await project.run(['config', '--json'])).stdout).verify.commands).toBe('auto');
});

test('a file in the way exits 2', async () => {
  const project = makeProject({ files: { '.atari': '' } });
  expect(await project.run(['init'])).toMatchObject({ code: 2, stderr: expect.stringContaining('Cannot create') });
});
