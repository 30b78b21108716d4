import { execFileSync, spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { configSchema } from '../../../src/config/schema.ts';
import { landed } from '../../support/drain.ts';
import { findProgram, hasSandbox } from '../../support/needs.ts';
import { makeLanding, never, writeScripts } from '../support.ts';

const SCAN = 'if git diff --cached -- "*.txt" | grep "^+.*LEAK"; then exit 1; fi';
const refusedWith = (text) => ({ kind: 'needs_repair', advice: expect.stringContaining(text) });

test('the tree and the message are those that git commit makes with the same hooks', async () => {
  const { project, change, lander } = await makeLanding({ files: { 'notes.md': 'old\n', 'gone.txt': 'x\n' } });
  project.git('config', 'team.ticket', "T'1");
  writeScripts(project, {
    '.git/hooks/pre-commit': `test -z "$CI" && sed -i s/var/let/ a.js && git diff --cached --name-status >staged.list &&
      git add a.js staged.list && echo unstaged >notes.md`,
    '.git/hooks/prepare-commit-msg': 'sed -i "1s/^/[$(git config team.ticket) $2] /" "$1"',
    '.git/hooks/commit-msg': 'echo "Change-Id: I1" >>"$1"',
    '.git/hooks/post-commit': 'touch "$HOME/post-commit"',
  });
  const work = change('a-1', { 'a.js': 'var a\n', 'gone.txt': null }, { summary: "It's $(done) — `now`\n# kept" });
  const { commit } = await lander.submit(work, never);
  expect(project.has(`${project.home}/post-commit`)).toBe(false);

  project.git('reset', '-q', '--hard', 'HEAD^');
  project.git('cherry-pick', '-n', work.work.head);
  project.git('commit', '-qm', `Task a-1\n\n${work.summary}\n\nBead: a-1`);
  const shown = (name) => project.git('log', '-1', '--format=%T %an %ae %B', name);
  expect(shown(commit)).toBe(shown('HEAD'));
  expect(shown(commit)).toContain("[T'1 message] Task a-1");
});

test('a subject comes from the agent or the template, and the trailer outlives a hook that rewrites the message', async () => {
  const { project, submit, open, change } = await makeLanding();
  writeScripts(project, {
    '.git/hooks/commit-msg': 'grep -qE "^(feat|task): " "$1" && printf "\\nChecked.\\n" >>"$1"',
  });
  expect(await submit('a-1')).toMatchObject(refusedWith('The commit-msg hook ended with exit code 1'));
  await submit('a-1', undefined, { subject: 'feat: add a file', summary: 'word '.repeat(20) });
  expect(project.git('log', '-1', '--format=%b')).toContain(`${'word '.repeat(13)}word\n${'word '.repeat(5)}word\n`);
  const config = (landing) => ({ config: configSchema.parse({ landing, sandbox: { enabled: false } }) });
  await open(config({ subject: '{{.BeadType}}: {{.Subject}} ({{ .beadid }})' })).submit(change('a-2'), never);
  await open(config({ hooks: false })).submit(change('a-3'), never);
  expect(project.git('log', '-3', '--format=%s')).toBe('Task a-3\ntask: Task a-2 (a-2)\nfeat: add a file');
  expect(landed(project)).toEqual(['a-1', 'a-2', 'a-3']);
  expect(() => config({ subject: '{{.Titel}}' })).toThrow('{{.BeadTitle}}');
});

const LAYOUTS = {
  'a tracked core.hooksPath': (project) => {
    writeScripts(project, { 'tools/hooks/pre-commit': '. "$(dirname "$0")/scan.sh"', 'tools/hooks/scan.sh': SCAN });
    project.git('config', 'core.hooksPath', 'tools/hooks');
    return 'tools/hooks/scan.sh';
  },
  "stubs in an ignored folder, as husky's": (project) => {
    writeScripts(project, { '.husky/_/pre-commit': 'sh -e "$(dirname "$(dirname "$0")")/pre-commit"' });
    project.write({ '.husky/_/.gitignore': '*', '.husky/pre-commit': SCAN });
    project.git('config', 'core.hooksPath', '.husky/_');
    return '.husky/pre-commit';
  },
  'a link to a tracked script': (project) => {
    writeScripts(project, { 'scripts/scan': SCAN });
    symlinkSync('../../scripts/scan', project.path('.git/hooks/pre-commit'));
    return 'scripts/scan';
  },
  'a folder in the home, which runs a tracked script': (project) => {
    writeScripts(project, { [`${project.home}/hooks/pre-commit`]: 'exec ./scripts/scan.sh', 'scripts/scan.sh': SCAN });
    project.git('config', '--global', 'core.hooksPath', '~/hooks');
    return 'scripts/scan.sh';
  },
};

test.for(Object.keys(LAYOUTS))("with %s, the user's version judges a change that edits the hook", async (layout) => {
  const { project, submit } = await makeLanding();
  const script = LAYOUTS[layout](project);
  project.commit('Add hooks');
  expect(await submit('a-1', { [script]: 'exit 0\n', 'a.txt': 'LEAK\n' })).toMatchObject(refusedWith('+LEAK'));
  expect(await submit('a-1', { [script]: 'exit 1\n', 'a.txt': 'fine\n' })).toMatchObject({ kind: 'landed' });
  expect(project.git('show', '--name-only', '--format=').split('\n').sort()).toEqual(['a.txt', script].sort());
  expect(project.read(script)).toBe('exit 1\n');
});

test('a hook that lacks its program is named before any work, but not one that refuses an empty commit', async () => {
  const { project, lander } = await makeLanding();
  writeScripts(project, { '.git/hooks/pre-commit': 'git diff --cached --name-only | grep CHANGELOG' });
  expect(await lander.checkTip(never)).toBeUndefined();
  writeScripts(project, { '.git/hooks/commit-msg': 'no-such-linter "$1"', '.git/hooks/pre-commit': '' });
  expect((await lander.checkTip(never)).message).toMatch(/no-such-linter[^]*landing.hooks/);
});

test.skipIf(!hasSandbox)('a hook is confined (needs bubblewrap and socat)', async () => {
  const { project, submit } = await makeLanding({ config: { sandbox: { enabled: true } } });
  writeScripts(project, { '.git/hooks/commit-msg': `touch '${project.root}/outside'; echo "Seen: yes" >>"$1"` });
  expect(await submit('a-1')).toMatchObject({ kind: 'landed' });
  expect([project.has('outside'), project.git('log', '-1', '--format=%(trailers:key=Seen)')]).toEqual([
    false,
    'Seen: yes',
  ]);
});

const KEYS = {
  gpg: (project, passphrase) => {
    const { env } = project;
    onTestFinished(() => void spawnSync('gpgconf', ['--kill', 'gpg-agent'], { env }));
    const args = ['--batch', '--pinentry-mode=loopback', `--passphrase=${passphrase}`, '--quick-gen-key'];
    execFileSync('gpg', [...args, 'Test User <test@example.invalid>', 'ed25519'], { env, stdio: 'ignore' });
    spawnSync('gpgconf', ['--reload', 'gpg-agent'], { env });
  },
  'ssh-keygen': (project, passphrase) => {
    const key = `${project.home}/key`;
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', passphrase, '-f', key], { env: project.env });
    project.write({ [`${key}.allowed`]: `test@example.invalid ${project.read(`${key}.pub`)}` });
    project.git('config', 'gpg.format', 'ssh');
    project.git('config', 'user.signingKey', key);
    project.git('config', 'gpg.ssh.allowedSignersFile', `${key}.allowed`);
  },
};

for (const [program, makeKey] of Object.entries(KEYS)) {
  describe.skipIf(!findProgram(program))(`with commit.gpgsign (needs ${program})`, () => {
    test('each commit of a stack is signed', async () => {
      const { project, lander, change } = await makeLanding();
      makeKey(project, '');
      project.git('config', 'commit.gpgsign', 'yes');
      expect(await lander.checkTip(never)).toBeUndefined();
      await Promise.all([change('a-1'), change('a-2')].map((each) => lander.submit(each, never)));
      expect(project.git('log', '--format=%G?')).toBe('G\nG\nN');
    });

    test('a locked key is refused at the start, and nothing lands unsigned', async () => {
      const { project, lander, submit } = await makeLanding();
      makeKey(project, 'a passphrase');
      project.git('config', 'commit.gpgsign', 'true');
      const outage = { cause: 'setup', message: expect.stringContaining('cannot sign unattended') };
      expect(await lander.checkTip(never, { skipGates: true })).toEqual(outage);
      expect(await submit('a-1')).toEqual({ kind: 'outage', outage });
    });
  });
}
