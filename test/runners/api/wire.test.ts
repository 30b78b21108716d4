import { execFileSync } from 'node:child_process';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { connect } from 'node:net';
import { describe, expect, test } from 'vitest';
import { read } from '../../../src/demo/audit/request.ts';
import { call } from '../../../src/demo/model-reply.ts';
import { makeProject } from '../../support/fixtures.ts';
import { findProgram } from '../../support/needs.ts';
import { APIS, type ApiName, listen, serveApi, type WireReply } from './servers.ts';
import { startRunner } from './support.ts';

const DONE = { text: 'Done.' };
const sent = (request) => JSON.stringify(request.body);
const inTurn =
  (...replies: WireReply[]) =>
  () =>
    replies.shift() ?? DONE;
const error = (status: number, message: string, errorFields = {}) => ({ error: { status, message }, errorFields });

const OVERFLOWS = {
  anthropic: 'prompt is too long: 213462 tokens > 200000 maximum',
  'openai-responses': 'Your input exceeds the context window of this model.',
  'openai-chat': "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.",
  google: 'The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).',
};

describe.each(Object.keys(APIS) as ApiName[])('%s', (api) => {
  test('parallel calls are all answered, thinking is sent back, and cached tokens are counted apart', async () => {
    const signature = 'c2lnbmF0dXJl';
    const { run, requests } = await startRunner(
      api,
      inTurn({ ...read(['a.txt', 'b.txt']), signature }, { ...DONE, cached: 800 }),
    );
    const outcome = await run({ streamText: true });
    expect(outcome).toMatchObject({ end: { kind: 'finished', text: 'Done.' }, turns: 2 });
    expect(outcome.tokens).toMatchObject({ input: 1200, cacheRead: 800, output: 200 });
    expect(sent(requests[1])).toMatch(new RegExp(`${signature}.*first file.*second file`));
    expect(outcome.events).toContainEqual({ type: 'text_delta', text: 'Done.' });
  });

  test('a call that was cut short is not run, and replies that never fit are a failure', async () => {
    const cut = { ...call('StructuredOutput', { verdict: 'confirmed' }), tooLong: true };
    const answer = { schema: { type: 'object' }, repairAttempts: 0 };
    const { run, requests } = await startRunner(
      api,
      inTurn(cut, call('StructuredOutput', { whole: true }), cut, cut, cut, cut),
    );
    expect((await run({ answer })).end).toMatchObject({ kind: 'finished', answer: { whole: true } });
    expect(sent(requests[1])).toContain('hit the limit on output');
    expect((await run({ answer })).end).toMatchObject({ kind: 'failed' });
  });

  test('a stream that breaks or ends early is booked and asked for again, and its calls are not run', async () => {
    const { run, requests } = await startRunner(
      api,
      inTurn({ ...read(['a.txt']), cut: true }, { ...read(['a.txt']), endsEarly: true }),
    );
    const outcome = await run();
    expect(outcome).toMatchObject({ end: { kind: 'finished' }, turns: 1, guessed: true });
    expect(outcome.tokens!.input).toBeGreaterThan(1000);
    expect(outcome.events.map(({ type }) => type)).toEqual(['started', 'reply', 'waiting', 'waiting', 'text']);
    expect(requests.map(sent)).toEqual(Array(3).fill(sent(requests[0])));
  });

  test('a full context drops the oldest results, and a question that cannot fit is a failure', async () => {
    const full = error(400, OVERFLOWS[api]);
    const { run, requests, project } = await startRunner(api, inTurn(read(['long.txt', 'b.txt']), full, DONE, full));
    project.write({ 'long.txt': 'long line\n'.repeat(100) });
    const { end, events } = await run();
    expect(end.kind).toBe('finished');
    expect(sent(requests[2])).toMatch(/Go\..*long\.txt.*second file/);
    expect(sent(requests[2])).not.toContain('long line');
    expect(events.filter(({ type }) => type === 'file_read')).toMatchObject([{ path: 'b.txt' }]);
    expect((await run()).end).toMatchObject({ kind: 'failed', message: expect.stringContaining('does not fit') });
  });

  test('a rate limit is waited out for as long as the provider asks', async () => {
    const limit =
      api === 'google'
        ? error(429, 'You exceeded your current quota.', { details: [{ retryDelay: '0.7s' }] })
        : { ...error(429, 'Slow down.'), headers: { 'retry-after': '0.7' } };
    const { run, requests } = await startRunner(api, inTurn(limit));
    expect((await run()).end.kind).toBe('finished');
    expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(690);
  });
});

test.each([
  ['google', error(400, 'API key not valid. Please pass a valid API key.'), { outage: { cause: 'login' } }],
  ['openai-responses', error(429, 'No quota.', { code: 'insufficient_quota' }), { outage: { cause: 'billing' } }],
  ['openai-responses', error(400, 'It was flagged.', { code: 'invalid_prompt' }), { kind: 'refused' }],
  ['openai-chat', { error: { status: 307 }, headers: { location: '/other' } }, { outage: { cause: 'environment' } }],
] as const)('%s: %j is final', async (api, reply, end) => {
  const { run, requests } = await startRunner(api, () => reply);
  expect((await run()).end).toMatchObject(end);
  expect(requests).toHaveLength(1);
});

test('Anthropic gets cache marks, the effort and the newest of a family, and no beta', async () => {
  const { run, requests } = await startRunner('anthropic', () => DONE);
  await run({ model: 'sonnet', effort: 'low' });
  const [{ body, headers }] = requests;
  const marked = [body.tools.at(-1), body.system[0], body.messages[0].content[0]];
  expect(marked.map(({ cache_control: mark }) => mark)).toEqual(Array(3).fill({ type: 'ephemeral' }));
  expect(body).toMatchObject({ thinking: { type: 'adaptive' }, output_config: { effort: 'low' } });
  expect(body.model).toMatch(/^claude-sonnet-\d/);
  expect(headers).not.toHaveProperty('anthropic-beta');
});

test('OpenAI stores nothing, and sessions with one prompt have one cache key', async () => {
  const { run, requests } = await startRunner('openai-responses', () => DONE);
  await run({ effort: 'high' });
  await run({ prompt: 'Another task.' });
  expect(requests[0].body).toMatchObject({
    store: false,
    reasoning: { effort: 'high' },
    include: ['reasoning.encrypted_content'],
  });
  expect(requests[1].body.prompt_cache_key).toBe(requests[0].body.prompt_cache_key.toString());
});

test('a local server is sent no more than the context that `prices` gives it', async () => {
  const { run, requests, project } = await startRunner('openai-chat', () => ({
    ...read(['long.txt']),
    usage: { input: 0, output: 0 },
  }));
  project.write({ 'long.txt': 'a line of code\n'.repeat(5000) });
  const { end } = await run({ maxTurns: 12, prices: { 'local-coder': { input: 0, output: 0, context: 16_000 } } });
  expect(end.kind).toBe('max_turns');
  expect(Math.max(...requests.map((request) => sent(request).length))).toBeLessThan(16_000 * 4);
  expect(Object.keys(requests[0].body).sort()).toEqual([
    'max_tokens',
    'messages',
    'model',
    'stream',
    'stream_options',
    'tools',
  ]);
});

test('a key is masked in what a tool shows, and a budget that ran out during a wait stops the retry', async () => {
  const limit = { error: { status: 429 }, headers: { 'retry-after': '0.3' } };
  const { run, requests, project } = await startRunner('anthropic', inTurn(read(['key.txt']), limit));
  project.write({ 'key.txt': 'dummy-key-1234\n' });
  expect((await run({}, () => requests.length < 2)).end).toEqual({ kind: 'budget' });
  expect(requests).toHaveLength(2);
  expect(sent(requests[1])).toContain('1\\t[redacted]');
});

test('under a limit on requests in flight, sessions slow down, all finish, and speed up when it is lifted', async () => {
  const load = { now: 0, limit: 4, refused: 0, peak: 0 };
  const { run } = await startRunner('anthropic', async ({ turn }) => {
    if (load.now >= load.limit) return ++load.refused && { error: { status: 429 }, headers: { 'retry-after': '0' } };
    load.peak = Math.max(load.peak, ++load.now);
    await new Promise((resolve) => setTimeout(resolve, 30));
    load.now--;
    return turn < 4 ? read(['a.txt']) : DONE;
  });
  const wave = async () =>
    new Set((await Promise.all(Array.from({ length: 24 }, () => run()))).map(({ end }) => end.kind));
  expect(await wave()).toEqual(new Set(['finished']));
  expect(load.refused).toBeLessThan(80);
  load.limit = Infinity;
  expect(await wave()).toEqual(new Set(['finished']));
  expect(load.peak).toBeGreaterThan(8);
});

test('a rate limit that never lifts ends every session after a few rounds, and so does a failing server', async () => {
  let status = 429;
  const { run, requests } = await startRunner('anthropic', () => ({
    error: { status },
    headers: { 'retry-after': '0' },
  }));
  for (const { end } of await Promise.all(Array.from({ length: 16 }, () => run()))) {
    expect(end).toMatchObject({ outage: { cause: 'usage_limit' } });
  }
  expect(requests.splice(0).length).toBeLessThanOrEqual(3 * 16);
  status = 529;
  expect((await run()).end).toMatchObject({ outage: { cause: 'overloaded' } });
  expect(requests).toHaveLength(3);
});

test.skipIf(!findProgram('openssl'))(
  'a proxy and an own authority are used, and an unknown one is refused (needs openssl)',
  async () => {
    const folder = makeProject({ git: false });
    const args =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', args.split(' '), { cwd: folder.root, env: folder.env, stdio: 'ignore' });
    const pair = { key: folder.read('key.pem'), cert: folder.read('cert.pem') };
    const server = await serveApi(
      'anthropic',
      () => DONE,
      (listener) => createSecureServer(pair, listener),
    );
    const baseUrl = server.url.replace('http:', 'https:');
    const tunnels: string[] = [];
    const proxy = createServer().on('connect', ({ url }, socket) => {
      tunnels.push(url!);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket
        .on('error', () => {})
        .pipe(connect(Number(new URL(baseUrl).port), '127.0.0.1'))
        .on('error', () => {})
        .pipe(socket);
    });
    const env = {
      HTTPS_PROXY: `http://127.0.0.1:${await listen(proxy)}`,
      NODE_EXTRA_CA_CERTS: folder.path('cert.pem'),
    };
    const endWith = async (env: object) =>
      (await (await startRunner('anthropic', () => DONE, { baseUrl, env })).run()).end;
    expect(await endWith({})).toMatchObject({
      outage: { cause: 'environment', message: expect.stringContaining('NODE_EXTRA_CA_CERTS') },
    });
    expect(await endWith({ ...env, NO_PROXY: '127.0.0.1' })).toMatchObject({ kind: 'finished' });
    expect(tunnels).toEqual([]);
    expect(await endWith(env)).toMatchObject({ kind: 'finished' });
    expect(tunnels).toEqual([new URL(baseUrl).host]);
  },
);
