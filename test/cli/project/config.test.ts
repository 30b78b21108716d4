import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { makeProject } from '../../support/fixtures.ts';
import { hasShared, SHARED } from '../../support/needs.ts';

async function configOf(project, args = [], options = {}) {
  const run = await project.run([...args, 'config', '--json'], options);
  expect(run).toMatchObject({ code: 0, stderr: '' });
  return JSON.parse(run.stdout);
}

const leaves = (config) =>
  Object.entries(config).flatMap(([name, value]) =>
    value.constructor === Object && Object.keys(value).length > 0
      ? Object.entries(value).map(([key, item]) => [`${name}.${key}`, item])
      : [[name, value]],
  );

test('it says where each value came from, from any subfolder', async () => {
  const project = makeProject({ files: { 'src/a.txt': '', '.atari/config.yaml': '\nworkers: 3' } });
  project.write({ [`${project.home}/.config/atari/config.yaml`]: 'claude: {timeout: 1h30m}' });
  const { stdout } = await project.run(['-C', 'src', 'config', '--verbose', '--log-file', 'e.log'], {
    env: { ATARI_LABEL: 'a b' },
  });
  expect(stdout.split('\n').map((line) => line.replace(/ +/g, ' '))).toEqual(
    expect.arrayContaining([
      'workers 3 # .atari/config.yaml:2',
      `claude.timeout 1h30m # ${project.home}/.config/atari/config.yaml:1`,
      'workqueue.label "a b" # ATARI_LABEL',
      'logging.level debug # --verbose',
      'paths.log src/e.log # --log-file',
      'backoff.max 1h # default',
    ]),
  );
});

test('its JSON is a config file that gives the same settings', async () => {
  const project = makeProject();
  project.configure({ prompt: 'Do\nit\n', backoff: { initial: 0 }, verify: { commands: [] } });
  const config = await configOf(project);
  project.configure(config);
  expect(await configOf(project)).toEqual(config);
});

test('every key but a table has a variable', async () => {
  const project = makeProject();
  const settings = leaves(await configOf(project)).filter(([, value]) => value.constructor !== Object);
  const variable = (key) => `ATARI_${key.replace('.', '_').toUpperCase()}`;
  const written = (value) => (Array.isArray(value) ? JSON.stringify(value) : String(value));
  const env = Object.fromEntries(settings.map(([key, value]) => [variable(key), written(value) || ' ']));
  const { stdout } = await project.run(['config'], { env: { ...env, ATARI_PROMPT_FILE: '' } });
  for (const [key] of settings.filter(([name]) => name !== 'prompt_file'))
    expect(stdout).toContain(`# ${variable(key)}\n`);
});

test('the manual lists every key with its default', async () => {
  const manual = readFileSync(join(import.meta.dirname, '../../../docs/configuration.md'), 'utf8').split(
    '## Variables',
  )[0];
  const rows = new Map(
    [...manual.matchAll(/^\| `([a-z_.]+)` \| (?:`(.+?)`|the registries)/gm)].map(([, key, value]) => [key, value]),
  );
  const settings = leaves(await configOf(makeProject()));
  expect([...rows.keys()].sort()).toEqual(settings.map(([key]) => key).sort());
  for (const [key, value] of settings)
    if (key !== 'sandbox.allow_domains') expect(parse(rows.get(key)), key).toEqual(value);
});

test('a wrong file exits 2 with the place and the fix', async () => {
  const project = makeProject({ files: { '.atari/config.yaml': 'workqueue:\n  lable: a\n' } });
  expect(await project.run(['config'])).toMatchObject({
    code: 2,
    stdout: '',
    stderr: `atari: ${project.root}/.atari/config.yaml:2: unknown key workqueue.lable. Did you mean workqueue.label?\n`,
  });
});

test.each([
  ['executor: {redis: "redis://:hunter2@localhost", git_remote: "https://hunter2@localhost/a"}', 0],
  ['executor: {redis: "localhost,password=hunter2"}', 2],
  ['executor: {git_remote: ["https://me:hunter2@localhost/a"]}', 2],
  ['executor: {redis://:hunter2@localhost}', 2],
  ['executor:\n  redis: "redis://:hunter2@localhost', 2],
])('no credential is printed for %j', async (text, code) => {
  const project = makeProject({ files: { '.atari/config.yaml': text } });
  for (const run of [await project.run(['config']), await project.run(['config', '--json'])]) {
    expect(run.code).toBe(code);
    expect(run.stdout + run.stderr).not.toContain('hunter2');
  }
});

describe.skipIf(!hasShared)('the reference manual (needs ../shared)', () => {
  const reference = () => readFileSync(join(SHARED, 'reference/drain-configuration.txt'), 'utf8');
  const between = (start, end) => reference().split(`\n${start}\n`)[1].split(`\n${end}\n`)[0];

  test.each([
    ['Config File Format', 'Environment Variables'],
    ['Minimal', 'Production with Label Filter'],
    ['Production with Label Filter', 'Development'],
    ['Development', 'CI/CD Environment'],
    ['CI/CD Environment', 'the end'],
  ])('its example "%s" loads', async (start, end) => {
    const text = between(start, end);
    const project = makeProject({ files: { '.atari/config.yaml': text } });
    expect(Object.keys(parse(text))).not.toEqual([]);
    expect(await configOf(project)).toMatchObject(parse(text));
  });

  test('its full sample and its tables give our defaults', async () => {
    const defaults = await configOf(makeProject());
    const { prompt: _, ...sample } = parse(between('Config File Format', 'Environment Variables'));
    expect(defaults).toMatchObject(sample);
    const rows = [...reference().matchAll(/^(\w+) (?:duration|int|float|bool|string|\[\]string) (\S+) /gm)];
    const ours = leaves(defaults).map(([key, value]) => [key.split('.').at(-1), value]);
    expect(rows.length).toBeGreaterThan(30);
    for (const [, name, value] of rows) expect(ours).toContainEqual([name, parse(value)]);
  });
});
