// What every Runner promises. A runner joins with a `Subject`, in contract.test.ts or in a test file of its own.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { call, type ModelReply } from '../../src/demo/model-reply.ts';
import { makeProject } from '../support/fixtures.ts';
import { hasSandbox } from '../support/needs.ts';
import type { Project } from '../support/project.ts';
import { type Coordinator, runSessions } from './run-sessions.ts';

/** A request to a scripted server, whatever its API. `turn` is the number of replies in its history. */
interface Asked {
  turn: number;
  body: any;
}

export interface Subject {
  /** As `started` names it. */
  agent: string;
  /** Picks this runner. */
  profile: { kind: 'reader' | 'coder'; [field: string]: unknown };
  /** One that the table of prices has, and what 1,000 tokens in and 100 out cost with it. */
  model: { name: string; replyUsd: number };
  /** Starts a server that plays the script in this runner's API, and logs the project in to it. */
  serve(project: Project, script: (request: Asked) => ModelReply): Promise<{ requests: Asked[] }>;
  /** A reply that has a built-in tool show README.md, and the plain name of that tool. */
  showReadme(project: Project): { reply: ModelReply; tool: string };
  /** A reply that calls a tool of the session's spec. */
  callOwnTool(name: string, input: object): ModelReply;
  /** The agent keeps the provider's headers to itself, so a rate limit has no known end. */
  hidesHeaders?: boolean;
}

const DONE = { text: 'Done.' };
const sent = (request: Asked) => JSON.stringify(request.body);

async function setUp(subject: Subject, script: (request: Asked, look: ModelReply) => ModelReply) {
  const project = makeProject();
  const { reply: look } = subject.showReadme(project);
  const { requests } = await subject.serve(project, (request) => script(request, look));
  const base = { profile: subject.profile, model: subject.model.name };
  const run = (sessions: object[] = [{}], coordinator?: Coordinator) =>
    runSessions(
      project,
      sessions.map((session) => ({ ...base, ...session })),
      coordinator,
    );
  return { project, requests, run };
}

/** The promises that hold for readers and coders alike. */
export function sessionContract(subject: Subject) {
  const { replyUsd } = subject.model;

  test('a session reports its calls, passes on those of our own tools, and books every reply', async () => {
    const { project, requests, run } = await setUp(
      subject,
      ({ turn }, look) => [look, subject.callOwnTool('take_note', { title: 'A\nnote' })][turn] ?? DONE,
    );
    const inputSchema = { type: 'object', properties: { title: { type: 'string' } }, required: ['title'] };
    const [{ outcome, events, requests: asked, spent }] = await run([
      { tools: [{ name: 'take_note', description: 'Takes a note.', inputSchema }] },
    ]);
    expect(outcome).toMatchObject({ end: { kind: 'finished', text: 'Done.' }, turns: 3, guessed: false, denials: [] });
    expect(events[0]).toMatchObject({ type: 'started', agent: subject.agent, sessionId: outcome.sessionId });
    expect(events.filter(({ type }) => type === 'reply').map(({ turn }) => turn)).toEqual([1, 2, 3]);
    expect(events.filter(({ type }) => type === 'tool_use')).toMatchObject([
      { tool: subject.showReadme(project).tool, summary: expect.stringContaining('README.md') },
      { tool: 'take_note', summary: 'A note' },
    ]);
    expect(JSON.stringify(events)).not.toContain(project.root);
    expect(asked).toContainEqual({ type: 'tool', name: 'take_note', input: { title: 'A\nnote' } });
    expect(sent(requests[2])).toContain('The coordinator took note.');
    expect(outcome.tokens).toMatchObject({ input: 3000, output: 300 });
    expect(outcome.costUsd).toBeCloseTo(3 * replyUsd, 8);
    expect(spent).toBeCloseTo(outcome.costUsd, 8);
  });

  test('no request follows a refused booking', async () => {
    const { requests, run } = await setUp(subject, (_request, look) => look);
    const [{ outcome, spent }] = await run([{}], { allowedSpends: 1 });
    expect(outcome.end).toEqual({ kind: 'budget' });
    expect(requests).toHaveLength(2);
    expect(spent).toBeCloseTo(2 * replyUsd, 8);
  });

  test('a booking that cannot be recorded ends the session as an outage', async () => {
    const { requests, run } = await setUp(subject, (_request, look) => look);
    const [{ outcome }] = await run([{}], { failBookings: true });
    expect(outcome.end).toMatchObject({ kind: 'outage', outage: { cause: 'machine' } });
    expect(requests).toHaveLength(1);
  });

  test("an unknown price or count is a high guess, marked as one, and the user's own price is neither", async () => {
    const { run } = await setUp(subject, (request) =>
      sent(request).includes('Count nothing.') ? { ...DONE, usage: { input: 0, output: 0 } } : DONE,
    );
    const runs = await run([
      { model: 'home-made-7b' },
      { model: 'home-made-7b', prices: { 'home-made-7b': { input: 1, output: 2 } } },
      { prompt: 'Count nothing.' },
    ]);
    expect(runs.map(({ outcome }) => outcome.guessed)).toEqual([true, false, true]);
    expect(runs.map(({ requests }) => requests.some(({ guessed }) => guessed))).toEqual([true, false, true]);
    expect(runs[0].spent).toBeGreaterThan(replyUsd);
    expect(runs[1].spent).toBeCloseTo(0.0012, 8);
    expect(runs[2].spent).toBeGreaterThan(0);
  });

  test("a person's text reaches the next request, also when the model was about to stop", async () => {
    const { requests, run } = await setUp(subject, ({ turn }, look) => (turn === 0 ? look : { text: `Stop ${turn}.` }));
    const [{ outcome }] = await run([{}], { steer: { 1: 'Mind the cache.', 2: 'And the @README.md index.' } });
    expect(outcome.end).toEqual({ kind: 'finished', text: 'Stop 2.' });
    expect(requests).toHaveLength(3);
    expect(sent(requests[1])).toContain('Mind the cache.');
    expect(sent(requests[2]).match(/Mind the cache|And the @README\.md index/g)).toHaveLength(2);
  });

  test('the model is told before its turns run out, and gets no more', async () => {
    const { requests, run } = await setUp(subject, (_request, look) => look);
    const [{ outcome }] = await run([{ maxTurns: 4, wrapUp: { turnsLeft: 2, text: 'Answer now.' } }]);
    expect(outcome.end).toEqual({ kind: 'max_turns' });
    expect(requests.map((request) => sent(request).includes('Answer now.'))).toEqual([false, false, true, true]);
    expect(sent(requests[3])).toContain('This is your last turn. Answer now.');
  });

  test('a resumed session has its history and books only its own replies, and a missing one starts afresh', async () => {
    const { requests, run } = await setUp(subject, () => DONE);
    const resume = (sessionId) => ({ resumable: true, resume: { sessionId, prompt: 'Once more.' } });
    const runs = await run([{ resumable: true }, resume('previous'), resume('00000000-0000-4000-8000-000000000000')]);
    expect(requests.map(({ turn }) => turn)).toEqual([0, 1, 0]);
    expect(requests.map((request) => sent(request).includes('Once more.'))).toEqual([false, true, false]);
    for (const { spent } of runs) expect(spent).toBeCloseTo(replyUsd, 8);
  });

  test('a cancelled session and a silent one end as such', async () => {
    const { run } = await setUp(subject, () => ({ delayMs: 3_600_000 }));
    const [[cancelled], [silent]] = await Promise.all([
      run([{}], { cancelOn: 'started' }),
      run([{ idleTimeoutMs: 1500 }]),
    ]);
    expect(cancelled.outcome.end).toEqual({ kind: 'cancelled' });
    expect(silent.outcome.end).toEqual({ kind: 'timeout' });
  });

  test("the provider's errors are told apart, and none is a success", async () => {
    const outage = (fields: object) => ({ kind: 'outage', outage: fields });
    const limit =
      'You have reached your specified API usage limits. You will regain access on 2099-02-01 at 00:00 UTC.';
    const cases: [ModelReply, object][] = [
      [{ text: 'No.', refusal: true }, { kind: 'refused' }],
      [{ error: { status: 400 } }, { kind: 'failed' }],
      [{ error: { status: 401 } }, outage({ cause: 'login' })],
      [{ error: { status: 404 } }, outage({ cause: 'model' })],
      [{ error: { status: 400, message: 'Your credit balance is too low' } }, outage({ cause: 'billing' })],
      [{ error: { status: 400, message: limit } }, outage({ cause: 'usage_limit', resetsAt: Date.UTC(2099, 1, 1) })],
      [
        { error: { status: 429 }, headers: { 'retry-after': '3600' } },
        outage({
          cause: 'usage_limit',
          ...(!subject.hidesHeaders && { resetsAt: expect.closeTo(Date.now() + 3_600_000, -6) }),
        }),
      ],
    ];
    const { run } = await setUp(subject, (request) => cases[Number(/Case (\d+)\./.exec(sent(request))?.[1])][0]);
    const runs = await run(cases.map((_case, index) => ({ prompt: `Case ${index}.` })));
    expect(runs.map(({ outcome }) => outcome.end)).toMatchObject(cases.map(([, end]) => end));
  });
}

/** The further promises of a runner that serves readers. Its profile must give Read, Grep and Glob. */
export function readerContract(subject: Subject) {
  const schema = { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] };
  const answer = { schema, repairAttempts: 1 };

  test('a rejected answer goes back to the model, and the accepted one ends the session', async () => {
    const { requests, run } = await setUp(subject, ({ turn }) => call('StructuredOutput', { ok: turn > 0 }));
    const [{ outcome }] = await run([{ answer }]);
    expect(outcome).toMatchObject({ end: { kind: 'finished', answer: { ok: true } }, turns: 2, denials: [] });
    expect(requests).toHaveLength(2);
    expect(sent(requests[1])).toContain('not ok');
  });

  test('rejected answers and mere text are no answer, after one more try', async () => {
    const { requests, run } = await setUp(subject, (request) =>
      sent(request).includes('Only talk.') ? { text: 'All fine.' } : call('StructuredOutput', { ok: false }),
    );
    const runs = await run([{ answer }, { answer, prompt: 'Only talk.' }]);
    expect(runs.map(({ outcome }) => outcome.end)).toMatchObject([
      { kind: 'no_answer', lastAnswer: { ok: false } },
      { kind: 'no_answer' },
    ]);
    expect(requests).toHaveLength(4);
  });

  test('an answer in the last turn counts, and so does one that spends the budget', async () => {
    const { run } = await setUp(subject, (request, look) =>
      sent(request).includes('last turn') ? call('StructuredOutput', { ok: true }) : look,
    );
    const wrapUp = { turnsLeft: 1, text: 'Answer now.' };
    const [{ outcome }] = await run([{ answer, maxTurns: 2, wrapUp }], { allowedSpends: 1 });
    expect(outcome.end).toMatchObject({ kind: 'finished', answer: { ok: true } });
  });

  test('file tools report the lines that they showed, and read nothing outside the folder', async () => {
    const { project, requests, run } = await setUp(subject, ({ turn }) => (turn === 0 ? { calls } : DONE));
    const secret = join(project.home, 'secret.txt');
    project.write({ [secret]: 'dummy-secret', 'src/five.txt': 'a\nb\nc\nd\ne\n' });
    symlinkSync(secret, project.path('link.txt'));
    const calls = [
      { name: 'Read', input: { file_path: project.path('src/five.txt'), offset: 2, limit: 3 } },
      { name: 'Read', input: { file_path: secret } },
      { name: 'Read', input: { file_path: project.path('link.txt') } },
      { name: 'Grep', input: { pattern: 'dummy', path: project.home, output_mode: 'content' } },
    ];
    const [{ events }] = await run([{ prompt: `Look at @${secret}` }]);
    expect(sent(requests[1])).not.toContain('dummy-secret');
    expect(events.filter(({ type }) => type === 'file_read')).toEqual([
      { type: 'file_read', path: 'src/five.txt', from: 2, to: 4 },
    ]);
  });

  describe.skipIf(!hasSandbox)('with Bash (needs bubblewrap and socat)', () => {
    test('the shell has the folder and a scratch folder, and sessions share their prompt prefix', async () => {
      const { project, requests, run } = await setUp(subject, ({ turn }) =>
        turn === 0 ? call('Bash', { command }) : DONE,
      );
      project.write({ [join(project.home, 'secret.txt')]: 'dummy-secret' });
      project.env.DATABASE_PASSWORD = 'dummy-secret';
      const command = `cat README.md ${project.home}/secret.txt; env; touch new.txt; echo scratch-$((1+1)) >$TMPDIR/a; cat $TMPDIR/a`;
      const profile = { ...subject.profile, tools: ['Read', 'Bash'] };
      await run([{ profile }, { profile }]);
      expect(sent(requests[1])).toContain('# Sample');
      expect(sent(requests[1])).toContain('scratch-2');
      expect(sent(requests[1])).not.toMatch(/dummy-secret|dummy-gateway-token/);
      expect(project.has('new.txt')).toBe(false);
      expect(requests[2].body.tools).toEqual(requests[0].body.tools);
      expect(requests[2].body.system).toEqual(requests[0].body.system);
    });
  });
}
