import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { bash, beadOf, close, diligent, play, silence, write } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { findProgram } from '../support/needs.ts';
import { isAlive } from '../support/processes.ts';
import { until } from '../support/project.ts';

/** Writes a file and then hangs; when resumed, closes the bead. */
const hangsOnce = (request) =>
  request.prompts.length === 1 ? play(request, write('half.txt'), silence) : play(request, close());

test('stop --force ends our whole tree, even a child that ignores TERM, and no other Claude Code', async () => {
  const stubborn = `sh -c 'trap "" TERM; setsid sleep 600 & echo $$ $! $PPID >$HOME/pids; while :; do sleep 1; done'`;
  const { project } = await makeDrain({ script: (request) => play(request, bash(stubborn)) });
  const packages = join(import.meta.dirname, '../../node_modules/@anthropic-ai');
  const binary = join(
    packages,
    readdirSync(packages).find((name) => name.startsWith('claude-agent-sdk-')),
    'claude',
  );
  const args = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];
  const unrelated = spawn(binary, args, { cwd: project.root, env: project.env });
  onTestFinished(() => void unrelated.kill('SIGKILL'));
  const { done } = project.start(['start']);
  const file = `${project.home}/pids`;
  const pids = (await until(() => project.has(file) && project.read(file).trim())).split(' ').map(Number);
  expect(await project.run(['stop', '--force'])).toMatchObject({ code: 0, stdout: 'Stopped.\n' });
  expect(pids.filter(isAlive)).toEqual([]);
  expect(isAlive(unrelated.pid)).toBe(true);
  expect((await done).code).toBe(5);
  expect(project.bead('a-1').status).toBe('open');
  unrelated.kill('SIGKILL');
  await once(unrelated, 'exit');
});

test("after SIGKILL the agent stops spending, ours continues once, and a person's bead is untouched", async () => {
  const { project, model, drain, events, status } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2', status: 'in_progress', assignee: 'sam' }],
    script: (request) => {
      if (request.prompts.length > 1) return play(request, close());
      return request.turn === 0
        ? bash('echo $PPID >$HOME/agent; echo half >half.txt')
        : { ...bash('true'), delayMs: 300 };
    },
  });
  const theirs = project.bead('a-2');
  const first = project.start(['start']);
  await until(() => model.requests.length >= 3);
  first.child.kill('SIGKILL');
  await until(() => !isAlive(Number(project.read(`${project.home}/agent`))));
  await sleep(100);
  const paid = model.requests.length;
  await sleep(1000);
  expect(model.requests).toHaveLength(paid);
  expect(await status()).toMatchObject({ state: 'stopped', reason: expect.stringContaining('killed') });

  expect((await drain()).code).toBe(0);
  expect(landed(project)).toEqual(['a-1']);
  expect(project.read('half.txt')).toBe('half\n');
  expect(project.bead('a-2')).toEqual(theirs);
  expect(events('iteration.start').map(({ attempt }) => attempt)).toEqual([1, 1]);
});

test.for(['kept', 'lost'])(
  'a kill between merge and close is put right by the trailer, with the state %s',
  async (state) => {
    const { project, model, drain } = await makeDrain();
    const wrapper = `${project.top}/bin/git`;
    project.write({
      [wrapper]: `#!/bin/sh\n${findProgram('git')} "$@" || exit\ncase "$*" in *--ff-only*) kill -9 $(cat ${project.path('.atari/atari.pid')});; esac\n`,
    });
    chmodSync(wrapper, 0o755);
    const killed = await project.run(['start'], { env: { PATH: `${project.top}/bin:${project.env.PATH}` } });
    expect(killed.signal).toBe('SIGKILL');
    expect(project.bead('a-1').status).toBe('in_progress');
    if (state === 'lost') rmSync(project.path('.atari/state.json'));
    expect((await drain()).code).toBe(0);
    expect(project.bead('a-1').status).toBe('closed');
    expect(landed(project)).toEqual(['a-1']);
    expect(model.requests).toHaveLength(3);
  },
);

test.for([
  ['SIGINT', 130],
  ['SIGTERM', 143],
])('%s keeps the work, hands the bead back and exits %i', async ([signal, code]) => {
  const { project, model } = await makeDrain({ script: hangsOnce });
  const { child, done } = project.start(['start']);
  await until(() => model.requests.length === 2);
  child.kill(signal);
  expect((await done).code).toBe(code);
  expect(project.bead('a-1').status).toBe('open');
  expect(project.git('show', 'atari/a-1:half.txt')).toBe('done');
  expect(project.has('.atari/atari.sock') || project.has('.atari/atari.pid')).toBe(false);
});

test('stop lets a running bead finish, within shutdown.graceful_timeout', async () => {
  let proceed = false;
  const { project, model, event, worked } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2' }],
    script: async (request) =>
      (await until(() => proceed)) && beadOf(request) === 'a-1' ? diligent(request) : silence,
  });
  const first = project.start(['start']);
  await until(() => model.requests.length === 1);
  const stopping = project.run(['stop']);
  await event('drain.state_changed', { to: 'stopping' });
  proceed = true;
  await stopping;
  expect((await first.done).code).toBe(0);
  expect(worked()).toEqual(['a-1']);

  const second = project.start(['start'], { env: { ATARI_SHUTDOWN_GRACEFUL_TIMEOUT: '200ms' } });
  await until(() => worked().length === 2);
  await project.run(['stop']);
  expect((await second.done).code).toBe(5);
});

test('a second instance in the project is refused', async () => {
  const { project, event } = await makeDrain({ beads: [] });
  const { child } = project.start(['start']);
  await event('drain.start');
  const second = await project.run(['--socket-path', 'other.sock', '--state-file', 'other.json', 'start']);
  expect(second).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`already running in ${project.root} (pid ${child.pid})`),
  });
});

test('when the saved session is gone, a fresh one takes over and no attempt is spent', async () => {
  let restarted = false;
  const { project, model, drain, events } = await makeDrain({
    script: (request) => (restarted ? play(request, close()) : hangsOnce(request)),
  });
  project.start(['start']);
  await until(() => model.requests.length === 2);
  await project.run(['stop', '--force']);
  rmSync(`${project.home}/.claude/projects`, { recursive: true });
  restarted = true;
  expect((await drain()).code).toBe(0);
  expect(model.requests[2].prompts).toEqual([expect.stringMatching(/<bead id="a-1">[^]*already holds work/)]);
  expect(project.has('half.txt')).toBe(true);
  expect(events('iteration.start').map(({ attempt }) => attempt)).toEqual([1, 1]);
});

test('a daemon in a deep folder obeys pause, resume, status and stop from a subfolder', async () => {
  const { project, model, event, status } = await makeDrain({
    name: `${'deep folder/'.repeat(10)}project`,
    files: { 'src/main.js': '' },
    beads: [],
    config: { workqueue: { poll_interval: '1h' } },
  });
  const atari = (...args) => project.run(args, { cwd: project.path('src') });
  expect(await atari('start', '--daemon')).toMatchObject({ code: 0, stdout: expect.stringContaining('background') });
  expect((await atari('pause')).code).toBe(0);
  project.setBeads([{ id: 'a-1' }]);
  await event('bead.changed', { bead_id: 'a-1', status: 'open' });
  expect(await status()).toMatchObject({ state: 'paused', counts: { ready: 1 } });
  expect(model.requests).toEqual([]);
  await atari('resume');
  await event('iteration.end', { result: 'landed' });
  expect((await atari('status')).stdout).toMatch(/State +idle[^]*1 landed/);
  expect((await atari('stop')).code).toBe(0);
  expect((await atari('status')).stdout).toContain('not running');
  expect(await atari('pause')).toMatchObject({ code: 2, stderr: expect.stringContaining('not running') });
});

test('status shows the running bead, over a socket that only its owner can use', async () => {
  const { project, model, status } = await makeDrain({
    beads: [
      { id: 'e-1', issue_type: 'epic' },
      { id: 'a-1', parent: 'e-1' },
      { id: 'a-2', parent: 'e-1' },
    ],
    script: (request) => play(request, bash('true'), bash('sleep 600')),
  });
  project.start(['start', '--max-cost-usd', '5']);
  await until(() => model.requests.length === 2);
  expect(
    await until(async () => ((await status()).active[0].activity === 'Bash sleep 600' ? status() : undefined)),
  ).toMatchObject({
    state: 'working',
    epic: { id: 'e-1', closed: 0, total: 2 },
    active: [{ id: 'a-1', worker: 1, phase: 'working', turn: 2 }],
    counts: { ready: 1 },
    budget_usd: 5,
  });
  expect(statSync(project.path('.atari/atari.sock')).mode & 0o077).toBe(0);
});

test('with the watcher off, polling finds a new bead', async () => {
  const { project, event, events } = await makeDrain({
    beads: [],
    config: { bdactivity: { enabled: false }, workqueue: { poll_interval: '200ms' } },
  });
  project.start(['start']);
  await event('drain.start');
  project.setBeads([{ id: 'a-1' }]);
  await event('bead.landed');
  expect(events('bead.changed')).toEqual([]);
});

test.for([
  ['is damaged', '{"format":"atari-drain","version":1,"beads":[{'],
  ['was written by another program', '{"version":1,"status":"running","iteration":3,"history":{}}'],
])('a state file that %s is set aside and named', async ([problem, content]) => {
  const { project, drain } = await makeDrain({ beads: [] });
  project.write({ '.atari/state.json': content });
  const { code, stderr } = await drain();
  const kept = readdirSync(project.path('.atari')).find((name) => name.includes('set-aside'));
  expect(code).toBe(0);
  expect(stderr).toContain(`${problem}. It is kept as ${project.path(`.atari/${kept}`)}`);
  expect(project.read(`.atari/${kept}`)).toBe(content);
  expect(project.git('status', '--porcelain', '-uall')).not.toContain('state');
});

test('a state file of a newer format is refused and left alone', async () => {
  const { project, drain } = await makeDrain();
  const content = '{"format":"atari-drain","version":99}';
  project.write({ '.atari/state.json': content });
  expect(await drain()).toMatchObject({ code: 2, stderr: expect.stringMatching(/version 99.*Upgrade/) });
  expect(project.read('.atari/state.json')).toBe(content);
});
