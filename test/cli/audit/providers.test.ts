import { expect, test } from 'vitest';
import { read } from '../../../src/demo/audit/request.ts';
import { call } from '../../../src/demo/model-reply.ts';
import { finding, found, plan, task } from '../../audit/reviewer.ts';
import { CLEAN, FLAWED, makeAudit } from '../../audit/support.ts';
import { useCluster } from '../../remote/harness.ts';
import { serveApi } from '../../runners/api/servers.ts';
import { hasRedis } from '../../support/redis.ts';

const globalConfig = (project) => `${project.home}/.config/atari/config.yaml`;
const rejected = call('StructuredOutput', { verdict: 'rejected', rationale: 'The id is a number.' });

test('Validate runs on another provider once its key is allowed, and each key goes only to its own', async () => {
  const { project, model, audit, report } = await makeAudit({
    stages: { stages: { validate: { provider: 'openai', model: 'gpt-5.5' } } },
  });
  const openai = await serveApi('openai-responses', () => rejected);
  const unnamed = await serveApi('google', () => rejected);
  const check = (...args: string[]) => project.run(['audit', 'auth-check', '--config', '../stages.yaml', ...args]);
  expect(await check()).toMatchObject({ code: 2, stderr: expect.stringContaining('Set OPENAI_API_KEY') });
  Object.assign(project.env, {
    OPENAI_API_KEY: 'dummy-openai-key',
    OPENAI_BASE_URL: openai.url,
    GEMINI_API_KEY: 'dummy-google-key',
    GOOGLE_GEMINI_BASE_URL: unnamed.url,
    ANTHROPIC_CUSTOM_HEADERS: 'X-Team: dummy-team',
    ANTHROPIC_MODEL: 'claude-haiku-4-5',
  });
  expect(await audit()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('OPENAI_API_KEY needs --allow-api-key'),
  });
  expect(model.requests).toEqual([]);
  expect((await check('--allow-api-key')).stdout).toMatch(
    /Login: gateway[^]*Provider: openai .* from OPENAI_API_KEY in the environment\nRunner: api on openai, for validate/,
  );

  expect(await audit('--allow-api-key')).toMatchObject({ code: 0 });
  expect(openai.requests).toMatchObject([
    { url: '/v1/responses', headers: { authorization: 'Bearer dummy-openai-key' }, body: { model: 'gpt-5.5' } },
  ]);
  expect(model.requests[0].headers).toMatchObject({
    authorization: 'Bearer dummy-gateway-token',
    'x-team': 'dummy-team',
  });
  expect(JSON.stringify(openai.requests)).not.toMatch(/dummy-gateway|dummy-team/);
  expect(JSON.stringify(model.requests)).not.toContain('dummy-openai');
  expect(unnamed.requests).toEqual([]);
  expect(await report()).toMatchObject({
    notices: [{ kind: 'bash_withheld' }],
    dismissed: [{ cause: 'rejected' }],
    providers: [
      { name: 'anthropic', host: new URL(model.url).host, stages: ['recon', 'hunt'] },
      { name: 'openai', host: new URL(openai.url).host, stages: ['validate'] },
    ],
  });
  for (const format of ['md', 'html']) {
    expect((await project.run(['audit', 'report', '--format', format])).stdout).toMatch(
      /code was sent to.*anthropic.*openai/,
    );
  }
});

test('an audit on a local server and Google needs no Claude login', async () => {
  const stages = {
    recon: { model: 'small' },
    hunt: { model: 'small' },
    validate: { provider: 'google', model: 'gemini-3.5-flash' },
  };
  const { project, audit, report } = await makeAudit({ stages: { defaults: { provider: 'local' }, stages } });
  const local = await serveApi('openai-chat', ({ body, turn }) => {
    if (body.messages[0].content.includes('# Stage: recon')) return plan([task('db.js')]);
    return turn === 0 ? read(['db.js']) : found([finding('db.js', 2, FLAWED.split('\n')[1])]);
  });
  const google = await serveApi('google', () => rejected);
  delete project.env.ANTHROPIC_AUTH_TOKEN;
  project.write({
    [globalConfig(project)]:
      `providers:\r\n  Local: {API: OpenAI-Chat, base_url: "${new URL(local.url).origin}/"}\r\nprices: {small: {input: 0, output: 0}}`,
    '.env': `GEMINI_API_KEY=dummy-google-key\nGOOGLE_GEMINI_BASE_URL=${new URL(google.url).origin}\nAUDIT_ALLOW_API_KEY=1\n`,
  });
  expect(await audit('--exclude', '.env')).toMatchObject({ code: 0 });
  expect(local.requests[0].url).toBe('/v1/chat/completions');
  expect(local.requests[0].headers).not.toHaveProperty('authorization');
  expect(google.requests).toMatchObject([
    {
      url: expect.stringMatching(/^\/v1beta\/models\/gemini-3.5-flash:/),
      headers: { 'x-goog-api-key': 'dummy-google-key' },
    },
  ]);
  expect(await report()).toMatchObject({ complete: true, providers: [{ name: 'local' }, { name: 'google' }] });
});

test.skipIf(!hasRedis)('a worker with no Claude login serves stages on its own provider (needs Redis)', async () => {
  const stages = Object.fromEntries(
    ['recon', 'hunt', 'validate', 'trace'].map((stage) => [stage, { model: stage, tools: ['Read'] }]),
  );
  const { project, audit, report } = await makeAudit({ stages: { defaults: { provider: 'openai' }, stages } });
  const openai = await serveApi('openai-responses', ({ body, turn }) => {
    if (body.model === 'recon') return plan([task('db.js')]);
    return turn === 0 ? read(['db.js']) : found([]);
  });
  const env = {
    ANTHROPIC_AUTH_TOKEN: undefined,
    OPENAI_API_KEY: 'dummy-worker-key',
    OPENAI_BASE_URL: openai.url,
    AUDIT_ALLOW_API_KEY: '1',
  };
  await (await useCluster(project)).worker('one', { env });
  expect(await audit('--max-cost-usd', '0')).toMatchObject({ code: 0 });
  expect(await report()).toMatchObject({
    coverage: { files_read: 1 },
    providers: [{ name: 'openai', host: new URL(openai.url).host }],
  });
});

test('a subscription token stays with Claude Code, and only the global file describes providers', async () => {
  const { project, model } = await makeAudit();
  const token = 'sk-ant-oat01-dummy';
  const check = async (stages: string, env: Record<string, string | undefined>) => {
    project.write({ '../stages.yaml': stages });
    const { stdout, stderr } = await project.run(['audit', 'auth-check', '--config', '../stages.yaml'], { env });
    return stdout + stderr;
  };
  const providers = `providers: {own: {api: anthropic, base_url: "${model.url}", api_key_env: OWN_KEY}}`;
  project.write({ [globalConfig(project)]: providers });
  const subscription = { ANTHROPIC_AUTH_TOKEN: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'dummy-subscription' };
  expect(await check('', subscription)).toContain('Runner: claude-code');
  expect(await check('', { ANTHROPIC_AUTH_TOKEN: token })).toContain('Runner: claude-code');
  expect(await check('defaults: {runner: api}', subscription)).toContain('Only Claude Code may use the login');
  expect(await check('defaults: {provider: own}', { OWN_KEY: token })).toContain('OWN_KEY holds a subscription token');
  expect(await check('defaults: {provider: onw}', {})).toContain('choose one of anthropic, openai, google, own');
  project.write({ '.atari/config.yaml': providers });
  expect((await project.run(['config'])).stderr).toMatch(/config.yaml:1: providers can be set only in/);
});

test('both runners give the same report of findings, a wrong citation, a refusal, a failure and a part read', async () => {
  const files = {
    'db.js': FLAWED,
    'cited.js': FLAWED,
    'refused.js': CLEAN,
    'silent.js': CLEAN,
    'part.js': CLEAN.repeat(9),
  };
  const hunt = (
    {
      task: {
        target_files: [file],
      },
    },
    { turn },
  ) =>
    ({
      'cited.js': found([finding('cited.js', 1, 'eval(input)')]),
      'refused.js': { text: 'No.', refusal: true },
      'silent.js': { text: 'All fine.' },
      'part.js': turn === 0 ? call('Read', { file_path: 'part.js', offset: 3, limit: 4 }) : undefined,
    })[file];
  const reportOn = async (runner: string) => {
    const { audit, report, sessions } = await makeAudit({ files, parts: { hunt }, stages: { defaults: { runner } } });
    const { code } = await audit('--run-id', 'same');
    const { started_at: _started, ended_at: _ended, target: _target, providers, ...rest } = await report();
    const asked = sessions('validate').map(({ prompts }) => prompts);
    // A refusal is told in each runner's own words.
    const same = JSON.stringify(rest).replace(/declined the request:[^"]*/g, 'declined');
    return { code, asked, providers: providers.map(({ name }) => name), report: JSON.parse(same) };
  };
  const [ours, theirs] = await Promise.all([reportOn('api'), reportOn('claude-code')]);
  expect(ours).toMatchObject({
    code: 5,
    report: { findings: [{ file: 'db.js' }], unverified: [{ cause: 'citation' }] },
  });
  expect(ours).toEqual(theirs);
});
