import { expect, test } from 'vitest';
import { bash, close, play, write } from '../../support/agents.ts';
import { makeDrain } from '../../support/drain.ts';

test("two workers send the same tools and system prompt, so they share the provider's cache", async () => {
  const { model, drain } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2' }, { id: 'a-3' }],
    config: { workers: 2 },
  });
  expect((await drain()).code).toBe(0);
  const firsts = model.requests.filter(({ turn }) => turn === 0);
  expect(firsts).toHaveLength(3);
  expect(new Set(firsts.map(({ body }) => JSON.stringify([body.tools, body.system]))).size).toBe(1);
});

test('a command may run as long as a gate, and is not silent while it prints', async () => {
  const printing =
    'for n in 1 2 3 4 5 6 7 8 9 10 11 12; do echo "tick $n"; sleep 0.5; done; echo "$BASH_DEFAULT_TIMEOUT_MS"';
  const { model, drain, events } = await makeDrain({
    config: { claude: { timeout: '4s' }, verify: { timeout: '45m' } },
    script: (request) => play(request, bash(printing), write('done.txt'), close()),
  });
  expect((await drain()).code).toBe(0);
  expect(events('session.timeout')).toEqual([]);
  expect(model.requests[1].results[0].text).toContain('tick 12\n2700000');
  expect(JSON.stringify(model.requests[0].body.tools.find(({ name }) => name === 'Bash'))).toContain('2700000');
});
