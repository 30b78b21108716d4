import { expect, test } from 'vitest';
import { bash, diligent } from '../../support/agents.ts';
import { makeDrain } from '../../support/drain.ts';

/** A scripted reply costs $0.40. */
const PRICES = { 'claude-opus-5-6': { input: 0, output: 4000 } };
const subagent = {
  name: 'Agent',
  input: { description: 'Look', prompt: 'Look around.', subagent_type: 'general-purpose' },
};
const isSubagent = ({ prompts }) => prompts.includes('Look around.');

test.for([
  {
    source: 'a Stop hook that never lets go',
    hooks: { Stop: [{ hooks: [{ type: 'command', command: 'echo "Go on." >&2; exit 2' }] }] },
    script: () => ({ text: 'Done.' }),
  },
  {
    source: 'a hook that asks a model',
    hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'prompt', prompt: 'Is this safe? $ARGUMENTS' }] }] },
    script: (request) => (request.tools.length > 0 ? bash('true') : { text: '{"ok": true}' }),
  },
  { source: 'a subagent', script: (request) => (isSubagent(request) ? bash('true') : { calls: [subagent] }) },
  {
    source: 'subagents side by side',
    script: (request) =>
      isSubagent(request) ? { ...bash('true'), delayMs: 300 } : { calls: [subagent, subagent, subagent, subagent] },
  },
  {
    source: 'compaction',
    script: (request) =>
      request.prompts.at(-1)?.includes('TEXT ONLY')
        ? { text: '<summary>So far.</summary>' }
        : { ...bash('true'), usage: { input: 990_000, output: 100 } },
  },
])('requests stop with the reply that spends the budget, also those of $source', async ({ hooks, script }) => {
  const { model, drain, events } = await makeDrain({
    config: { budget: { max_usd: 1 }, prices: PRICES },
    settings: { hooks, permissions: { allow: ['Bash'] } },
    script,
  });
  expect((await drain()).code).toBe(3);
  expect(model.requests).toHaveLength(3);
  expect(events('session.end')[0].cost_usd).toBeCloseTo(1.2);
});

test('replies that are cut off and retried are booked too', async () => {
  const { model, drain } = await makeDrain({
    config: { budget: { max_usd: 1 }, prices: { 'claude-opus-5-6': { input: 600, output: 0 } } },
    script: (request) => (request.body.stream ? { cut: true } : bash('true')),
  });
  expect((await drain()).code).toBe(3);
  expect(model.requests).toHaveLength(2);
});

test('a gateway that counts no tokens is not free, and the sum is marked as a guess', async () => {
  const { drain, events, status } = await makeDrain({
    script: (request) => ({ ...diligent(request), usage: { input: 0, output: 0 } }),
  });
  const { code, stderr } = await drain();
  expect(code).toBe(0);
  expect(stderr).toMatch(/spent.*guess/);
  expect(events('session.end')[0].cost_usd).toBeGreaterThan(0.1);
  expect(await status()).toMatchObject({ cost_guessed: true });
});

test("an account's spending limit holds the drain until its date, and is no bead's failure", async () => {
  const message =
    'You have reached your specified API usage limits. You will regain access on 2099-02-01 at 00:00 UTC.';
  const { project, model, status } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2' }],
    script: () => ({ error: { status: 400, message } }),
  });
  const running = project.start(['start']);
  await expect
    .poll(async () => JSON.stringify(await status().catch(() => '')), { timeout: 30_000 })
    .toContain('2099-02-01T00:00');
  await project.run(['stop']);
  await running.done;
  expect(new Set(model.requests.map(({ sessionId }) => sessionId)).size).toBe(1);
  expect(['a-1', 'a-2'].map((id) => project.bead(id).status)).toEqual(['open', 'open']);
});
