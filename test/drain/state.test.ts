import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { StateStore } from '../../src/drain/state/store.ts';
import { bash, close, play, silence } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { makeProject } from '../support/fixtures.ts';
import { until } from '../support/project.ts';
import { runScript } from '../support/script.ts';

// Every later release must open these files. Add a fixture for a new version, and never change a released one.
const VERSION_1 = readFileSync(join(import.meta.dirname, 'fixtures/state-v1.json'), 'utf8');

const VERSION_2 = readFileSync(join(import.meta.dirname, 'fixtures/state-v2.json'), 'utf8');

test.for([
  [1, VERSION_1],
  [2, VERSION_2],
])('a state file of version %i opens whole', async ([, content]) => {
  const project = makeProject({ git: false, files: { 'state.json': content } });
  await new StateStore({ paths: { state: project.path('state.json') } }).save();
  expect(JSON.parse(project.read('state.json'))).toEqual(JSON.parse(VERSION_2));
});

test.for([
  [{ status: 'open' }, {}, { result: 'interrupted' }],
  [
    { status: 'open', comment: 'Attempt 1 did not succeed.' },
    { retryAt: 7, lastError: 'No.' },
    { result: 'failed', reason: 'No.', retryAt: 7 },
  ],
  [
    { status: 'open', comment: 'It has not landed, because a.js is edited. Any work is kept on the branch atari/a-1.' },
    { progress: { step: 'land', jobId: 'j', batches: 1, repairs: 0, lastWords: [], denials: [] } },
    { result: 'unlanded', reason: 'a.js is edited' },
  ],
  [
    { status: 'closed', commit: 'abc', closeReason: 'Landed as abc on main. Did it.' },
    {},
    { result: 'landed', commit: 'abc', summary: 'Did it.' },
  ],
])('what version 1 had still to tell the tracker is told after the upgrade: %j', ([ending, fields, expected]) => {
  const claim = { assignee: 'sam', branch: 'main', ending };
  const beads = [{ id: 'a-1', attempts: 1, failures: 0, costUsd: 0, conflicts: [], claim, ...fields }];
  const project = makeProject({
    git: false,
    files: { 'state.json': JSON.stringify({ ...JSON.parse(VERSION_1), beads }) },
  });
  const { stage } = new StateStore({ paths: { state: project.path('state.json') } }).record('a-1');
  expect(stage).toMatchObject({ kind: 'settling', claim: { assignee: 'sam' }, ending: expected });
});

test('a save that the disk cuts short fails, and leaves the old state whole', () => {
  const project = makeProject({ git: false, files: { 'state.json': VERSION_1 } });
  const script = `import { StateStore } from ${JSON.stringify(new URL('../../src/drain/state/store.ts', import.meta.url).href)};
    const state = new StateStore({ paths: { state: ${JSON.stringify(project.path('state.json'))} } });
    state.focus = 'x'.repeat(3_000_000);
    await state.save();`;
  const run = runScript(project, script, { smallDisk: true });
  expect(run.stderr).toContain('state.json cannot be written');
  expect(project.read('state.json')).toBe(VERSION_1);
  expect(readdirSync(project.root)).toEqual(['state.json']);
});

test('a drain continues from a state file of version 1', async () => {
  const claimed = { status: 'in_progress', assignee: 'atari' };
  const { project, event, status } = await makeDrain({
    beads: [{ id: 'a-2', status: 'blocked' }, { id: 'a-3' }, { id: 'a-4', ...claimed }, { id: 'a-5', ...claimed }],
  });
  project.write({ '.atari/state.json': VERSION_1 });
  project.start(['start']);
  await event('iteration.end', { bead_id: 'a-4', result: 'landed' });
  expect(project.bead('a-4')).toMatchObject({ status: 'closed', assignee: 'sam' });
  expect(project.bead('a-5').status).toBe('closed');
  expect((await status()).counts).toMatchObject({ abandoned: 1, backing_off: 1 });
});

test('a claim that git brings back after the landing is closed again, without a session', async () => {
  const { project, model, event } = await makeDrain({
    script: (request) => {
      if (request.turn === 0) project.commit('Commit the tracker with the claim in it');
      return play(request, bash('touch work.txt'), close());
    },
  });
  project.start(['start']);
  await event('iteration.end');
  project.git('checkout', '.beads');
  await until(() => project.bead('a-1').status === 'closed');
  expect(landed(project)).toEqual(['a-1']);
  expect(model.requests).toHaveLength(3);
});

test('work that cannot be put on its branch stays in the workspace, and is saved once that is possible', async () => {
  const { project, model, drain } = await makeDrain({
    script: (request) =>
      request.prompts.length === 1 ? play(request, bash('echo work >work.txt'), silence) : play(request, close()),
  });
  const { child, done } = project.start(['start']);
  await until(() => model.requests.length === 2);
  child.kill('SIGKILL');
  await done;
  project.write({ '.git/refs/heads/atari/a-1.lock': '' });
  expect(await drain()).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/Paused.*work for atari\/a-1 is kept in/),
  });
  rmSync(project.path('.git/refs/heads/atari/a-1.lock'));
  expect((await drain()).code).toBe(0);
  expect(project.read('work.txt')).toBe('work\n');
});

test('a bead that was being abandoned at a crash is reported by the next run, which exits 5', async () => {
  const { project, model, event, drain } = await makeDrain({
    beads: [{ id: 'a-1', status: 'in_progress', assignee: 'atari' }],
  });
  const claim = { assignee: '', branch: 'main', ending: { status: 'blocked', comment: 'Abandoned.' } };
  const record = { id: 'a-1', attempts: 1, failures: 1, costUsd: 0, conflicts: [], abandoned: true, claim };
  const beads = [{ ...record, lastError: 'It is too hard.' }];
  project.write({ '.atari/state.json': JSON.stringify({ ...JSON.parse(VERSION_1), beads }) });
  expect((await drain()).code).toBe(5);
  expect(await event('bead.abandoned')).toMatchObject({ bead_id: 'a-1', reason: 'It is too hard.' });
  expect(project.bead('a-1').status).toBe('blocked');
  expect(model.requests).toEqual([]);
});
