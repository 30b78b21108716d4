import { describe, expect, test } from 'vitest';
import { bash, beadOf, close, diligent, play, release } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { until } from '../support/project.ts';

const three = [{ id: 'a-1' }, { id: 'a-2' }, { id: 'a-3' }];
const attempts = (events) => events('iteration.start').map(({ attempt }) => attempt);

function commitOnly(project, action, file) {
  project.git(action, file);
  project.git('commit', '-qm', `${action} ${file}`);
}

test.for([
  ['set-up', { workspace: { setup: ['echo Error: no-compiler; false'] } }],
  ['a gate', { verify: { commands: ['echo Error: no-compiler; seq -f "    at frame%g (a.js:1:1)" 900; false'] } }],
])('when %s cannot pass, doctor and start name the cause first, and nothing is paid for', async ([, config]) => {
  const { project, model, drain } = await makeDrain({ config });
  const [doctor, start] = [await project.run(['doctor']), await drain()];
  expect(doctor).toMatchObject({ code: 2, stdout: expect.stringMatching(/FAIL +Trial .*no-compiler/) });
  expect(start).toMatchObject({ code: 2, stderr: expect.stringMatching(/Paused: .*no-compiler/) });
  expect(model.requests).toEqual([]);
  expect(project.bead('a-1').status).toBe('open');
});

test('at a usage limit all beads wait for the reset, and go on unaided with no attempt spent', async () => {
  let resetsAt;
  const { project, model, drain, events, comments } = await makeDrain({
    beads: three,
    script: (request) => {
      resetsAt ??= Math.ceil(Date.now() / 1000) + 4;
      if (Date.now() >= resetsAt * 1000) return diligent(request);
      const limit = { status: 'rejected', reset: String(resetsAt), 'representative-claim': 'five_hour' };
      const headers = Object.fromEntries(
        Object.entries(limit).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value]),
      );
      return { error: { status: 429 }, headers };
    },
  });
  delete project.env.ANTHROPIC_AUTH_TOKEN;
  project.env.CLAUDE_CODE_OAUTH_TOKEN = 'dummy-oauth-token';
  expect((await drain()).code).toBe(0);
  expect(landed(project)).toEqual(['a-1', 'a-2', 'a-3']);
  expect(model.requests).toHaveLength(1 + 9);
  expect(attempts(events)).toEqual([1, 1, 1, 1]);
  const wait = events('drain.state_changed').find(({ to }) => to === 'waiting');
  expect(Date.parse(wait.until)).toBeGreaterThanOrEqual(resetsAt * 1000);
  expect(comments('a-1')).toBe('');
});

test('a refused login pauses once, says to log in, and abandons nothing', async () => {
  const { project, drain, events } = await makeDrain({ beads: three, script: () => ({ error: { status: 401 } }) });
  const { code, stderr } = await drain('--workers', '2');
  expect(code).toBe(2);
  expect(stderr).toMatch(/Paused: .*Log in/);
  expect(events('drain.state_changed').filter(({ to }) => to === 'paused')).toHaveLength(1);
  expect(three.map(({ id }) => project.bead(id).status)).toEqual(['open', 'open', 'open']);
});

test('an overload holds all dispatch without charging the bead, and resume ends the wait', async () => {
  let overloaded = true;
  const { project, event, events } = await makeDrain({
    beads: three,
    script: (request) => (overloaded ? { error: { status: 529 } } : diligent(request)),
  });
  const { done } = project.start(['start', '--until-empty'], { env: { CLAUDE_CODE_MAX_RETRIES: '0' } });
  expect(await event('drain.state_changed', { to: 'waiting' })).toMatchObject({
    reason: expect.stringContaining('overloaded'),
  });
  overloaded = false;
  await project.run(['resume']);
  expect((await done).code).toBe(0);
  expect(attempts(events)).toEqual([1, 1, 1, 1]);
});

test("an agent's own words about a limit are no outage", async () => {
  const { drain, events } = await makeDrain({ script: () => ({ text: "API Error: 401. You've hit your limit." }) });
  expect((await drain()).code).toBe(5);
  expect(events('bead.abandoned')).toHaveLength(1);
});

test.for([
  ['an unknown model', { claude: { extra_args: ['--model', 'no-such-model'] } }, /model no-such-model is unknown/],
  ['an unknown extra argument', { claude: { extra_args: ['--no-such-flag'] } }, /no-such-flag.*claude\.extra_args/],
])('%s needs a person, and spends no attempt', async ([, config, message]) => {
  const { project, drain, events } = await makeDrain({
    beads: three,
    config,
    script: () => ({ error: { status: 404 } }),
  });
  expect(await drain()).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect(attempts(events)).toEqual([1]);
  expect(project.bead('a-1').status).toBe('open');
});

test('a gate that begins to fail on the landing branch pauses once, and the work lands after the mend', async () => {
  const { project, model, event, events, comments } = await makeDrain({
    beads: three.slice(0, 2),
    config: { verify: { commands: ['! test -e broken'] } },
    script: (request) => {
      if (model.requests.length === 1) commitOnly(project, 'add', 'broken');
      return diligent(request);
    },
  });
  project.write({ broken: '' });
  const { done } = project.start(['start']);
  expect((await event('drain.state_changed', { to: 'paused' })).reason).toMatch(
    /already fails on the landing branch main/,
  );
  expect(comments('a-1')).toBe('');
  commitOnly(project, 'rm', 'broken');
  await project.run(['resume']);
  await event('bead.landed', { bead_id: 'a-2' });
  await project.run(['stop']);
  expect((await done).code).toBe(0);
  expect(events('drain.state_changed').filter(({ to }) => to === 'paused')).toHaveLength(1);
  expect(attempts(events)).toEqual([1, 1, 1]);
  expect(model.requests).toHaveLength(6);
});

test('five different beads that fail in a row pause the drain, and a person is notified', async () => {
  const { project, drain, worked } = await makeDrain({
    beads: [1, 2, 3, 4, 5, 6].map((number) => ({ id: `a-${number}` })),
    config: { backoff: { initial: '1h' }, notify: { command: 'cat >>"$HOME/notified"' } },
    script: (request) => play(request, release('No.')),
  });
  expect((await drain()).code).toBe(2);
  expect(worked()).toHaveLength(5);
  expect(project.lines(`${project.home}/notified`)).toMatchObject([
    { to: 'paused', reason: expect.stringContaining('in a row') },
  ]);
});

test('a tracker that breaks mid-run pauses the drain until it is mended', async () => {
  const { project, event, status } = await makeDrain({ beads: [] });
  project.start(['start']);
  await until(async () => (await status()).state === 'idle');
  project.write({ '.beads/issues.jsonl': '<<<<<<< HEAD\n' });
  expect((await event('drain.state_changed', { to: 'paused' })).reason).toMatch(/issues\.jsonl.*conflict/i);
  project.setBeads([{ id: 'a-1' }]);
  await event('bead.landed');
});

describe('budgets', () => {
  // 100,000 input tokens of this model cost $0.30.
  const claude = { extra_args: ['--model', 'claude-sonnet-4-6'] };
  const costly = (script) => (request) => ({ ...script(request), usage: { input: 100_000, output: 0 } });

  test('a small budget finishes some work, overruns by one reply at most, and can be continued', async () => {
    const { project, model, drain, status } = await makeDrain({
      beads: [1, 2, 3].map((number) => ({ id: `a-${number}` })),
      config: { claude },
      script: costly((request) => (request.prompts.length === 1 ? diligent(request) : play(request, close()))),
    });
    expect((await drain('--workers', '8', '--max-cost-usd', '0.95')).code).toBe(3);
    expect(landed(project)).toEqual(['a-1']);
    expect(model.requests).toHaveLength(4);
    expect((await status()).cost_usd).toBeCloseTo(1.2);
    expect(project.bead('a-2').status).toBe('open');

    expect((await drain()).code).toBe(0);
    expect(landed(project)).toEqual(['a-1', 'a-2', 'a-3']);
    expect(model.requests).toHaveLength(9);
    expect((await status()).cost_usd).toBeCloseTo(1.5);
  });

  test("a bead's budget counts across restarts, and then blocks it", async () => {
    const { project, model, drain, comments } = await makeDrain({
      config: { claude, budget: { bead_max_usd: 1 } },
      script: costly(() => bash('true')),
    });
    expect((await drain('--max-cost-usd', '0.5')).code).toBe(3);
    expect((await drain()).code).toBe(5);
    expect(model.requests).toHaveLength(4);
    expect(project.bead('a-1').status).toBe('blocked');
    expect(comments('a-1')).toContain('budget.bead_max_usd');
  });

  test("a subagent's replies are booked and stopped too", async () => {
    const delegate = {
      calls: [
        { name: 'Agent', input: { description: 'Look', prompt: 'Look around.', subagent_type: 'general-purpose' } },
      ],
    };
    const { model, drain } = await makeDrain({
      config: { claude },
      script: costly((request) => (beadOf(request) ? delegate : bash('true'))),
    });
    expect((await drain('--max-cost-usd', '1')).code).toBe(3);
    expect(model.requests.map(beadOf)).toEqual(['a-1', '', '', '']);
  });
});
