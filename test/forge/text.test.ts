import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { addressOf, parseRemote } from '../../src/forge/address.ts';
import { defuse } from '../../src/forge/text.ts';
import { readBody, writeBody } from '../../src/tracker/forge/fields.ts';
import { findProgram } from '../support/needs.ts';

const address = (remote, settings = {}, env = {}) =>
  addressOf(parseRemote(remote)!, { kind: 'auto', remote: 'origin', url: '', ...settings }, env);

test.for([
  ['git@github.com:o/r.git', {}, 'https://api.github.com'],
  ['ssh://git@ssh.github.com:443/o/r', {}, 'https://api.github.com'],
  ['https://me@GitHub.com/o/r/', {}, 'https://api.github.com'],
  ['git@git.example.invalid:o/r.git', { kind: 'github' }, 'https://git.example.invalid/api/v3'],
  ['https://example.invalid:3000/git/o/r.git', { kind: 'gitea' }, 'https://example.invalid:3000/git/api/v1'],
  [
    'ssh://git@example.invalid:22/o/r.git',
    { kind: 'gitea', url: 'https://example.invalid:3000/' },
    'https://example.invalid:3000/api/v1',
  ],
])('the API of %s is found', ([remote, settings, api]) => {
  expect(address(remote, settings)).toMatchObject({ api, owner: 'o', repo: 'r' });
});

test('the token goes to no other host, to no unknown kind of forge, and not unencrypted', () => {
  const remote = 'https://example.invalid/o/r';
  expect(() => address(remote, { kind: 'gitea', url: 'https://other.invalid' })).toThrow("remote's own forge");
  expect(() => address(remote, { kind: 'gitea', url: 'http://example.invalid' })).toThrow('unencrypted');
  expect(() => address(remote, {}, { GH_TOKEN: 'dummy' })).toThrow('forge.kind');
});

test.for(['@sam', 'Fixes #1', 'closed: o/r#2', 'RESOLVES https://example.invalid/o/r/issues/3', '<!-- x'])(
  '%s does nothing once it is posted',
  (text) => expect(defuse(`See ${text}`)).not.toContain(text),
);

test("any texts and note come back from an issue's body", async () => {
  const unit = fc.constantFrom(
    'a',
    '\n',
    '@b',
    'fix #1',
    '## Notes\n\n',
    '<!-- atari:notes -->\n',
    '<!-- atari {} -->',
    '--',
  );
  const text = fc.string({ unit });
  const texts = fc.record({ description: text, design: text, acceptanceCriteria: text, notes: text });
  const property = fc.property(texts, text, (given, externalRef) => {
    expect(readBody(writeBody(given, { externalRef }))).toEqual({ texts: given, note: { externalRef } });
  });
  await fc.assert(property, { seed: 1 });
});

const actionlint = findProgram('actionlint');
test.skipIf(!actionlint)('the scheduled workflow passes actionlint (needs actionlint)', () => {
  const page = readFileSync(join(import.meta.dirname, '../../docs/forges.md'), 'utf8');
  const input = /^```yaml\n(name: .*?)^```$/ms.exec(page)![1];
  const lint = spawnSync(actionlint!, ['-'], { input, encoding: 'utf8', env: { PATH: process.env.PATH } });
  expect(lint).toMatchObject({ status: 0, stdout: '' });
});
