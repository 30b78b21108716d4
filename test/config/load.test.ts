import { symlinkSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { findProjectRoot } from '../../src/config/project-root.ts';
import { makeProject } from '../support/fixtures.ts';

function setUp(files = {}) {
  const project = makeProject({ git: false, files: { '.git/HEAD': '', 'src/deep/a.txt': '', ...files } });
  vi.stubEnv('HOME', project.home);
  vi.stubEnv('XDG_CONFIG_HOME', '');
  const setGlobal = (text) => project.write({ [`${project.home}/.config/atari/config.yaml`]: text });
  const load = (options = {}) => loadConfig({ cwd: project.path('src/deep'), env: {}, ...options }).config;
  return { project, setGlobal, load };
}

const fromFile = (text) => setUp({ '.atari/config.yaml': text }).load();

describe('layers', () => {
  test('each overrides the one before, key by key', () => {
    const layer = (value, keys) => `workqueue:\n${keys.map((key) => `  ${key}: ${value}\n`).join('')}`;
    const { setGlobal, load } = setUp({
      '.atari/config.yaml': 'claude: {max_turns: 2, max_batches: 2}\nworkers: 2\nverify: {concurrency: 2}',
      'src/deep/named.yaml': 'claude: {max_batches: 3}\nworkers: 3\nverify: {concurrency: 3}',
    });
    setGlobal(`${layer('global', ['label'])}claude: {max_turns: 1, timeout: 1s}`);
    const config = load({
      file: 'named.yaml',
      env: { ATARI_WORKERS: '4', ATARI_VERIFY_CONCURRENCY: '4' },
      flags: [
        { key: 'workers', value: '5', flag: '--workers' },
        { key: 'workqueue.label', value: undefined, flag: '--label' },
      ],
    });
    expect(config).toMatchObject({
      workqueue: { label: 'global', poll_interval: 5000 },
      claude: { timeout: 1000, max_turns: 2, max_batches: 3 },
      verify: { concurrency: 4 },
      workers: 5,
    });
  });

  test('--config wins over ATARI_CONFIG, and a missing named file is refused', () => {
    const { project, load } = setUp({ 'a.yaml': 'workers: 2', 'b.yaml': 'workers: 3' });
    const env = { ATARI_CONFIG: project.path('a.yaml') };
    expect(load({ env }).workers).toBe(2);
    expect(load({ env, file: project.path('b.yaml') }).workers).toBe(3);
    expect(() => load({ env: { ATARI_CONFIG: '/nowhere.yaml' } })).toThrow('ATARI_CONFIG: there is no config file');
  });

  test('an untrusted checkout has no say', () => {
    const { project, setGlobal, load } = setUp({ '.atari/config.yaml': 'not: [valid', 'a.yaml': 'workers: 9' });
    setGlobal('executor: {redis: "redis://localhost"}');
    const config = load({ projectFile: false, env: { ATARI_CONFIG: project.path('a.yaml') } });
    expect(config).toMatchObject({ workers: 1, executor: { redis: 'redis://localhost' } });
  });

  test('a key without a value leaves the earlier layer in force, and an empty text clears it', () => {
    const { setGlobal, load } = setUp({ '.atari/config.yaml': 'claude:\nworkqueue:\n  label:\n  epic: ""' });
    setGlobal('workqueue: {label: auto, epic: e-1}');
    expect(load().workqueue).toMatchObject({ label: 'auto', epic: '' });
  });

  test('of prompt and prompt_file, the later layer wins', () => {
    const { project, setGlobal, load } = setUp({ '.atari/config.yaml': 'prompt: inline' });
    setGlobal('prompt_file: ~/prompt.txt');
    expect(load()).toMatchObject({ prompt: 'inline', prompt_file: '' });
    expect(load({ flags: [{ key: 'prompt_file', value: 'p.txt', flag: '--prompt' }] })).toMatchObject({
      prompt: '',
      prompt_file: project.path('src/deep/p.txt'),
    });
  });

  test('paths count from the root, and those of flags from the current folder', () => {
    const { project, load } = setUp({ '.atari/config.yaml': 'sandbox: {allow_write: [~/cache, out, /srv]}' });
    const config = load({
      env: { ATARI_LOG: 'events.log' },
      flags: [{ key: 'paths.state', value: 's.json', flag: '--state-file' }],
    });
    expect(config.sandbox.allow_write).toEqual([`${project.home}/cache`, project.path('out'), '/srv']);
    expect(config.paths).toMatchObject({ log: project.path('events.log'), state: project.path('src/deep/s.json') });
  });
});

describe('variables', () => {
  test.each([
    [{ ATARI_LABEL: 'auto' }, { workqueue: { label: 'auto' } }],
    [{ ATARI_DEBUG: '1', ATARI_LOGGING_LEVEL: 'warn' }, { logging: { level: 'debug' } }],
    [{ ATARI_DEBUG: '0' }, { logging: { level: 'info' } }],
    [{ ATARI_WORKERS: '' }, { workers: 1 }],
    [{ ATARI_LOG_ROTATION_MAX_SIZE_MB: '7' }, { log_rotation: { max_size_mb: 7 } }],
    [{ ATARI_WORKQUEUE_EXCLUDE_LABELS: 'a, b' }, { workqueue: { exclude_labels: ['a', 'b'] } }],
    [{ ATARI_CLAUDE_EXTRA_ARGS: '--tools Read,Edit' }, { claude: { extra_args: ['--tools', 'Read,Edit'] } }],
    [{ ATARI_CLAUDE_EXTRA_ARGS: '--model,sonnet' }, { claude: { extra_args: ['--model', 'sonnet'] } }],
    [{ ATARI_VERIFY_COMMANDS: '["a, b", "c"]' }, { verify: { commands: ['a, b', 'c'] } }],
    [{ ATARI_VERIFY_COMMANDS: '[ -f a,b ]' }, { verify: { commands: ['[ -f a,b ]'] } }],
    [{ ATARI_VERIFY_COMMANDS: '[]' }, { verify: { commands: [] } }],
    [{ ATARI_OWNER: 'x', ATARI_JOB: 'x', ATARI_DAEMON: '1', ATARI_NO_TUI: '1', ATARI_LEVEL: '3' }, { workers: 1 }],
  ])('%j', (env, expected) => {
    expect(setUp().load({ env })).toMatchObject(expected);
  });

  test.each([
    [{ ATARI_WORKER: '2' }, 'Unknown variable ATARI_WORKER. Did you mean ATARI_WORKERS?'],
    [{ ATARI_LABLE: 'a' }, 'Did you mean ATARI_LABEL?'],
    [{ ATARI_BUDGET_MAX_USD: '1,50' }, 'ATARI_BUDGET_MAX_USD: budget.max_usd must be a number'],
    [{ ATARI_DEBUG: 'maybe' }, 'ATARI_DEBUG must be true or false, not "maybe".'],
    [{ ATARI_VERIFY_COMMANDS: ' ' }, 'verify.commands must be auto'],
  ])('%j is refused', (env, message) => {
    expect(() => setUp().load({ env })).toThrow(message);
  });

  test('an error names the flag', () => {
    const flags = [{ key: 'workers', value: '257', flag: '--workers' }];
    expect(() => setUp().load({ flags })).toThrow(
      '--workers: workers must be a whole number from 1 to 256, not "257".',
    );
  });
});

describe('a file as people type it', () => {
  const clean =
    '# Mine\nworkers: 3\nworkqueue:\n  exclude_labels: [human]\n  eager_switch: true\n  selection_mode: global\nclaude:\n  timeout: 90m\n';

  test.each([
    ['a BOM', `\ufeff${clean}`],
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['CR', clean.replaceAll('\n', '\r')],
    ['blank lines', `\n${clean.replaceAll('\n', '  \n\n')}`],
    ['no final newline', clean.trimEnd()],
    ['capitals', clean.toUpperCase().replace('HUMAN', 'human')],
    ['a single value for a list', clean.replace('[human]', 'human')],
    ['quoted values and yes', clean.replace('3', '"3"').replace('true', 'yes')],
    ['a duration in words', clean.replace('90m', '1 hour 30 min')],
  ])('%s changes nothing', (_, text) => {
    const { project, load } = setUp({ '.atari/config.yaml': clean });
    const expected = load();
    project.write({ '.atari/config.yaml': text });
    expect(load()).toEqual(expected);
    expect(expected.workers).toBe(3);
  });

  test('text that looks like a number or a boolean stays as typed', () => {
    const config = fromFile('workqueue: {label: no, epic: 1.10}\nverify: {commands: [true]}');
    expect(config).toMatchObject({ workqueue: { label: 'no', epic: '1.10' }, verify: { commands: ['true'] } });
  });

  test('anchors work', () => {
    expect(fromFile('verify: {commands: &both [make]}\nworkspace: {setup: *both}').workspace.setup).toEqual(['make']);
  });

  test.each(
    [
      ['\nworkqueue:\n  lable: a', ':3: unknown key workqueue.lable. Did you mean workqueue.label?'],
      [
        'claude:\nmax_turns: 5',
        ':2: unknown key max_turns. Did you mean claude.max_turns? It goes indented under "claude:".',
      ],
      ['workqueue:\n  workers: 2', 'Did you mean workers? It goes unindented.'],
      ['workers: 2\nWorkers: 3', ':2: workers is already set at'],
      ['workers: 0', ':1: workers must be a whole number from 1 to 256, not "0".'],
      ['claude:\n  timeout: 60', ':2: claude.timeout must be a duration with a unit'],
      ['claude:\n  timeout: 30d', 'from 1ms to 24d, not "30d"'],
      ['workqueue: {poll_interval: 0}', 'workqueue.poll_interval must be a duration'],
      ['workqueue: {selection_mode: toplevel}', 'not "toplevel". Did you mean top-level?'],
      ['budget: {max_usd: -1}', 'budget.max_usd must be a number of 0 or more'],
      ['budget: 5', ':1: budget must hold settings, such as "max_usd: …".'],
      ['verify: {commands: ""}', 'or [] for none'],
      ['verify:\n  commands:\n    - echo a: b', 'in quotes'],
      [
        'verify:\n  commands:\n    - ! grep TODO a',
        ':3: cannot read this as YAML. Put text that starts with "!" in quotes.',
      ],
      ['workspace:\n  copy: *.env', ':2: cannot read this as YAML. Put text that starts with "*" in quotes.'],
      ['workspace: {copy: [a/../../b]}', 'that stay inside it'],
      ['sandbox: {allow_domains: ["https://example.com"]}', 'must be a list of hosts'],
      ['claude:\n  extra_args: &a [*a]', 'not a list of lists'],
      ['claude:\n  extra_args: --name "a b"', 'must be a list'],
      ['claude:\n\ttimeout: 1m', ':2: cannot read this as YAML. Indent with spaces, not tabs.'],
      ['<<<<<<< HEAD\nworkers: 1\n=======\nworkers: 2\n>>>>>>> b', 'conflict markers'],
      ['prompt: a\nprompt_file: b', 'are both set'],
      ['paths: {log: .atari/state.json}', 'paths.log names the same file as paths.state'],
      ['#'.repeat(1024 * 1024 + 1), 'larger than the limit of 1 MB'],
    ].map(([text, message]) => ({ text, message })),
  )('is refused with $message', ({ text, message }) => {
    expect(() => fromFile(text)).toThrow(
      expect.objectContaining({ name: 'UsageError', message: expect.stringContaining(message) }),
    );
  });
});

describe('the project root', () => {
  test('is the real top of the checkout, unless a folder below has a configuration of its own', () => {
    const project = makeProject({ files: { 'src/.atari/atari.log': '', 'src/deep/a.txt': '' } });
    symlinkSync(project.path('src'), `${project.top}/link`);
    expect(findProjectRoot(`${project.top}/link/deep`)).toBe(project.root);
    project.write({ 'src/.atari/config.yaml': '' });
    expect(findProjectRoot(`${project.top}/link/deep`)).toBe(project.path('src'));
  });

  test('outside a repository is the nearest folder with a tracker', () => {
    const project = makeProject({ git: false, files: { 'a/.beads/issues.jsonl': '', 'a/b/c.txt': '' } });
    expect(findProjectRoot(project.path('a/b'))).toBe(project.path('a'));
  });
});
