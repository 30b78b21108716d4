import { execFile } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import { makeProject, useScript } from '../support/fixtures.ts';
import { hasSandbox } from '../support/needs.ts';

const answer = {
  schema: { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] },
  repairAttempts: 1,
};

/** Runs reader sessions in a process of their own, which has only the project's environment. */
async function read(project, sessions, { tools = ['Read', 'Grep', 'Glob'], allowedSpends = 100 } = {}) {
  const profile = { kind: 'reader', systemPrompt: 'Review the code.', tools, permissionMode: 'acceptEdits' };
  const specs = sessions.map((session) => ({
    profile,
    prompt: 'Go.',
    resumable: false,
    idleTimeoutMs: 60_000,
    ...session,
  }));
  const driver = join(import.meta.dirname, 'session-driver.ts');
  const args = [driver, JSON.stringify({ folder: project.root, specs, allowedSpends })];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: project.top, env: project.env });
  return JSON.parse(stdout);
}

test('a rejected answer goes back to the model, and the accepted one ends the session', async () => {
  const project = makeProject();
  const model = await useScript(project, ({ turn }) => call('StructuredOutput', { ok: turn > 0 }));
  const [{ outcome, spent }] = await read(project, [{ answer }]);
  expect(outcome).toMatchObject({ end: { kind: 'finished', answer: { ok: true } }, turns: 2, denials: [] });
  expect(model.requests).toHaveLength(2);
  expect(model.requests[1].results[0].text).toContain('not ok');
  expect(spent).toBeCloseTo(outcome.costUsd);
  expect(spent).toBeGreaterThan(0);
});

test.for([
  [
    'answers that are all rejected',
    call('StructuredOutput', { ok: false }),
    { kind: 'no_answer', lastAnswer: { ok: false } },
    2,
  ],
  ['text in place of an answer', { text: 'All fine.' }, { kind: 'no_answer' }, 2],
  ['a refusal', { text: 'No.', refusal: true }, { kind: 'refused' }, 1],
  ['a refused login', { error: { status: 401 } }, { kind: 'outage', outage: { cause: 'login' } }, 2],
  ['an unknown model', { error: { status: 404 } }, { kind: 'outage', outage: { cause: 'model' } }, 2],
  ['a bad request', { error: { status: 400 } }, { kind: 'failed' }, 4],
  [
    'no credit',
    { error: { status: 400, message: 'Your credit balance is too low' } },
    { kind: 'outage', outage: { cause: 'billing' } },
    2,
  ],
])('%s is no success', async ([, reply, end, mostRequests]) => {
  const project = makeProject();
  const model = await useScript(project, () => reply);
  const [{ outcome }] = await read(project, [{ answer }]);
  expect(outcome.end).toMatchObject(end);
  expect(model.requests.length).toBeLessThanOrEqual(mostRequests);
});

test('no request follows a refused booking', async () => {
  const project = makeProject();
  const model = await useScript(project, () => call('Glob', { pattern: '*' }));
  const [{ outcome, spent }] = await read(project, [{ model: 'claude-sonnet-4-6' }], { allowedSpends: 0 });
  expect(outcome.end).toEqual({ kind: 'budget' });
  expect(model.requests).toHaveLength(1);
  expect(spent).toBeCloseTo(0.0045);
});

test('a resumed session books only its own replies, and a missing one starts afresh', async () => {
  const project = makeProject();
  const model = await useScript(project, () => ({ text: 'Done.' }));
  const resume = (sessionId) => ({ resumable: true, resume: { sessionId, prompt: 'Again.' } });
  const runs = await read(project, [
    { resumable: true },
    resume('previous'),
    resume('00000000-0000-4000-8000-000000000000'),
  ]);
  expect(model.requests.map(({ prompts }) => prompts)).toEqual([['Go.'], ['Go.', 'Again.'], ['Go.']]);
  for (const { spent } of runs) expect(spent).toBeCloseTo(runs[0].spent, 6);
});

test('file tools read nothing outside the folder, and paths in events are relative', async () => {
  const project = makeProject();
  const secret = join(project.home, 'secret.txt');
  project.write({ [secret]: 'dummy-secret' });
  symlinkSync(secret, project.path('link.txt'));
  const calls = [
    { name: 'Read', input: { file_path: project.path('README.md') } },
    { name: 'Read', input: { file_path: secret } },
    { name: 'Read', input: { file_path: project.path('link.txt') } },
    { name: 'Grep', input: { pattern: 'dummy', path: project.home, output_mode: 'content' } },
  ];
  const model = await useScript(project, ({ turn }) => (turn === 0 ? { calls } : { text: 'Done.' }));
  const [{ events }] = await read(project, [{ prompt: `Look at @${secret}` }]);
  expect(JSON.stringify(model.requests[1].body)).toContain('# Sample');
  expect(JSON.stringify(model.requests[1].body)).not.toContain('dummy-secret');
  expect(events).toContainEqual(expect.objectContaining({ type: 'tool_use', input: { file_path: 'README.md' } }));
});

describe.skipIf(!hasSandbox)('with Bash (needs bubblewrap and socat)', () => {
  test('the shell has the folder and a scratch folder, and sessions share their prompt prefix', async () => {
    const project = makeProject();
    project.write({ [join(project.home, 'secret.txt')]: 'dummy-secret' });
    project.env.DATABASE_PASSWORD = 'dummy-secret';
    const command = `cat README.md ${project.home}/secret.txt; env; touch new.txt; echo scratch-$((1+1)) >$TMPDIR/a; cat $TMPDIR/a`;
    const model = await useScript(project, ({ turn }) => (turn === 0 ? call('Bash', { command }) : { text: 'Done.' }));
    await read(project, [{}, {}], { tools: ['Read', 'Bash'] });
    const { text } = model.requests[1].results[0];
    expect(text).toContain('# Sample');
    expect(text).toContain('scratch-2');
    expect(text).not.toMatch(/dummy-secret|dummy-gateway-token/);
    expect(project.has('new.txt')).toBe(false);
    expect(model.requests[2].body.tools).toEqual(model.requests[0].body.tools);
    expect(model.requests[2].body.system).toEqual(model.requests[0].body.system);
  });
});
