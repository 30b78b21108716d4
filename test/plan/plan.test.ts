import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import { inRounds, Plan } from '../../src/plan/plan.ts';
import { makeDrainOn, TRACKERS } from '../drain/person/support.ts';
import { makeDrain } from '../support/drain.ts';
import { useBr } from '../support/trackers.ts';

const planOf = (graph: Record<string, string[]>) => ({
  epic: { title: 'Discounts', description: 'All of it.' },
  beads: Object.entries(graph).map(([key, blockers]) => ({
    key,
    title: `Build ${key} \u001b[2J`,
    description: `About ${key}.`,
    acceptance_criteria: `${key} works.`,
    blockers,
  })),
});
const answers = (graph) => () => call('StructuredOutput', planOf(graph));
const GRAPH = { page: ['table', 'api'], api: ['table'], table: [] };
const files = { 'spec.md': 'Add discounts.\n' };

test.for(TRACKERS)('on %s, the plan that was shown is filed once, and paid for once', async (backend, { skip }) => {
  const { project, model, tracker, id } = await makeDrainOn(backend, skip, { files, script: answers(GRAPH) });
  const shown = await project.run(['plan', 'spec.md', '--dry-run']);
  expect(shown).toMatchObject({ code: 0, stdout: expect.stringMatching(/Round 1\n {2}table[^]*Round 3\n {2}page/) });
  expect(shown.stdout).not.toContain('\u001b');
  expect(model.requests[0].prompts[0]).toMatch(/Clean up the table[^]*Add discounts/);
  expect((await tracker.read()).beads.size).toBe(1);

  const { epic, beads } = JSON.parse(
    (await project.run(['plan', '-', '--yes', '--json'], { input: '\uFEFFAdd discounts.\r\n\r\n' })).stdout,
  );
  const [page, api, table] = beads.map((bead) => bead.id);
  expect((await project.run(['plan', 'spec.md', '--yes'])).stderr).toContain(`filed already, as ${epic.id}`);
  const backlog = await tracker.read();
  expect(backlog.beads.size).toBe(5);
  expect(
    backlog
      .readiness(Date.now())
      .ready.map((bead) => bead.id)
      .sort(),
  ).toEqual([id, table].sort());
  expect(await tracker.show(page)).toMatchObject({
    status: 'open',
    parent: epic.id,
    acceptanceCriteria: 'page works.',
    dependencies: expect.arrayContaining([table, api].map((each) => ({ id: each, type: 'blocks' }))),
  });
  expect(model.requests).toHaveLength(1);
});

test('a filing that the tracker cuts off leaves nothing to start, and the same command finishes it', async () => {
  const { project, model } = await makeDrain({ files, script: answers(GRAPH) });
  const br = useBr(project, [], { faults: [{ on: 'update', effect: 'fail', always: true }] });
  expect(await project.run(['plan', 'spec.md', '--yes'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not filed'),
  });
  expect(JSON.parse((await project.run(['queue', '--json'])).stdout).ready).toEqual([]);
  project.write({ [`${project.top}/br/switches.json`]: '{}' });
  expect((await project.run(['plan', 'spec.md', '--yes'])).code).toBe(0);
  expect(br.issues().map(({ status }) => status)).toEqual(['open', 'open', 'open', 'open']);
  expect(JSON.parse((await project.run(['queue', '--json'])).stdout).ready).toHaveLength(1);
  expect(model.requests).toHaveLength(1);
});

test('bad specifications and unsound plans get a clear message, and nothing is filed', async () => {
  let graph;
  const { project, model } = await makeDrain({
    beads: [],
    files: { ...files, 'empty.md': ' \n', 'huge.md': 'word '.repeat(60_000) },
    script: () => answers(graph)(),
  });
  const refusal = (code, message) => ({ code, stderr: expect.stringContaining(message) });
  expect(await project.run(['plan', 'empty.md', '--yes'])).toMatchObject(refusal(2, 'is empty'));
  expect(await project.run(['plan', 'huge.md', '--yes'])).toMatchObject(refusal(2, 'limit of 256 KB'));
  expect(await project.run(['plan', 'spec.md'])).toMatchObject(refusal(2, 'no terminal'));
  expect(model.requests).toEqual([]);
  graph = { a: ['b'], b: ['c'], c: ['b'] };
  expect(await project.run(['plan', 'spec.md', '--yes'])).toMatchObject(refusal(5, 'cycle: b → c → b'));
  graph = { a: ['gone'] };
  expect(await project.run(['plan', 'spec.md', '--yes'])).toMatchObject(
    refusal(5, 'blocked by gone, which is not in the plan'),
  );
  expect(await project.run(['plan', 'spec.md', '--yes', '--max-cost-usd', '0.0001'])).toMatchObject(
    refusal(3, 'budget'),
  );
  expect(project.lines('.beads/issues.jsonl')).toEqual([]);
});

test('a plan is accepted exactly when all its beads can follow their blockers', async () => {
  const key = fc.constantFrom(...'abcdef');
  const property = fc.property(fc.dictionary(key, fc.array(key, { maxLength: 2 }), { minKeys: 1 }), (graph) => {
    const ends = (each, depth = 0) => depth < 7 && graph[each]?.every((blocker) => ends(blocker, depth + 1));
    const { data } = Plan.safeParse(planOf(graph));
    expect(data !== undefined).toBe(Object.keys(graph).every((each) => ends(each)));
    const order = inRounds(data?.beads ?? []).flatMap((round) => round.map((bead) => bead.key));
    expect(order).toHaveLength(data?.beads.length ?? 0);
    for (const [index, each] of order.entries())
      expect(order.slice(0, index)).toEqual(expect.arrayContaining(graph[each]));
  });
  await fc.assert(property, { seed: 15, numRuns: 500 });
});
