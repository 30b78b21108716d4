// The drain on trackers that br or bd owns, through the real command, with a scripted model.
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import { beadOf, close, diligent, play, write } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { isAlive } from '../support/processes.ts';
import { hasBd, useBd, useBr } from '../support/trackers.ts';

const numbered = (count: number, fields: (n: number) => object = () => ({})) =>
  Array.from({ length: count }, (_, n) => ({ id: `br-${n}`, ...fields(n) }));

test('a P0 bead with an excluded label is never started, though `br ready` omits labels', async () => {
  const { project, drain, worked } = await makeDrain({ config: { workqueue: { exclude_labels: ['human'] } } });
  const br = useBr(project, [{ id: 'br-1', priority: 0, labels: ['human'] }, { id: 'br-2' }]);
  expect(br.run('ready', '--json')).not.toContain('human');
  const run = await drain();
  expect(run.code, run.stderr).toBe(0);
  expect(worked()).toEqual(['br-2']);
  expect(br.issues().map(({ status }) => status)).toEqual(['open', 'closed']);
});

test('all 44 open children of an epic are worked, behind 83 closed ones and pages of 50', {
  timeout: 600_000,
}, async () => {
  const { project, drain } = await makeDrain();
  const children = numbered(127, (n) => ({ parent: 'br-epic', status: n < 44 ? 'open' : 'closed' }));
  const br = useBr(project, [{ id: 'br-epic', issue_type: 'epic' }, ...children], { later: true, pageSize: 50 });
  const run = await drain('--epic', 'br-epic', '--workers', '4');
  expect(run.code, run.stderr).toBe(0);
  expect(landed(project).sort()).toEqual(
    numbered(44)
      .map(({ id }) => id)
      .sort(),
  );
  expect(br.issues().filter(({ status }) => status !== 'closed')).toEqual([]);
});

test('eight beads that finish together all close, though one write is dropped and one hangs', async () => {
  const started = new Set<string>();
  let releaseAll = () => {};
  const allStarted = new Promise<void>((resolve) => (releaseAll = resolve));
  const { project, drain } = await makeDrain({
    config: { tracker: { timeout: '5s' } },
    script: async (request) => {
      if (started.add(beadOf(request)).size === 8) releaseAll();
      if (request.step > 0) await allStarted;
      return diligent(request);
    },
  });
  const br = useBr(project, numbered(8), {
    faults: [
      { on: 'close', id: 'br-2', effect: 'drop' },
      { on: 'close', id: 'br-5', effect: 'hang' },
    ],
  });
  const run = await drain('--workers', '8');
  expect(run.code, run.stderr).toBe(0);
  expect(landed(project)).toHaveLength(8);
  expect(br.issues().map(({ status, assignee }) => [status, assignee])).toEqual(Array(8).fill(['closed', undefined]));
  expect(br.calls().filter((call) => call === 'close').length).toBeGreaterThanOrEqual(10);
  expect(br.overlapped()).toBe(false);
  expect(br.hung().filter(isAlive)).toEqual([]);
});

test('a database without its program stops the drain before any request', async () => {
  const { project, drain, model } = await makeDrain();
  project.write({ '.beads/embeddeddolt/data': '' });
  const before = project.read('.beads/issues.jsonl');
  expect(await drain()).toMatchObject({ code: 2, stderr: expect.stringContaining('bd is not on PATH') });
  expect([model.requests, project.read('.beads/issues.jsonl')]).toEqual([[], before]);
});

test.skipIf(!hasBd)('drains an epic on bd, and files what an agent found (needs bd and its server)', async () => {
  const found = call('mcp__atari__create_bead', { title: 'Found', description: 'On the way' });
  const { project, drain } = await makeDrain({
    script: (request) =>
      beadOf(request).endsWith('.1') ? play(request, found, write('first.txt'), close()) : diligent(request),
  });
  rmSync(project.path('.beads'), { recursive: true });
  const bd = useBd(project);
  const epic = bd.run('create', 'Epic', '-t', 'epic', '--silent').trim();
  const first = bd.run('create', 'First', '--parent', epic, '--silent').trim();
  const second = bd.run('create', 'Second', '--parent', epic, '-p', '0', '--silent').trim();
  bd.run('dep', 'add', second, first);
  const run = await drain('--workers', '2');
  expect(run.code, run.stderr).toBe(0);
  expect(landed(project)).toEqual([first, second]);
  const states = JSON.parse(bd.run('list', '--all', '--json')).map(
    ({ title, status, assignee = '' }: any) => `${title} ${status}${assignee}`,
  );
  expect(states.sort()).toEqual(['Epic closed', 'First closed', 'Found deferred', 'Second closed']);
  expect(project.has('.beads/issues.jsonl')).toBe(false);
});
