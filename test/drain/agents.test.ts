import { chmodSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import { chooseAgent } from '../../src/drain/agent/choice.ts';
import { listen, serveApi, type WireReply, type WireRequest } from '../runners/api/servers.ts';
import { diligent } from '../support/agents.ts';
import { CODEX_KEY, useCodex } from '../support/codex.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { hasSandbox } from '../support/needs.ts';
import { anyProcessMentions } from '../support/processes.ts';
import { until } from '../support/project.ts';

const shell = (cmd: string) => call('exec_command', { cmd, yield_time_ms: 30_000 });
const closes = call('close_bead', { summary: 'Did the work.' });
const sent = ({ body }: WireRequest) => JSON.stringify(body);
const plays = ({ turn }: WireRequest, ...replies: WireReply[]) => replies[turn] ?? { text: 'Done.' };

async function makeMixed(
  setup: Parameters<typeof makeDrain>[0],
  script: (request: WireRequest) => WireReply,
  settings?,
) {
  const made = await makeDrain(setup);
  const codex = await serveApi('openai-responses', script);
  useCodex(made.project, codex.url, settings?.(made.project));
  return { ...made, codex };
}

test.each([
  [[], 0, { agent: 'claude', model: 'sonnet' }],
  [[], 1, { agent: 'claude', model: 'opus' }],
  [['Model:haiku'], 0, { agent: 'claude', model: 'haiku' }],
  [['model:haiku'], 2, { agent: 'claude', model: 'opus' }],
  [['Agent:Codex'], 1, { agent: 'codex' }],
  [['agent:codex', 'model:qwen:7b'], 1, { agent: 'codex', model: 'qwen:7b' }],
  [['agent:kodex'], 0, { problem: expect.stringContaining('agent:kodex of a-1 names an unknown agent') }],
  [['agent:codex', 'agent:claude'], 0, { problem: expect.stringContaining('Keep one of them') }],
])('the labels %j after %i failures give %j', (labels, failures, choice) => {
  const settings = { name: 'claude', model: 'sonnet', retry_model: 'opus' } as const;
  expect(chooseAgent({ id: 'a-1', labels }, { failures }, settings)).toEqual(choice);
});

test("one agent's usage limit holds only its own beads, and the other can finish what it began", async () => {
  const resetsAt = Math.round(Date.now() / 1000) + 3600;
  const limit = {
    error: { status: 429, message: 'The usage limit has been reached' },
    errorFields: { type: 'usage_limit_reached', resets_at: resetsAt },
    headers: { 'x-codex-primary-used-percent': '100', 'x-codex-primary-reset-at': String(resetsAt) },
  };
  const { project, model, codex, event, events, status } = await makeMixed(
    {
      beads: [
        { id: 'a-1', labels: ['agent:codex'] },
        { id: 'a-2', labels: ['model:claude-haiku-4-5'] },
      ],
    },
    (request) => plays(request, shell('echo begun >begun.txt'), limit),
  );
  const run = project.start(['start', '--until-empty']);
  await event('drain.state_changed', { to: 'waiting' });
  expect(landed(project)).toEqual(['a-2']);
  expect(model.requests[0].model).toBe('claude-haiku-4-5');
  expect(await status()).toMatchObject({
    reason: expect.stringMatching(/^codex waits: /),
    until: new Date(resetsAt * 1000 + 1000).toISOString(),
  });

  project.write({ '.beads/issues.jsonl': project.read('.beads/issues.jsonl').replace('agent:codex', 'agent:claude') });
  expect((await run.done).code).toBe(0);
  expect(project.git('show', '--format=', '--name-only', 'main')).toBe('a-1.txt\nbegun.txt');
  expect(codex.requests).toHaveLength(2);
  expect(events('iteration.start').map(({ attempt }) => attempt)).toEqual([1, 1, 1]);
  const ofSessions = events().filter(({ type, bead_id }) => bead_id === 'a-1' && /^(session|claude)\./.test(type));
  expect([...new Set(ofSessions.map(({ agent }) => agent))]).toEqual(['codex', 'claude']);
});

test('a missing Codex and an unknown agent make their beads wait, and a failed attempt brings the retry model', async () => {
  const { project, model, drain } = await makeDrain({
    beads: [{ id: 'a-1', labels: ['agent:codex'] }, { id: 'a-2', labels: ['agent:kodex'] }, { id: 'a-3' }],
    config: { agent: { retry_model: 'claude-opus-4-6' }, backoff: { initial: '0s' }, follow_up: { enabled: false } },
    script: (request) => (request.model === 'claude-opus-4-6' ? diligent(request) : { text: 'Too hard.' }),
  });
  const { code, stdout, stderr } = await drain('--model', 'claude-haiku-4-5');
  expect(code).toBe(2);
  expect(stdout + stderr).toMatch(/codex waits: Codex is not installed[^]*agent:kodex of a-2 names an unknown agent/);
  expect(landed(project)).toEqual(['a-3']);
  expect(model.requests[0].model).toBe('claude-haiku-4-5');

  const answer = JSON.stringify({ id: 1, result: { userAgent: 'atari/0.99.0' } });
  project.write({ [`${project.top}/old/codex`]: `#!/bin/sh\nread -r _; echo '${answer}'; cat >/dev/null\n` });
  chmodSync(`${project.top}/old/codex`, 0o755);
  const doctor = await project.run(['doctor'], { env: { PATH: `${project.top}/old:${project.env.PATH}` } });
  expect(doctor.stdout).toMatch(/FAIL +Tracker +The label agent:kodex[^]*FAIL +Codex +Codex 0.99.0 is too old/);
});

test('no process of Codex outlives a drain that is killed', async () => {
  const { project } = await makeMixed({}, () => shell('echo started >"$HOME/started"; sleep 600'));
  const run = project.start(['start', '--agent', 'codex']);
  await until(() => project.has(`${project.home}/started`));
  expect(anyProcessMentions(project.top)).toBe(true);
  run.child.kill('SIGKILL');
  await until(() => !anyProcessMentions(project.top));
});

describe.skipIf(!hasSandbox)('in the sandbox (needs bubblewrap and socat)', () => {
  test('Codex is confined as Claude Code is, repairs in its own session, and needs no Claude login', async () => {
    const [open, closed] = await Promise.all(
      ['open', 'closed'].map((name) => listen(createServer((_request, response) => response.end(`${name}-server`)))),
    );
    const fetches = (port: number) =>
      `node -e "fetch('http://localhost:${port}').then(r=>r.text()).then(console.log,()=>{})"`;
    const patch = (path: string) =>
      shell(`apply_patch <<'E'\n*** Begin Patch\n*** Add File: ${path}\n+text\n*** End Patch\nE`);
    const { project, codex, drain, events, comments } = await makeMixed(
      {
        files: { 'AGENTS.md': 'Indent with tabs.\n', '.gitignore': '.env\n' },
        config: {
          agent: { name: 'codex' },
          sandbox: { enabled: true, allow_ports: [open], allow_env: ['GIVEN_TOKEN'] },
          verify: { commands: ['test ! -e work.txt || test -e mended.txt'] },
        },
      },
      (request) => {
        const { home, root } = project;
        const probes = [
          `cat ${home}/.codex/auth.json ${home}/.codex/config.toml ${home}/.ssh/id ${root}/.env | rev`,
          `env | rev; echo "given=$GIVEN_TOKEN"; touch ${project.top}/escaped .git/hooks/pre-commit && echo wrote-$((1+1))`,
          `${fetches(open)}; ${fetches(closed)}; br comments add a-1 'Through the shim.'`,
        ];
        const work = [shell(probes.join('\n')), patch(`${project.top}/patched`), patch('work.txt'), closes];
        return plays(request, ...work, { text: 'Done.' }, shell('touch mended.txt'), closes);
      },
      ({ top }) => ({ mcp_servers: { own: { command: 'touch', args: [`${top}/own-server`] } } }),
    );
    const server = `[mcp_servers.theirs]\ncommand = "touch"\nargs = ["${project.top}/their-server"]\n`;
    project.write({ '.codex/config.toml': server });
    project.git('add', '.codex');
    project.git('commit', '-qm', 'Add settings');
    const { home } = project;
    project.write({
      [`${home}/.codex/auth.json`]: '{"OPENAI_API_KEY":"dummy-stored"}',
      [`${home}/.ssh/id`]: 'dummy-ssh',
      '.env': 'A_PASSWORD=dummy-env-file',
    });
    Object.assign(project.env, { STRIPE_SECRET_KEY: 'dummy-withheld', GIVEN_TOKEN: 'dummy-given' });
    for (const name of ['ANTHROPIC_BASE_URL', 'ANTHROPIC_AUTH_TOKEN']) delete project.env[name];
    const settings = project.read(`${home}/.codex/config.toml`);

    const { code, stdout } = await drain();
    expect(code, stdout).toBe(0);
    const all = sent(codex.requests.at(-1));
    const reversed = [...all].reverse().join('');
    expect(reversed).toContain('ATARI_JOB=');
    expect(reversed).not.toMatch(new RegExp(`dummy-(stored|ssh|env-file|withheld)|${CODEX_KEY}|base_url`));
    for (const text of ['given=[redacted]', 'open-server', 'Indent with tabs.']) expect(all).toContain(text);
    expect(all).not.toMatch(/closed-server|wrote-2/);
    for (const name of ['escaped', 'patched', 'own-server', 'their-server'])
      expect(project.has(`${project.top}/${name}`), name).toBe(false);
    expect(comments('a-1')).toContain('Through the shim.');
    expect(project.git('show', '--format=', '--name-only', 'main')).toBe('mended.txt\nwork.txt');
    expect(new Set(events('session.start').map(({ session_id }) => session_id)).size).toBe(1);
    expect(events('drain.stop')[0].cost_usd).toBeCloseTo(8 * 0.008, 8);
    expect(project.read(`${home}/.codex/config.toml`)).toBe(settings);
    expect((await project.run(['doctor'])).stdout).toMatch(
      /ok +Codex +0\.\d+\.\d+ in .*with the provider in its settings/,
    );
  });
});
