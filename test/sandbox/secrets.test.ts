import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { isSecret, readSecrets, Secrets } from '../../src/sandbox/secrets.ts';
import { makeProject } from '../support/fixtures.ts';

test.each([
  ['STRIPE_SECRET_KEY', 'made-up-value'],
  ['NPM_TOKEN', 'made-up-value'],
  ['PGPASSWORD', 'abc'],
  ['OPENAI_API_KEY', 'made-up-value'],
  ['SECRET_KEY_BASE', 'made-up-value'],
  ['npm_config_//registry.example.com/:_authToken', 'made-up-value'],
  ['ORG_GRADLE_PROJECT_signingKey', 'made-up-value'],
  ['SLACK_WEBHOOK_URL', 'https://hooks.example.com/T0/B0/abc'],
  ['DATABASE_URL', 'postgres://app:p@ss/word@db.example.com/app'],
  ['CACHE', 'redis://:made-up@localhost:6379'],
  ['DB', 'Server=db;User Id=sa;Password=made-up'],
  ['ANYTHING', `ghp_${'a'.repeat(36)}`],
])('%s is a secret', (name, value) => {
  expect(isSecret(name, value)).toBe(true);
});

test.each([
  ['PATH', '/usr/bin:/bin'],
  ['PWD', '/home/me/token'],
  ['OLDPWD', '/gone'],
  ['SSH_AUTH_SOCK', '/tmp/agent.1'],
  ['GIT_CONFIG_KEY_0', 'core.editor'],
  ['GIT_AUTHOR_EMAIL', 'me@example.com'],
  ['MAX_THINKING_TOKENS', '1000000'],
  ['TOKENIZERS_PARALLELISM', 'false'],
  ['JAVA_TOOL_OPTIONS', '-Djavax.net.ssl.trustStorePassword=changeit'],
  ['USE_AUTH', 'true'],
  ['PASSWORD_STORE_DIR', '/home/me/store'],
  ['OAUTH_TOKEN_URL', 'https://example.com/token'],
  ['DATABASE_URL', 'postgres://app@localhost:5432/app'],
  ['npm_config_registry', 'http://localhost:4873/@scope/'],
  ['npm_lifecycle_event', 'npm_config_something_with_a_very_long_name'],
])('%s is no secret', (name, value) => {
  expect(isSecret(name, value)).toBe(false);
});

test('a password is masked alone, in its address, and decoded', () => {
  const secrets = new Secrets({ DATABASE_URL: 'postgres://app:made%2Fup-99@db/app', HOME: '/home/someone' });
  const said = { lines: ['postgres://app:made%2Fup-99@db/app', 'wrong: made/up-99', '/home/someone'], code: 1 };
  expect(secrets.mask(said)).toEqual({ lines: ['[redacted]', 'wrong: [redacted]', '/home/someone'], code: 1 });
  expect(secrets.namesIn('const password = "made/up-99"')).toEqual(['DATABASE_URL']);
});

test('short values and stock passwords are left in a text', () => {
  const secrets = new Secrets({ DB_PASSWORD: 'test', DATABASE_URL: 'postgres://postgres:postgres@localhost/test' });
  expect(secrets.namesIn('npm test on postgres://postgres:postgres@localhost/test')).toEqual([]);
});

test('no text around a secret keeps it from being masked', async () => {
  const property = fc.property(fc.string(), fc.string(), fc.string(), (before, middle, after) => {
    const secret = `head${middle}tail`;
    const text = before + secret + after;
    const secrets = new Secrets({ API_TOKEN: secret });
    expect(secrets.mask([text])[0]).not.toContain(secret);
    expect(secrets.namesIn(JSON.stringify(text))).toEqual(['API_TOKEN']);
  });
  await fc.assert(property, { seed: 11 });
});

test("a checkout's untracked env files count, less the samples that it tracks", async () => {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'secrets-'));
  const write = (path: string, text: string) => writeFileSync(join(folder.path, path), text);
  mkdirSync(join(folder.path, 'web'));
  write('.gitignore', '.env.local\n');
  write('web/.env.example', 'JWT_SECRET=sample-value\n');
  execFileSync('sh', ['-c', 'git init -q && git add .'], { cwd: folder.path });
  write('.env.local', '\uFEFFexport MAIL_KEY="first-made-up"\r\nSITE=https://example.com\r\n');
  write('web/.env', 'JWT_SECRET=sample-value\nPAY_TOKEN=second-made-up\n');
  const secrets = await readSecrets(folder.path);
  expect(secrets.namesIn('first-made-up second-made-up sample-value https://example.com')).toEqual([
    'MAIL_KEY',
    'PAY_TOKEN',
  ]);
});

test('untracked settings and key files count, also in folders that git does not track', async () => {
  const project = makeProject({ files: { 'config.example.json': '{"token": "sample-value-0"}' } });
  project.write({
    'api/.env': 'CLIENT_SECRET=made-up-value-1\n',
    'secrets.json': '{"pay":{"apiKey":"made-up-value-2","host":"plain-value-1","token":"sample-value-0"}}',
    'config/prod/database.yml': 'main:\r\n  password: made-up-value-3 # rotated\r\n',
    'config/master.key': 'made-up-value-4\n',
    '.npmrc': '//npm.example.com/:_authToken=made-up-value-5\n',
    'node_modules/a/config.json': '{"token": "plain-value-2"}',
  });
  const secrets = await readSecrets(project.root);
  for (const number of [1, 2, 3, 4, 5]) expect(secrets.mask(`made-up-value-${number}`)).toBe('[redacted]');
  expect(secrets.namesIn('sample-value-0 plain-value-1 plain-value-2')).toEqual([]);
});

test('a password that is a word of the project is not masked', async () => {
  const project = makeProject({ files: { 'app.js': 'export const name = "bookshelf";' } });
  project.write({ '.env': 'DB_PASSWORD=bookshelf\nMAIL_PASSWORD=marmalade\n' });
  expect((await readSecrets(project.root)).mask('bookshelf marmalade')).toBe('bookshelf [redacted]');
});
