// How the installed command starts: its bundle, where that is kept, and the Node that it needs.
import { chownSync, cpSync, lstatSync, mkdirSync, readdirSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import manifest from '../package.json' with { type: 'json' };
import { landed, makeDrain } from './support/drain.ts';
import { makeProject } from './support/fixtures.ts';
import { hasSandbox } from './support/needs.ts';
import type { Project } from './support/project.ts';

const CHECKOUT = join(import.meta.dirname, '..');

/** Lays the package out as npm does, in place of any that is there. */
function install(project: Project) {
  const folder = join(project.top, 'lib/node_modules/atari');
  rmSync(folder, { recursive: true, force: true });
  for (const name of [...manifest.files, 'package.json']) {
    cpSync(join(CHECKOUT, name), join(folder, name), { recursive: true });
  }
  symlinkSync(join(CHECKOUT, 'node_modules'), join(folder, 'node_modules'));
  return { folder, program: join(folder, manifest.bin.atari) };
}

test('an idle daemon goes on with its own code, prompts and scripts after an upgrade', async () => {
  const { project, event } = await makeDrain({ beads: [], config: { sandbox: { enabled: hasSandbox } } });
  const { program, folder } = install(project);
  expect((await project.run(['start', '--daemon'], { program })).code).toBe(0);
  const bundles = join(project.home, '.cache/atari/bundles');
  mkdirSync(join(bundles, 'unused'));
  utimesSync(join(bundles, 'unused'), 0, 0);

  install(project);
  expect((await project.run(['status'], { program })).code).toBe(0);
  expect(readdirSync(bundles)).toHaveLength(2);
  // The next version may keep any file in another place.
  for (const name of ['src', 'config']) rmSync(join(folder, name), { recursive: true });
  project.setBeads([{ id: 'a-1' }]);
  await event('bead.landed', { bead_id: 'a-1' });
  expect(landed(project)).toEqual(['a-1']);
});

test('it starts with a home that cannot be written, and says what to set when no folder can', async () => {
  const project = makeProject();
  const { program } = install(project);
  // Root can write to a read-only folder, but nobody can write below a file.
  const HOME = project.path('README.md');
  const version = { code: 0, stdout: `${manifest.version}\n`, stderr: '' };
  expect(await project.run(['--version'], { program, env: { HOME } })).toMatchObject(version);
  expect(await project.run(['status'], { program, env: { HOME } })).toMatchObject({ code: 0, stderr: '' });

  const refusal = { code: 2, stderr: expect.stringMatching(/^atari: .*Set XDG_CACHE_HOME.*\n$/) };
  expect(await project.run(['--version'], { program, env: { HOME, TMPDIR: HOME } })).toMatchObject(refusal);
  if (process.getuid?.() !== 0) return;
  // Code in a folder that another user made is not run.
  chownSync(join(project.env.TMPDIR, 'atari-bundles-0'), 65534, 65534);
  expect(await project.run(['--version'], { program, env: { HOME } })).toMatchObject(refusal);
});

test('a state file that is a link stays one, and its target gets the state', async () => {
  const { project, drain } = await makeDrain();
  const target = join(project.top, 'elsewhere/state.json');
  symlinkSync(target, project.path('.atari/state.json'));
  expect((await drain()).code).toBe(0);
  expect(lstatSync(project.path('.atari/state.json')).isSymbolicLink()).toBe(true);
  expect(project.read(target)).toContain('a-1');
});

test('an older Node is named, with the one that is needed', async () => {
  const project = makeProject({
    files: { 'old.cjs': "Object.defineProperty(process.versions, 'node', { value: '24.9.0' });" },
  });
  const needed = manifest.engines.node.replace('>=', '');
  expect(await project.run(['status'], { env: { NODE_OPTIONS: '--require ./old.cjs' } })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`Node.js ${needed} or later is needed`),
  });
});
