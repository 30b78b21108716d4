import { expect, test } from 'vitest';
import manifest from '../package.json' with { type: 'json' };
import { makeProject } from './support/fixtures.ts';

test('the manifest has nothing that makes npm build a git dependency, which breaks a global install', () => {
  const triggers = ['build', 'prepare', 'prepack', 'preinstall', 'install', 'postinstall'];
  expect(triggers.filter((name) => name in manifest.scripts)).toEqual([]);
  expect(manifest).not.toHaveProperty('workspaces');
});

test('dependencies are pinned, as a global install ignores the lockfile', () => {
  expect(Object.values(manifest.dependencies).filter((version) => !/^\d+\.\d+\.\d+$/.test(version))).toEqual([]);
});

test('version prints the version, and bad usage exits 2', async () => {
  const project = makeProject({ git: false });
  expect(await project.run(['version'])).toMatchObject({ code: 0, stdout: `atari ${manifest.version}\n` });
  expect(await project.run(['strat'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean start'),
  });
  expect(await project.run(['-C', 'nope', 'status'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('-C nope'),
  });
});

test('the demo needs no login, says that it is scripted, and shows a plan, a question, a repair and the report', async () => {
  const { code, stderr } = await makeProject({ git: false }).run(['demo']);
  expect(stderr).toMatch(
    /scripted[^]*Round 2[^]*\(question\)[^]*has your answer[^]*Gate failed[^]*Repair session[^]*3 beads landed[^]*\$ atari report[^]*Print a receipt/,
  );
  expect(code).toBe(0);
});
