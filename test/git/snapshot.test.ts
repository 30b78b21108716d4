import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { capture } from '../../src/audit/runs/capture.ts';
import { changedLines, snapshotCommit } from '../../src/git/snapshot-commit.ts';
import { isIntact } from '../../src/git/snapshot.ts';
import { makeProject } from '../support/fixtures.ts';
import type { Project } from '../support/project.ts';

const take = (project: Project, { folder = '', base = undefined as string | undefined } = {}) =>
  capture(
    { repo: join(project.root, folder), baseRef: base, globs: { paths: [], exclude: [] } },
    join(project.top, 'snapshot'),
  );
const paths = (files: { path: string }[] | null) => files?.map(({ path }) => path);

test('holds tracked files with their edits and untracked ones, but none that is ignored or deleted', async () => {
  const project = makeProject({ files: { 'a.js': 'old\n', 'gone.js': 'x\n', 'forced.log': 'x\n' } });
  expect((await take(project)).dirty).toBe(false);
  project.write({ '.gitignore': '*.log\n', 'a.js': 'new\nlines', 'new.js': '', 'other.log': 'x\n' });
  rmSync(project.path('gone.js'));
  const { files, dirty } = await take(project);
  expect([paths(files), dirty]).toEqual([['.gitignore', 'a.js', 'forced.log', 'new.js'], true]);
  expect([project.read('../snapshot/a.js'), files[1]!.lines]).toEqual(['new\nlines', 2]);
  expect(isIntact(project.path('../snapshot'), files)).toBe(true);
  project.write({ '../snapshot/a.js': 'tampered' });
  expect(isIntact(project.path('../snapshot'), files)).toBe(false);
});

test.each([true, false])('keeps odd names, and names what it leaves out (git: %s)', async (git) => {
  const odd = ['-rf', '__proto__', 'a\nb.js', 'my dir/é "q" $(x) *.js'];
  const project = makeProject({ git, files: Object.fromEntries(odd.map((name) => [name, 'x\n'])) });
  project.write({ 'logo.png': Buffer.from([1, 0, 2]), 'huge.js': 'x'.repeat(3 * 2 ** 20), '../outside/secret': 'x' });
  symlinkSync('../outside', project.path('folder-link'));
  symlinkSync('../outside/secret', project.path('file-link'));
  execFileSync('mkfifo', [project.path('pipe')]);
  const latin1 = process.platform === 'linux';
  if (latin1) writeFileSync(Buffer.from(project.path('caf\xe9.js'), 'latin1'), 'x\n');
  const { files, leftOut } = await take(project);
  expect(paths(files)).toEqual(odd);
  expect(Object.fromEntries(leftOut.map(({ path, reason }) => [path, reason]))).toEqual({
    'logo.png': 'binary',
    'huge.js': 'too_large',
    'folder-link': 'link',
    'file-link': 'link',
    ...(latin1 && { 'caf\ufffd.js': 'name' }),
    ...(!git && { pipe: 'special' }),
  });
});

test('does not follow a tracked folder that has become a link', async () => {
  const project = makeProject({ files: { 'a.js': 'x\n', 'lib/secret': 'x\n' } });
  project.write({ '../outside/secret': 'private\n' });
  rmSync(project.path('lib'), { recursive: true });
  symlinkSync('../outside', project.path('lib'));
  const { files, leftOut } = await take(project);
  expect(paths(files)).toEqual(['a.js']);
  expect(leftOut).toContainEqual({ path: 'lib/secret', reason: 'link' });
});

test('takes submodules in, and counts only what changed in them', async () => {
  const [project, library] = [makeProject(), makeProject({ files: { 'same.js': 'x\n', 'edited.js': 'x\n' } })];
  project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', library.root, 'lib');
  project.commit('Add a submodule');
  project.write({ 'lib/edited.js': 'y\n' });
  const { files, changes } = await take(project, { base: 'HEAD' });
  expect(paths(files)).toEqual(['.gitmodules', 'README.md', 'lib/edited.js', 'lib/same.js']);
  expect(changes).toEqual([{ path: 'lib/edited.js', patch: '@@ -1 +1 @@\n-x\n+y\n' }]);
});

test('compares a subfolder with the merge base, and takes converted line ends as no change', async () => {
  const project = makeProject({
    files: { 'app/crlf.js': 'x\n', 'app/a.js': 'x\n', 'app/gone.js': 'x\n', 'b.js': 'x\n' },
  });
  project.git('branch', 'change');
  project.commit('Later on main', { 'app/crlf.js': 'main\n' });
  project.git('switch', '-q', 'change');
  project.git('rm', '-q', 'app/gone.js');
  project.commit('Change', { 'app/a.js': 'y\n', 'b.js': 'y\n' });
  project.write({ 'app/crlf.js': 'x\r\n' });
  const { changes, deleted, dirty } = await take(project, { folder: 'app', base: 'main' });
  expect([paths(changes), deleted, dirty]).toEqual([['a.js'], ['gone.js'], false]);
});

test('takes a folder that the checkout around it ignores as a plain one', async () => {
  const project = makeProject({ files: { '.gitignore': 'vendor/\n', 'vendor/a.js': 'x\n' } });
  expect(await take(project, { folder: 'vendor' })).toMatchObject({ commit: null, files: [{ path: 'a.js' }] });
  await expect(take(project, { folder: 'vendor', base: 'main' })).rejects.toThrow('--base needs a git checkout');
});

test('refuses more than 5 GB or 200,000 files before it copies anything', async () => {
  const project = makeProject();
  project.write({ 'disk.img': '' });
  truncateSync(project.path('disk.img'), 6 * 2 ** 30);
  await expect(take(project)).rejects.toThrow('more than the limit of 5 GB');
  const blob = project.git('rev-parse', 'HEAD:README.md');
  const input = Array.from({ length: 200_000 }, (_, at) => `100644 ${blob}\tz${String(at).padStart(6, '0')}\n`).join(
    '',
  );
  execFileSync('git', ['update-index', '--index-info'], { cwd: project.root, env: project.env, input });
  await expect(take(project)).rejects.toThrow('more than the limit of 200,000 files');
  expect(readdirSync(project.top)).not.toContain('snapshot');
});

test("a commit's snapshot and diff obey neither its attributes nor the checkout's filters", async () => {
  const project = makeProject({ files: { 'a.js': 'one\ntwo\nthree\nfour\nfive\n' } });
  const base = project.git('rev-parse', 'HEAD');
  project.commit('Change', {
    'a.js': 'one\nTWO\nthree\nfour\nfive\nsix\n',
    '.gitattributes': '* -diff export-ignore filter=own\n',
  });
  project.git('config', 'filter.own.smudge', 'echo filtered');
  const commit = project.git('rev-parse', 'HEAD');
  const { folder, patches } = await snapshotCommit({ repo: project.root, base, commit }, project.home);
  expect(project.read(join(folder, 'a.js'))).toContain('TWO');
  expect(new Set(changedLines(patches.get('a.js')!))).toEqual(new Set([1, 2, 6]));
});
