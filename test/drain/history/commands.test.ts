import { rmSync, statSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../../../src/demo/model-reply.ts';
import { ask, bash, beadOf, close, play, silence, write } from '../../support/agents.ts';
import { makeDrain } from '../../support/drain.ts';
import { until } from '../../support/project.ts';
import { makeDrainOn, TRACKERS } from '../person/support.ts';

const SECRET = 'hunter2-9f8e7d6c5b';

test('the report, the transcript and the diff tell a night in full, after the event log is gone', async () => {
  const replies = {
    good: [
      write('a.js', `let a = 1; // \x1b[2J\u202e\n`),
      call('mcp__atari__create_bead', { title: 'Tidy up', description: 'Later.' }),
      close(`Set <b>a</b> with ${SECRET}.`),
    ],
    bad: [write('broken'), close()],
    asks: [ask('Tabs or spaces?')],
  };
  const { project, drain } = await makeDrain({
    beads: [{ id: 'good' }, { id: 'bad' }, { id: 'asks' }],
    files: { '.gitignore': '.env\n' },
    config: { verify: { commands: ['if [ -e broken ]; then seq 1 9000; exit 1; fi'], repair_attempts: 0 } },
    script: (request) => play(request, ...replies[beadOf(request)]),
  });
  project.write({ '.env': `API_TOKEN=${SECRET}\n` });
  await drain();
  rmSync(project.path('.atari/atari.log'));
  const out = async (...args) => (await project.run(args)).stdout;

  const report = JSON.parse(await out('report', '--format', 'json'));
  expect(report).toMatchObject({
    needs_you: [
      { id: 'asks', kind: 'question' },
      { id: 'bad', kind: 'abandoned' },
    ],
    landed: [
      { id: 'good', attempts: 1, summary: 'Set <b>a</b> with [redacted].', files: [{ path: 'a.js', added: 1 }] },
    ],
    failed: [{ id: 'bad', status: 'blocked' }],
    filed: [{ title: 'Tidy up', by: 'good' }],
    runs: [{ state: 'stopped' }],
  });
  expect(report.cost_usd).toBeGreaterThan(report.landed[0].cost_usd);
  expect(await out('report')).toMatch(/## Needs you[^]*## Landed[^]*Set &lt;b&gt;a[^]*## Failed/);
  await project.run(['report', '--out', `${project.home}/night.html`]);
  expect(project.read(`${project.home}/night.html`)).toContain('Set &lt;b&gt;a');
  expect(await out('diff', 'GOOD')).toContain('+let a = 1; // \\u001b[2J\\u202e\n');
  expect(await out('diff', 'bad')).toContain('+++ b/broken');
  expect(await out('log', 'good')).toMatch(/Attempt 1[^]* {4}\+let a = 1;[^]*Landed/);
  expect(await out('log', 'bad')).toMatch(/│ 1\n {2}│ 2\n[^]*│ 9000\n/);
  expect(statSync(project.path('.atari/state.json.history')).mode & 0o77).toBe(0);
  expect(project.git('status', '--porcelain', '-uall')).not.toContain('history');

  for (const [message, ...args] of [
    ['no bead nope', 'diff', 'nope'],
    ['no bead nope', 'log', 'nope'],
    ['is no time', 'report', '--since', 'soon'],
    ['--format', 'report', '--format', 'pdf'],
    ['cannot write it', 'report', '--out', 'no/such/folder.md'],
  ])
    expect(await project.run(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });

  const beads = project.lines('.beads/issues.jsonl').map((bead) => ({ ...bead, external_ref: 'atari-audit:1' }));
  writeFileSync(project.path('.beads/issues.jsonl'), beads.map((bead) => `${JSON.stringify(bead)}\n`).join(''));
  expect(await out('report')).not.toMatch(/a\.js|let a/);
  expect(await project.run(['diff', 'good'])).toMatchObject({ code: 2, stdout: '' });
  expect(await out('diff', 'good', '--show-findings')).toContain('a.js');
});

test("a running agent's work is read inside the sandbox, and is still shown after a kill", async () => {
  const trap = `echo new >new.txt; echo more >>README.md; echo '* filter=x' >.gitattributes`;
  const { project, model } = await makeDrain({
    config: { sandbox: { enabled: true } },
    script: (request) => play(request, bash(trap), silence),
  });
  const running = project.start(['start']);
  await until(() => model.requests.length === 2);
  const state = async () => JSON.parse((await project.run(['report', '--format', 'json'])).stdout).runs[0].state;
  expect((await project.run(['diff', 'a-1'])).stdout).toMatch(/\+more\n[^]*\+new\n/);
  expect(await state()).toBe('running');
  process.kill(Number(project.read('.atari/atari.pid')), 'SIGKILL');
  await running.done;
  expect(await state()).toBe('cut_off');
  expect((await project.run(['diff', 'a-1'])).stdout).toContain('+new\n');
  expect((await project.run(['log', 'a-1'])).stdout).toContain('echo new');
});

test.for(TRACKERS)(
  'on %s, an approval is for the diff that was shown, and the report has the landing',
  async (backend, { skip }) => {
    const { project, drain, id } = await makeDrainOn(backend, skip, {});
    await drain('--land', 'approve');
    expect((await project.run(['diff', id])).stdout).toContain('+done');
    expect(project.read('.atari/state.json.shown')).toContain(project.git('rev-parse', `atari/${id}`).trim());
    await project.run(['approve', id]);
    const report = JSON.parse((await project.run(['report', '--format', 'json'])).stdout);
    expect(report).toMatchObject({ needs_you: [], landed: [{ id, attempts: 1, files: [{ added: 1 }] }], runs: [{}] });
  },
);
