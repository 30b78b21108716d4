import { expect, test } from 'vitest';
import { read, roleOf } from '../../../src/demo/audit/request.ts';
import { found } from '../../audit/reviewer.ts';
import { FLAWED, makeAudit, numbered } from '../../audit/support.ts';
import { anyProcessMentions } from '../../support/processes.ts';
import { until } from '../../support/project.ts';

const BAD_REQUEST = { error: { status: 400 } };
const target = (question: any) => question.task.target_files[0];

function usageLimit(resetsAt: number) {
  const prefix = 'anthropic-ratelimit-unified';
  const headers = {
    [`${prefix}-status`]: 'rejected',
    [`${prefix}-reset`]: String(resetsAt),
    [`${prefix}-representative-claim`]: 'five_hour',
  };
  return { error: { status: 429 }, headers };
}

function useSubscription(env: Record<string, string>) {
  delete env.ANTHROPIC_AUTH_TOKEN;
  env.CLAUDE_CODE_OAUTH_TOKEN = 'dummy-subscription-token';
}

test('a usage limit stops dispatch and says until when; resume runs only what is left', async () => {
  const resetsAt = Math.floor(Date.now() / 1000) + 3600;
  let hunts = 0;
  const { project, audit, parts, takeRoles } = await makeAudit({
    files: numbered(6),
    parts: { hunt: () => (++hunts > 2 ? usageLimit(resetsAt) : found([])) },
  });
  useSubscription(project.env);
  const { code, stderr } = await audit('--max-concurrency', '1');
  expect(code).toBe(5);
  expect(stderr).toContain(`It resets at ${new Date(resetsAt * 1000).toISOString()}`);
  expect(takeRoles()).toEqual(['hunt', 'hunt', 'hunt', 'recon']);

  parts.hunt = () => found([]);
  expect((await audit('--resume')).code).toBe(0);
  expect(takeRoles()).toEqual(['hunt', 'hunt', 'hunt', 'hunt']);
});

test.each(['validate', 'trace'])('when %s always fails for one finding, resume retries only that', async (role) => {
  const { audit, report, parts, takeRoles } = await makeAudit({
    files: { 'good.js': FLAWED, 'bad.js': FLAWED },
    parts: { [role]: ({ finding }) => (finding.file === 'bad.js' ? BAD_REQUEST : undefined) },
  });
  expect((await audit()).code).toBe(5);
  expect(await report()).toMatchObject({
    complete: false,
    findings: [{ file: 'good.js' }],
    unverified: [{ file: 'bad.js', cause: 'failed' }],
  });
  takeRoles();
  delete parts[role];
  expect((await audit('--resume')).code).toBe(0);
  expect(takeRoles()).toEqual(role === 'trace' ? ['report', 'trace'] : ['report', 'trace', 'validate']);
});

test('an unknown model is not retried, is named with its stage, and confirms nothing', async () => {
  const { audit, report, sessions } = await makeAudit({
    files: { 'db.js': 'unsafe(first);\nunsafe(second);\n' },
    parts: { validate: () => ({ error: { status: 404 } }) },
  });
  const { code, stderr } = await audit();
  expect(code).toBe(2);
  expect(stderr).toContain('The validate stage (model claude-opus-4-7) cannot go on');
  expect(new Set(sessions('validate').map(({ sessionId }) => sessionId)).size).toBe(1);
  expect(await report()).toMatchObject({ findings: [], unverified: [{ cause: 'pending' }, { cause: 'pending' }] });
});

test('under a $1 cap, failing hunts are booked too, the overrun is bounded, and the run can go on', async () => {
  const thirtyCents = { usage: { input: 100_000, output: 0 } };
  const { audit, report, sessions } = await makeAudit({
    files: numbered(50),
    parts: {
      hunt: (question, { turn }) => {
        const fails = /[02468]\.js/.test(target(question));
        return turn > 0 ? BAD_REQUEST : { ...(fails ? read([target(question)]) : found([])), ...thirtyCents };
      },
    },
  });
  expect((await audit('--max-cost-usd', '1')).code).toBe(3);
  const paid = () => sessions('hunt').length * 0.3;
  const stopped = await report();
  expect(stopped).toMatchObject({ complete: false, state: 'budget' });
  expect(stopped.cost_usd).toBeCloseTo(paid(), 1);
  expect(stopped.cost_usd).toBeLessThan(1 + 0.3 * 2);
  expect(stopped.stages[1]!.failed).toBeGreaterThan(0);

  expect((await audit('--resume', '--max-cost-usd', '2')).code).toBe(3);
  const resumed = await report();
  expect(resumed.cost_usd).toBeCloseTo(paid(), 1);
  expect(resumed.cost_usd).toBeGreaterThanOrEqual(2);
  expect(resumed.cost_usd).toBeLessThan(2 + 0.3 * 2);
});

test("a provider's refusal is a coverage gap, and is not asked again", async () => {
  const { audit, report, sessions } = await makeAudit({
    files: numbered(5),
    parts: { hunt: (question) => (target(question) === 'f3.js' ? { refusal: true } : found([])) },
  });
  expect((await audit()).code).toBe(5);
  expect(sessions('hunt')).toHaveLength(5);
  const { stages, coverage } = await report();
  expect(stages[1]).toMatchObject({ done: 4, failed: 1 });
  expect(coverage.gaps).toEqual([{ area: 'f3.js', reason: 'The hunt for sql_injection was refused by the provider.' }]);
  expect(coverage.failed_tasks).toMatchObject([{ refused: true }]);
});

test.each([
  ['SIGINT', 130],
  ['SIGKILL', null],
] as const)('after %s no request follows, and resume pays for no stored answer again', async (signal, code) => {
  const { project, start, audit, status, report, model, parts, takeRoles } = await makeAudit({
    parts: { trace: () => ({ ...read(['db.js']), delayMs: 100 }) },
    stages: { stages: { trace: { max_turns: 1000 } } },
  });
  const running = start('--run-id', 'night');
  await until(() => model.requests.some((request) => roleOf(request) === 'trace' && request.turn === 2));
  expect((await status()).state).toBe('running');
  expect((await audit('--resume')).stderr).toContain('The run night is going on in another process');
  running.child.kill(signal);
  expect((await running.done).code).toBe(code);
  expect((await status()).state).toBe('interrupted');
  takeRoles();
  await until(() => !anyProcessMentions(project.top));
  expect(model.requests).toEqual([]);

  delete parts.trace;
  project.commit('Edit meanwhile', { 'db.js': '' });
  expect((await audit('--resume')).code).toBe(0);
  expect(takeRoles()).toEqual(['report', 'trace']);
  expect((await report()).findings).toMatchObject([{ file: 'db.js', line_start: 2 }]);
});

test.for(['api', 'claude-code'])('on %s, the user is told while a session waits out a rate limit', async (runner) => {
  const { start } = await makeAudit({
    stages: { defaults: { runner } },
    parts: { recon: () => ({ error: { status: 429 }, headers: { 'retry-after': '20' } }) },
  });
  const { output } = start();
  await until(() => output.stderr.includes('Waiting'));
  expect(output.stderr).toMatch(/The provider limits the rate.* Waiting \d+s, until /);
});
