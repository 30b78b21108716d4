import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, truncateSync } from 'node:fs';
import * as fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ReaderFolder } from '../../../src/runners/api/tools/folder.ts';
import { Toolbox } from '../../../src/runners/api/tools/toolbox.ts';
import { makeProject } from '../../support/fixtures.ts';
import { hasSandbox } from '../../support/needs.ts';

const ALL = ['Read', 'Grep', 'Glob', 'Bash', 'Outline', 'FindCallers'];

function openTools(files: Record<string, string>, limit = 10_000) {
  const project = makeProject({ git: false, files });
  const stop = new AbortController();
  const folder = new ReaderFolder(project.root, [project.path('.env')]);
  const toolbox = new Toolbox(ALL, { folder, limit, signal: stop.signal }, []);
  onTestFinished(() => toolbox.close());
  const use = (name: string, input: any) => toolbox.run({ type: 'toolCall', id: '1', name, arguments: input });
  return { project, stop, use, text: async (name: string, input: object) => (await use(name, input)).text };
}

function withWaysOut() {
  const tools = openTools({ 'src/app.js': 'inside();\n', '.env': 'PRIVATE=1\n', '.git/config': 'PRIVATE\n' });
  const { project } = tools;
  project.write({
    [`${project.home}/private.js`]: 'PRIVATE();\n',
    [`${project.root}-twin/private.js`]: 'PRIVATE();\n',
  });
  const links = {
    'file.js': `${project.home}/private.js`,
    out: project.home,
    up: '..',
    loop: 'loop',
    alias: '.env',
    'own.js': 'src/app.js',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, project.path(name));
  execFileSync('mkfifo', [project.path('pipe.js')], { env: project.env });
  return tools;
}

test('no path or link leads outside or to the hidden file, and a pipe is not opened', async () => {
  const { project, use, text } = withWaysOut();
  const paths = [
    `${project.home}/private.js`,
    project.home,
    '../home/private.js',
    '../project-twin/private.js',
    `${project.root}-twin`,
    '..',
    'file.js',
    'out',
    'out/private.js',
    'up/home',
    'loop',
    '.env',
    'alias',
    'src/../.env',
    'pipe.js',
    'src/app.js\0',
    '-',
    '--files',
  ];
  for (const path of paths) {
    for (const tool of ['Read', 'Grep', 'Glob', 'Outline', 'FindCallers']) {
      const output = await use(tool, { file_path: path, path, pattern: '.*', name: 'PRIVATE', output_mode: 'content' });
      expect(output, `${tool} ${path}`).toMatchObject({ isError: true, text: expect.not.stringContaining('PRIVATE') });
    }
  }
  expect(await use('Read', { file_path: 'own.js' })).toEqual({
    text: '1\tinside();',
    shown: { path: 'src/app.js', from: 1, to: 1 },
  });
  for (const glob of ['*', '**', '../**', '../home/*', `${project.home}/*`, 'out/*', '.env', '.git/*', '{..,out}/**']) {
    expect(await text('Glob', { pattern: glob })).toMatch(/^(src\/app\.js|Nothing matches\.)$/);
    expect(await text('Grep', { pattern: 'PRIVATE', glob })).toBe('Nothing matches.');
  }
});

test('whatever path is put together, only the folder is found', async () => {
  const { project } = withWaysOut();
  const folder = new ReaderFolder(project.root, [project.path('.env')]);
  const part = fc.constantFrom(
    '..',
    '.',
    '',
    'src',
    'up',
    'out',
    'home',
    'project',
    'private.js',
    'app.js',
    'own.js',
    'alias',
  );
  const property = fc.property(fc.array(part, { maxLength: 6 }), (parts) => {
    let text = 'inside();\n';
    try {
      ({ text } = folder.read(parts.join('/'), 1));
    } catch {
      // A refusal is always safe.
    }
    return text === 'inside();\n';
  });
  await expect(fc.assert(property, { seed: 1, numRuns: 2000 })).resolves.toBeUndefined();
});

test('a pattern is never an option, cannot stall, and says when it is wrong', async () => {
  const { use, text } = openTools({
    'a.txt': `--pre=sh\n${'a'.repeat(200_000)}!\n`,
    '-': 'dash\n',
    'nul.js': '\0hidden\n',
  });
  expect(await text('Grep', { pattern: '--pre=sh' })).toBe('a.txt');
  expect(await text('Grep', { pattern: 'dash', path: '-' })).toBe('-');
  expect(await text('Grep', { pattern: 'hidden' })).toBe('nul.js');
  expect(await text('Grep', { pattern: '^(a+)+$' })).toBe('Nothing matches.');
  expect(await text('Glob', { pattern: `${'*a'.repeat(40)}b` })).toBe('Nothing matches.');
  for (const pattern of ['(', '(a)\\1', '((a{1000}){1000}){1000}', 'a\0']) {
    expect(await use('Grep', { pattern })).toMatchObject({ isError: true });
  }
  expect(await use('Grep', {})).toMatchObject({ isError: true, text: expect.stringContaining('pattern') });
});

test('searches take a folder, a glob and context, and say what they left out', async () => {
  const { project, text } = openTools({
    'app/[id]/lib/a.ts': 'one\nTwo\nthree\n',
    'app/b.js': 'two\n',
    'big.log': 'row\n'.repeat(300_000),
  });
  expect(
    await text('Grep', { pattern: 'two', '-i': true, '-B': '1', glob: '*.ts', output_mode: 'content', path: null }),
  ).toBe('app/[id]/lib/a.ts-1-one\napp/[id]/lib/a.ts:2:Two');
  for (const input of [
    { pattern: 'lib/*.ts', path: 'app/[id]' },
    { pattern: './app/**/*.ts' },
    { pattern: project.path('app/**/*.ts') },
  ]) {
    expect(await text('Glob', input)).toBe('app/[id]/lib/a.ts');
  }
  expect(await text('Grep', { pattern: 'row', output_mode: 'content', head_limit: 1 })).toMatch(
    /^big.log:1:row\n\nThese are 1 of over \d+ lines\.$/,
  );
});

test('Read reports only whole lines as shown, and refuses a huge file', async () => {
  const { project, use } = openTools(
    { 'dos.js': '\ufeffa\r\nb\r\n', 'empty.js': '', 'wide.js': `short\n${'x'.repeat(200)}\n`, 'huge.js': '' },
    100,
  );
  truncateSync(project.path('huge.js'), 2 ** 32);
  mkdirSync(project.path('folder'));
  expect(await use('Read', { file_path: 'dos.js' })).toMatchObject({ text: '1\ta\n2\tb', shown: { from: 1, to: 2 } });
  expect(await use('Read', { file_path: 'empty.js' })).toMatchObject({ shown: { from: 1, to: 0 } });
  expect(await use('Read', { file_path: 'wide.js' })).toMatchObject({
    text: expect.stringContaining('Offset 2'),
    shown: { to: 1 },
  });
  expect(await use('Read', { file_path: 'wide.js', offset: 2 })).not.toHaveProperty('shown');
  for (const input of [{ file_path: 'huge.js' }, { file_path: 'folder' }, { file_path: 'dos.js', offset: 3 }]) {
    expect(await use('Read', input)).toMatchObject({ isError: true });
  }
});

test.each([
  ['a.js', 'function save(x) {}\nconst handle = async () => {\n  db.save(1); // save\n};'],
  ['a.ts', 'function save<T>(x: T) {}\nclass A { handle = () => {\n  this.db?.save<number>(1); // save\n}}'],
  ['a.tsx', 'const save = function (x) {};\nexport function handle() {\n  return <b>{save(1)}</b>; // save\n}'],
  ['a.py', 'def save(x): pass\nasync def handle():\n  db.save("é") # save'],
  ['a.go', 'package a; func save(x int) {}\nfunc (s *S) handle() {\n  db.save(1) // save\n}'],
  ['A.java', 'class A { void save(int x) {}\nvoid handle() {\n  db.save(1); // save\n}}'],
  ['a.rs', 'fn save(x: u8) {}\nimpl A { fn handle() {\n  db::save(1); // save\n}}'],
  ['a.c', 'static char *save(int x) { return 0; }\nint handle(struct s *p) {\n  return p->save(1); // save\n}'],
  ['a.cpp', 'void A::save(int x) {}\nint &handle() {\n  db::save(1); // save\n}'],
  ['A.cs', 'class A { void save(int x) {}\nvoid handle() {\n  db.save(1); // save\n}}'],
  ['a.php', '<?php function save($x) {}\nfunction handle() {\n  $db->save(1); // save\n}'],
  ['a.rb', 'def save(x) end\ndef self.handle\n  db.save 1 # save\nend'],
  ['a.sh', 'save() { :; }\nhandle() {\n  save 1 # save\n}'],
])('definitions and calls are found in %s', async (name, code) => {
  const { text } = openTools({ [name]: code });
  expect((await text('FindCallers', { name: 'db.save()' })).split('\n')).toEqual([
    expect.stringContaining(`${name}:1: definition`),
    expect.stringMatching(/:3: call in (\w+ > )?handle: /),
  ]);
  expect(await text('Outline', { file_path: name })).toMatch(/^1-1 .*save[^]*^2-\d .*handle/m);
});

test('a name that is passed on, or stands in a file that is not parsed, is a mention', async () => {
  const { use, text } = openTools({ 'routes.js': 'app.get("/", save);\nsaveAll();\n', 'jobs.yaml': 'run: save\n' });
  expect(await text('FindCallers', { name: 'save' })).toBe(
    'jobs.yaml:1: mention (not parsed): run: save\nroutes.js:1: mention at the top level: app.get("/", save);',
  );
  expect(await use('Outline', { file_path: 'jobs.yaml' })).toMatchObject({ isError: true });
});

test('code that is nested without end, or repeats a name, gives a bounded result and harms no later parse', async () => {
  const { text } = openTools({
    'deep.js': `${'f(()=>'.repeat(30_000)}1${')'.repeat(30_000)}`,
    'chain.js': `${'a.'.repeat(30_000)}f(${'!'.repeat(30_000)}f)`,
    'broken.cpp': '<a<(['.repeat(200_000),
    'plain.js': 'function g() {}',
  });
  for (const file_path of ['deep.js', 'chain.js', 'broken.cpp']) {
    expect((await text('Outline', { file_path })).length).toBeLessThan(11_000);
    expect((await text('FindCallers', { name: 'f', path: file_path })).length).toBeLessThan(11_000);
  }
  expect(await text('Outline', { file_path: 'plain.js' })).toBe('1-1 function g() {}');
});

describe.skipIf(!hasSandbox)('Bash (needs bubblewrap and socat)', () => {
  test('follows no link outside, is stopped when it floods, and ends with the session', async () => {
    const { use, text, stop } = withWaysOut();
    expect(await text('Bash', { command: 'cat src/app.js file.js out/private.js .env ../home/private.js' })).toMatch(
      /^(?![^]*PRIVATE)[^]*inside/,
    );
    expect(await text('Bash', { command: 'yes' })).toMatch(/^(y\n)+[^]*printed too much\.$/);
    expect(await use('Bash', { command: 'echo no >&2; exit 3' })).toEqual({ text: 'Exit code 3\nno', isError: true });
    const sleeping = use('Bash', { command: 'sleep 600' });
    stop.abort();
    expect(await sleeping).toMatchObject({ isError: true });
  });
});
