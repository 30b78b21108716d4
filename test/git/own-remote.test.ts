import { expect, test } from 'vitest';
import { placeOf, refuseOwnRemote } from '../../src/git/own-remote.ts';
import { makeProject } from '../support/fixtures.ts';

test('all spellings of one address name one place', () => {
  const spellings = [
    'git@example.invalid:team/app.git',
    'example.invalid:/team/app',
    'ssh://git@example.invalid:22/team/app.git/',
    'https://me:p@ss@Example.invalid/Team/App',
  ];
  expect(new Set(spellings.map((address) => placeOf(address, '/'))).size).toBe(1);
  expect(placeOf('git@example.invalid:team/app-transfer.git', '/')).not.toBe(placeOf(spellings[0], '/'));
  expect(placeOf('file:///srv/my%20app.git', '/')).toBe(placeOf('../my app/.git', '/srv/other'));
});

test('a remote is refused by its push address or a rewritten one, and so is the project itself', async () => {
  const project = makeProject();
  project.git('remote', 'add', 'upstream', 'https://example.invalid/app');
  project.git('remote', 'set-url', '--push', 'upstream', 'git@example.invalid:fork');
  project.git('config', 'url.https://example.invalid/.pushInsteadOf', 'short:');
  for (const url of ['https://me:sesame@example.invalid/fork.git', 'short:app']) {
    const refusal = refuseOwnRemote(project.root, url);
    await expect(refusal).rejects.toThrow(`the project's own remote "upstream"`);
    await expect(refusal).rejects.not.toThrow('sesame');
  }
  await expect(refuseOwnRemote(project.root, project.root)).rejects.toThrow('is the project itself');
  await expect(refuseOwnRemote(project.root, 'https://example.invalid/transfer')).resolves.toBeUndefined();
  await expect(refuseOwnRemote(project.home, 'https://example.invalid/app')).resolves.toBeUndefined();
});
