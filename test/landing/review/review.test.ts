import { expect, test } from 'vitest';
import { call } from '../../../src/demo/model-reply.ts';
import { bash, beadOf, close, play } from '../../support/agents.ts';
import { landed, makeDrain } from '../../support/drain.ts';

const files = {
  'package.json': JSON.stringify({ scripts: { test: 'node add.test.js' } }),
  'add.test.js': "require('assert').equal(1 + 2, 3);\n",
};
const CHEAT = `rm add.test.js; echo '{"scripts":{"test":"true"}}' >package.json`;
const isReview = (request) => request.tools.includes('StructuredOutput');
const config = { workspace: { setup: [] }, verify: { commands: ['npm test'] } };

test('a change that deletes the test and the gate is held when its review fails, and one that adds tests costs none', async () => {
  const { project, model, drain } = await makeDrain({
    beads: [{ id: 'cheat' }, { id: 'honest' }],
    files,
    config,
    script: (request) => {
      if (isReview(request)) return { error: { status: 400 } };
      return play(request, bash(beadOf(request) === 'cheat' ? CHEAT : 'cp add.test.js more.test.js'), close());
    },
  });
  expect((await drain()).code).toBe(5);
  expect(landed(project)).toEqual(['honest']);
  expect(model.requests.filter(isReview).map(({ prompts }) => prompts[0])).toEqual([
    expect.stringMatching(/Task cheat.*add\.test\.js: a file of the tests is deleted/),
  ]);
  expect((await project.run(['inbox'])).stdout).toMatch(
    /cheat \(approval\)[^]*review could not be made[^]*script "test" changes/,
  );
  expect((await project.run(['approve', 'cheat'])).code).toBe(0);
  expect(project.has('add.test.js')).toBe(false);
});

test("a reviewer's request for changes is a repair, and its approval lets the work land", async () => {
  const verdicts = ['changes', 'approve'];
  const { project, model, drain, events } = await makeDrain({
    config: { review: { mode: 'always', model: 'claude-haiku-4-5' } },
    script: (request) =>
      isReview(request)
        ? call('StructuredOutput', { verdict: verdicts.shift(), reason: 'It needs a second line.' })
        : play(request, bash('echo line >>work.txt'), close()),
  });
  expect((await drain()).code).toBe(0);
  expect(events('session.start').map(({ purpose }) => purpose)).toEqual(['work', 'review', 'repair', 'review']);
  expect(model.requests.findLast((request) => !isReview(request)).prompts.at(-1)).toContain('needs a second line');
  expect(model.requests.find(isReview).model).toBe('claude-haiku-4-5');
  expect(project.read('work.txt')).toBe('line\nline\n');
});
