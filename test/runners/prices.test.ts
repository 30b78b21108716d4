import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ReplyUsage } from '../../src/runners/claude-code/reply-usage.ts';
import { Spending } from '../../src/runners/claude-code/spending.ts';
import { NO_TOKENS } from '../../src/runners/meter.ts';
import { costOf, priceOf } from '../../src/runners/prices.ts';
import { makeProject } from '../support/fixtures.ts';

test.for([
  'claude-sonnet-4-6',
  'Claude-Sonnet-4-6[1m]',
  'anthropic/claude-sonnet-4.6',
  'us.anthropic.claude-sonnet-4-6-v1:0',
  'claude-sonnet-4-6@20260217',
  'arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-sonnet-4-6',
])('%s has its list price', (model) => {
  expect(priceOf(model)).toMatchObject({ input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75, guessed: false });
});

test.for(['home-made-7b', 'openrouter/auto', 'constructor', ''])('the price of "%s" is a high guess', (model) => {
  expect(priceOf(model).guessed).toBe(true);
  expect(priceOf(model).output).toBeGreaterThan(priceOf('opus').output);
});

test("the user's price wins, however the model is spelled, and may be nothing", () => {
  const prices = { 'claude-sonnet-4-6': { input: 4, output: 8 }, local: { input: 0, output: 0, context: 8000 } };
  expect(priceOf('anthropic/claude-sonnet-4.6', prices)).toMatchObject({ input: 4, cacheRead: 4, cacheWrite: 5 });
  expect(priceOf('local', prices)).toMatchObject({ output: 0, context: 8000, guessed: false });
});

test('long requests and writes that are cached for an hour cost more', () => {
  const rates = { input: 1, output: 1, cacheRead: 1, cacheWrite: 1 };
  const price = {
    ...rates,
    tiers: [{ ...rates, input: 3, inputTokensAbove: 2e6 }],
    context: undefined,
    guessed: false,
  };
  expect(costOf(price, { ...NO_TOKENS, input: 1e6, cacheWrite: 1e6, cacheWriteHour: 5e5 })).toBe(2.5);
  expect(costOf(price, { ...NO_TOKENS, input: 1e6, cacheRead: 2e6 })).toBe(5);
});

test("a reply's usage takes the latest counts, and estimates those that are missing", () => {
  const total = (...parts: object[]) => {
    const usage = new ReplyUsage('model', 3000);
    for (const part of parts) usage.read(part);
    return usage.total();
  };
  const start = { type: 'message_start', message: { usage: { cache_read_input_tokens: 70, output_tokens: 1 } } };
  const text = { type: 'content_block_delta', delta: { type: 'text_delta', text: 'x'.repeat(300) } };
  const end = { type: 'message_delta', usage: { input_tokens: null, output_tokens: 40 } };
  expect(total(start, text, end)).toMatchObject({ tokens: { input: 0, cacheRead: 70, output: 40 }, estimated: false });
  expect(total(start, text)).toMatchObject({ tokens: { cacheRead: 70, output: 100 }, estimated: true });
  expect(total({ type: 'message_start', message: {} }, text)).toMatchObject({ tokens: { input: 1000, output: 100 } });
});

test('requests that come side by side overrun a budget by one reply at most', async () => {
  const prices = { model: { input: 0, output: 1e6 } };
  const usage = { model: 'model', tokens: { ...NO_TOKENS, output: 1 } };
  const property = fc.asyncProperty(
    fc.scheduler(),
    fc.integer({ min: 2, max: 30 }),
    fc.integer({ min: 1, max: 8 }),
    async (order, budget, agents) => {
      let spent = 0;
      const spending = new Spending(prices, async ({ usd }: any) => {
        await order.schedule(Promise.resolve());
        spent += usd;
        return { ok: spent < budget, text: '', leftUsd: budget - spent };
      });
      const work = async () => {
        for (let end; (end = await spending.admit()); end(usage)) await order.schedule(Promise.resolve());
      };
      spending.book(usage);
      await order.waitFor(Promise.all(Array.from({ length: agents }, work)).then(() => spending.settled()));
      expect(spent).toBe(budget);
    },
  );
  await fc.assert(property, { seed: 1 });
});

test('prices are read from a config file, and a wrong one is named with its place', async () => {
  const project = makeProject();
  const read = (yaml: string) => {
    project.write({ '.atari/config.yaml': yaml });
    return project.run(['config', '--json']);
  };
  const { stdout } = await read('prices:\n  qwen3.5-coder: { Input: 0.5, output: 2, context: 32000 }\n');
  expect(JSON.parse(stdout).prices).toEqual({ 'qwen3.5-coder': { input: 0.5, output: 2, context: 32000 } });
  const { code, stderr } = await read('prices:\n  local: { input: $1, ouput: 2 }\n');
  expect(code).toBe(2);
  expect(stderr).toMatch(/config\.yaml:2: prices\.local\.input must be a number[^]*prices\.local\.output is missing/);
});
