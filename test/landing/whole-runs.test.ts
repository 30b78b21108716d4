// Landing as a user meets it, through the real command and a scripted agent.
import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import { bash, close, diligent, play, release } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { findProgram, hasSandbox } from '../support/needs.ts';
import { hasRedis } from '../support/redis.ts';
import { useCluster } from '../remote/harness.ts';
import { writeScripts } from './support.ts';

const repairs = (events) => events('session.start').filter(({ purpose }) => purpose === 'repair');
/** Runs one command in each session, and then closes the bead. */
const sessions =
  (...commands) =>
  (request) =>
    play(request, bash(commands[request.prompts.length - 1] ?? 'true'), close());

test('what a gate rewrites lands rewritten, and doctor spares start its own run of the gates', async () => {
  const { project, drain, events } = await makeDrain({
    files: { 'a.js': 'let a\n' },
    config: { verify: { commands: ['echo >>"$HOME/runs"; sed -i s/var/let/ *.js', '! grep var *.js'] } },
    script: sessions('echo var b >b.js'),
  });
  expect((await project.run(['doctor'])).code).toBe(0);
  expect((await drain()).code).toBe(0);
  expect(project.git('show', 'main:b.js')).toBe('let b');
  expect(project.read(`${project.home}/runs`)).toHaveLength(3);
  expect(repairs(events)).toEqual([]);
});

test('twelve good beads land behind a gate that fails every third run, with no repair, and the gate is reported', async () => {
  const gate = `flock "$HOME/runs" sh -c 'echo >>"$HOME/runs"; test $(($(wc -l <"$HOME/runs") % 3)) != 1'`;
  const { project, drain, events } = await makeDrain({
    beads: Array.from({ length: 12 }, (_, index) => ({ id: `a-${index + 1}` })),
    config: { verify: { commands: [gate] } },
    script: diligent,
  });
  expect(await drain('--workers', '3')).toMatchObject({ code: 0, stderr: expect.stringContaining('is flaky') });
  expect(landed(project)).toHaveLength(12);
  expect(repairs(events)).toEqual([]);
  expect(events('gate.flaky')[0]).toMatchObject({ command: gate });
});

test('a bead that makes a gate flaky does not land by trying again', async () => {
  const { project, drain, comments } = await makeDrain({
    config: { verify: { commands: ['! test -e race.sh || sh race.sh'], repair_attempts: 1 } },
    script: sessions(`echo 'rmdir "$HOME/odd" || ! mkdir "$HOME/odd"' >race.sh`),
  });
  expect((await drain()).code).toBe(5);
  expect(landed(project)).toEqual([]);
  expect(comments('a-1')).toContain('flaky');
});

test('a huge file, markers and a secret are sent back in turn, and the secret is in no log, comment or landed commit', async () => {
  const token = 'k3J9xq7Lm2Zp8Wv4';
  const { project, drain, model } = await makeDrain({
    config: { verify: { repair_attempts: 3 } },
    script: sessions(
      'truncate -s 51M huge.bin',
      `rm huge.bin; printf '%s\\n' '<<<<<<< Updated upstream' a ======= b '>>>>>>> Stashed changes' >a.txt`,
      `printf '%s%s' ${token.slice(0, 8)} ${token.slice(8)} >a.txt`,
      'echo fine >a.txt',
    ),
  });
  project.env.NPM_TOKEN = token;
  expect((await drain()).code).toBe(0);
  const [, ...advice] = model.requests.at(-1).prompts;
  expect(advice).toEqual(
    ['huge.bin', 'conflict markers in a.txt', 'NPM_TOKEN'].map((text) => expect.stringContaining(text)),
  );
  const written = [
    project.git('log', '-p', 'main'),
    project.read('.atari/atari.log'),
    project.read('.beads/issues.jsonl'),
  ];
  expect([...written, ...advice].join()).not.toContain(token);
});

test('a bead whose only change is under .atari is kept for a person, and is not closed', async () => {
  const { project, drain, comments } = await makeDrain({
    files: { '.atari/prompt.md': 'old\n' },
    config: { backoff: { max_failures: 5 }, verify: { repair_attempts: 1 } },
    script: sessions('echo new >.atari/prompt.md'),
  });
  expect((await drain()).code).toBe(5);
  expect(project.bead('a-1').status).toBe('blocked');
  expect(comments('a-1')).toContain('.atari/prompt.md');
  expect(project.git('show', 'atari/a-1:.atari/prompt.md')).toBe('new');
});

test("a bead begun on one branch and finished on another, without the state file, brings none of the first's commits", async () => {
  let finishes = false;
  const { project, drain } = await makeDrain({
    script: (request) => (finishes ? play(request, close()) : play(request, bash('touch work.txt'), release('Later.'))),
  });
  project.git('switch', '-qc', 'feature');
  project.write({ 'feature.txt': '' });
  project.git('add', 'feature.txt');
  project.git('commit', '-qm', 'Feature');
  expect((await drain()).code).toBe(5);
  project.git('switch', '-q', 'main');
  project.git('branch', '-qD', 'feature');
  project.git('clean', '-qfdX');
  project.setBeads([{ id: 'a-1' }]);
  finishes = true;
  expect((await drain()).code).toBe(0);
  expect(project.git('ls-files')).toBe('README.md\nwork.txt');
  expect(project.git('for-each-ref', 'refs/atari', 'refs/heads/atari')).toBe('');
});

describe.skipIf(!hasSandbox || !findProgram('ssh-keygen'))('(needs bubblewrap, socat and ssh-keygen)', () => {
  test('a missing signing key stops the start; with it, the commit is signed and has passed the hooks', async () => {
    const { project, drain, model } = await makeDrain({
      config: { sandbox: { enabled: true } },
      script: (request) =>
        [
          () => play(request, bash('echo PASSWORD=x >a.txt'), close()),
          () => play(request, bash('echo fine >a.txt'), close()),
          () => play(request, call('mcp__atari__close_bead', { summary: 'Added.', subject: 'feat: add a file' })),
        ][request.prompts.length - 1](),
    });
    writeScripts(project, {
      '.git/hooks/pre-commit': '! git diff --cached | grep PASSWORD',
      '.git/hooks/commit-msg': 'grep -q "^feat: " "$1" || { echo Not conventional; exit 1; }',
    });
    const key = `${project.home}/key`;
    const settings = { 'commit.gpgsign': 'true', 'gpg.format': 'ssh', 'user.signingKey': key };
    for (const setting of Object.entries(settings)) project.git('config', ...setting);
    expect(await drain()).toMatchObject({ code: 2, stderr: expect.stringContaining('commit.gpgsign') });
    expect(model.requests).toEqual([]);

    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key], { env: project.env });
    expect((await drain()).code).toBe(0);
    expect(model.requests.at(-1).prompts.slice(1).join()).toMatch(/\+PASSWORD[^]*Not conventional/);
    expect(project.git('cat-file', 'commit', 'main')).toMatch(/BEGIN SSH SIGNATURE[^]*feat: add a file/);
  });
});

test.skipIf(!hasRedis)('on a remote worker, the edits of hooks and gates land too (needs redis-server)', async () => {
  const { project, drain } = await makeDrain({
    files: { 'a.js': '' },
    config: { verify: { commands: ['sed -i s/var/let/ a.js'] } },
    script: sessions('echo var a >a.js'),
  });
  writeScripts(project, { '.git/hooks/commit-msg': 'echo "Change-Id: I1" >>"$1"' });
  await (await useCluster(project)).worker('a');
  expect((await drain()).code).toBe(0);
  expect(project.git('show', 'main')).toMatch(/Bead: a-1\s+Change-Id: I1[^]*\+let a/);
});
