// Files are stored as the user's own git would store them, in every kind of repository.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bash, beadOf, close, play } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { makeProject } from '../support/fixtures.ts';
import { findProgram, hasSandbox } from '../support/needs.ts';
import { changesOf, commitOf, runSteps } from './workspace-steps.ts';

const ROT13 = 'tr a-z n-za-m';
const allObjects = (project) => project.git('cat-file', '--batch-all-objects', '--batch');
const has = (program) => hasSandbox && findProgram(program) !== undefined;
const twoBeads = (edits, config) => ({
  beads: [{ id: 'a-1' }, { id: 'a-2' }],
  config: { sandbox: { enabled: true }, ...config },
  script: (request) => play(request, bash(edits[beadOf(request)]), close()),
});

function track(project, files) {
  project.write(files);
  project.git('add', ...Object.keys(files));
  project.git('commit', '-qm', 'Add files');
}

test.skipIf(!has('git-crypt'))(
  'git-crypt encrypts all that an agent adds, and its key stays out of reach (needs git-crypt and the sandbox)',
  async () => {
    const noKey = '! grep -rqs "GITCRYPTKE[Y]" .git "$(git config remote.origin.url)"';
    const edits = {
      'a-1':
        'echo plain-new >draft; git add draft; git commit -qm Draft; git mv draft secrets/new; git commit -qm Move',
      'a-2': `touch secrets/*; test -z "$(git status -s secrets)" && rm secrets/new && git checkout secrets/new &&
        echo plain-more >>secrets/old && git stash -q && git stash pop -q && git commit -qam More && ${noKey} || rm secrets/old`,
    };
    const { project, drain } = await makeDrain(
      twoBeads(edits, { verify: { commands: ['grep -q plain-old secrets/old', noKey] }, review: { mode: 'off' } }),
    );
    project.git('crypt', 'init');
    track(project, { '.gitattributes': 'secrets/** filter=git-crypt diff=git-crypt\n', 'secrets/old': 'plain-old\n' });
    const { code, stderr } = await drain();
    expect(code, stderr).toBe(0);
    expect(project.read('secrets/new') + project.read('secrets/old')).toBe('plain-new\nplain-old\nplain-more\n');
    expect(allObjects(project)).not.toContain('plain-');
  },
);

test.skipIf(!has('git-lfs'))(
  'Git LFS content reaches the gates and the store (needs git-lfs and the sandbox)',
  async () => {
    const edits = {
      'a-1': 'cat old.bin old.bin >new.bin',
      'a-2': 'git lfs track "*.dat"; cp new.bin copy.dat; echo more >>copy.dat',
    };
    const verify = { commands: ['grep -q content old.bin && ! grep -qs git-lfs *.bin *.dat'] };
    const { project, drain } = await makeDrain(twoBeads(edits, { verify }));
    project.git('lfs', 'install', '--local');
    track(project, { '.gitattributes': '*.bin filter=lfs -text\n', 'old.bin': 'content\n' });
    const { code, stderr } = await drain();
    expect(code, stderr).toBe(0);
    expect(project.read('copy.dat')).toBe('content\ncontent\nmore\n');
    for (const name of ['new.bin', 'copy.dat']) expect(project.git('show', `main:${name}`)).toContain('oid sha256:');
    expect(project.git('lfs', 'fsck')).toContain('OK');
  },
);

test('a file that cannot be filtered is left out, and the rest is saved', () => {
  const project = makeProject();
  project.git('config', 'filter.hide.clean', ROT13);
  project.git('config', 'filter.hide.smudge', ROT13);
  project.git('config', 'filter.broken.clean', 'false');
  commitOf(project, {
    '.gitattributes': '*.key filter=hide\n*.bad filter=broken\n*.locked filter=git-crypt\n',
    'a.key': 'one',
  });
  const agents = ['echo plain >b.bad', 'echo plain >b.locked', 'echo plain >>a.key; echo >.gitattributes'];
  const outcomes = runSteps(project, {}, ...agents.map((agent) => ({ agent: `touch work; ${agent}` })));
  expect(outcomes.map(({ leftOut }) => leftOut.map(({ path }) => path).join())).toEqual(['b.bad', 'b.locked', 'a.key']);
  for (const { commit } of outcomes) expect(changesOf(project, commit)).toContain('A work');
  expect(allObjects(project)).not.toContain('plain');
});

test("the repository's own line endings and attributes apply, and only confined git runs its filters", () => {
  const project = makeProject({ files: { 'a.txt': 'a\n' } });
  project.git('config', 'core.autocrlf', 'true');
  project.git('config', 'filter.hide.clean', `touch "$HOME/ran"; ${ROT13}`);
  project.write({ '.git/info/attributes': '*.key filter=hide\n' });
  const agent = `printf 'b\\r\\n' >b.txt; printf plain >a.key; wc -c <a.txt
    ATARI_FILTERS= git add a.key || test ! -e "$HOME/ran"; test ! -e "$HOME/ran"`;
  const [{ commit, stdout }] = runSteps(project, {}, { agent });
  expect(stdout).toBe('3\n');
  expect(project.git('cat-file', '-s', `${commit}:b.txt`)).toBe('2');
  expect(project.git('cat-file', 'blob', `${commit}:a.key`)).toBe('cynva');
});

test('a filter whose script an agent could rewrite is refused by name', async () => {
  const { project, drain } = await makeDrain({
    files: { '.gitattributes': '*.key filter=hide\n', 'tools/hide.sh': ROT13 },
  });
  project.git('config', 'filter.hide.smudge', 'sh ./tools/hide.sh');
  expect(await drain()).toMatchObject({ code: 2, stderr: expect.stringContaining('hide runs tools/hide.sh') });
});

test.skipIf(!hasSandbox)('a partial, sparse clone is drained (needs bubblewrap and socat)', async () => {
  const edits = { 'a-1': 'echo more >>far/file; git commit -qam More', 'a-2': 'cp far/file copy' };
  const { project, drain } = await makeDrain(twoBeads(edits, { verify: { commands: ['grep -q new far/file'] } }));
  track(project, { 'far/file': 'old\n' });
  track(project, { 'far/file': 'new\n' });
  const origin = `${project.top}/origin`;
  project.git('config', 'uploadpack.allowFilter', 'true');
  renameSync(project.root, origin);
  const options = { env: project.env, stdio: 'pipe' } as const;
  const identity = ['-c', 'user.name=a', '-c', 'user.email=a@example.invalid'];
  execFileSync(
    'git',
    ['clone', '--filter=blob:none', '--sparse', ...identity, `file://${origin}`, project.root],
    options,
  );
  for (const name of ['.atari', '.beads']) renameSync(`${origin}/${name}`, project.path(name));
  const { code, stderr } = await drain();
  expect(code, stderr).toBe(0);
  expect(project.read('copy')).toBe('new\nmore\n');
  expect(project.has('far')).toBe(false);
});

const newGit = process.env.ATARI_TEST_NEW_GIT ?? findProgram('git');
const hasReftable = /ref-format/.test(spawnSync(newGit, ['init', '-h'], { encoding: 'utf8', env: {} }).output.join());

test.skipIf(!hasReftable)("with reftable, a bead finds none of the last one's refs (needs git 2.45)", async () => {
  const edits = { 'a-1': 'touch one; git branch left; git tag left', 'a-2': 'git for-each-ref >refs' };
  const { project, drain } = await makeDrain(twoBeads(edits, { sandbox: { enabled: false } }));
  project.env.PATH = `${dirname(newGit)}:${project.env.PATH}`;
  project.git('config', '--global', 'init.defaultRefFormat', 'reftable');
  project.git('refs', 'migrate', '--ref-format=reftable');
  await drain();
  expect(landed(project)).toEqual(['a-1', 'a-2']);
  expect(project.read('refs')).not.toMatch(/left|a-1/);
});

test("a workspace has the repository's tags and branches as they are now, and nothing of the last session's", () => {
  const project = makeProject();
  runSteps(project, {}, { agent: 'git branch left; git tag left; git pack-refs --all' });
  commitOf(project, { later: '' });
  project.git('tag', 'v1');
  project.git('branch', 'feature');
  const [{ stdout }] = runSteps(project, {}, { agent: 'git for-each-ref --format="%(refname) %(subject)"' });
  const refs = [
    'atari/start',
    'heads/atari/s-0',
    'heads/main',
    'remotes/origin/HEAD',
    'remotes/origin/feature',
    'remotes/origin/main',
    'tags/v1',
  ];
  expect(stdout).toBe(refs.map((ref) => `refs/${ref} Change\n`).join(''));
});

describe('the top of a project', () => {
  test('is a subfolder with its own tracker, and a drain there says why it cannot run', async () => {
    const { project } = await makeDrain();
    const cwd = project.path('app');
    mkdirSync(cwd);
    for (const name of ['.atari', '.beads']) renameSync(project.path(name), `${cwd}/${name}`);
    await project.run(['bead', 'add', 'Another'], { cwd });
    expect(project.lines('app/.beads/issues.jsonl')).toHaveLength(2);
    for (const command of ['doctor', 'start']) {
      const { code, stdout, stderr } = await project.run([command], { cwd });
      expect(code).toBe(2);
      expect(stdout + stderr).toContain('is a subfolder of the repository');
    }
    expect(project.has('.beads')).toBe(false);
  });

  test('is not a folder whose .git is no repository', async () => {
    const project = makeProject();
    rmSync(project.path('.git'), { recursive: true });
    mkdirSync(`${project.top}/.git`);
    await project.run(['init']);
    expect([project.has('.atari'), project.has('../.atari')]).toEqual([true, false]);
  });
});
