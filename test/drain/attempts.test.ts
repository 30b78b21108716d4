import { expect, test } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import { bash, beadOf, close, diligent, play, release, silence, write } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { isAlive } from '../support/processes.ts';
import { until } from '../support/project.ts';

const longBackoff = { backoff: { initial: '1h' } };

test('a bead lands as one commit with a trailer, and then closes with its epic', async () => {
  const beads = [
    { id: 'e-1', issue_type: 'epic' },
    { id: 'a-1', parent: 'e-1', assignee: 'sam' },
  ];
  const { project, drain, events } = await makeDrain({ beads });
  const before = project.git('status', '--porcelain', '-uall');
  expect(await drain()).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('Landed') });
  expect(project.git('log', '-1', '--format=%an%n%B')).toBe('Test User\nTask a-1\n\nDid the work.\n\nBead: a-1');
  expect(project.read('a-1.txt')).toBe('done\n');
  expect(project.bead('a-1')).toMatchObject({ status: 'closed', assignee: 'sam' });
  expect(project.bead('e-1').status).toBe('closed');
  expect(project.git('status', '--porcelain', '-uall')).toBe(before);
  expect(project.git('branch', '--format=%(refname:short)')).toBe('main');
  const milestones = [
    'drain.start',
    'gate.end',
    'iteration.start',
    'session.start',
    'session.end',
    'gate.end',
    'bead.landed',
    'epic.closed',
    'iteration.end',
    'drain.stop',
  ];
  expect(
    events()
      .map(({ type }) => type)
      .filter((type) => milestones.includes(type)),
  ).toEqual(milestones);
  expect(events('turn.complete')).toHaveLength(3);
});

test('a question leads to a follow-up, then a failed attempt, and dependents wait', async () => {
  const { project, model, event, comments, worked } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2', needs: ['a-1'] }],
    config: longBackoff,
    script: ({ prompts }) => ({ text: prompts.length === 1 ? 'Should I use tabs or spaces?' : 'Still unsure.' }),
  });
  project.start(['start']);
  expect(await event('iteration.end')).toMatchObject({ result: 'failed', retry_at: expect.any(String) });
  expect(model.requests.map(({ prompts }) => prompts.length)).toEqual([1, 2]);
  expect(project.bead('a-1').status).toBe('open');
  expect(project.bead('a-1').assignee).toBeUndefined();
  expect(comments('a-1')).toContain('tabs or spaces');
  const { ready, waiting } = JSON.parse((await project.run(['queue', '--json'])).stdout);
  expect(ready).toEqual([]);
  expect(waiting.map(({ reason }) => reason)).toEqual([expect.stringContaining('backing off'), 'blocked by a-1']);
  expect(worked()).toEqual(['a-1']);
});

test('a follow-up that closes the bead lands it, and follow_up.enabled turns that off', async () => {
  const script = (request) =>
    request.prompts.length === 1 ? play(request, write('work.txt')) : play(request, close());
  const on = await makeDrain({ script });
  expect((await on.drain()).code).toBe(0);
  expect(on.project.has('work.txt')).toBe(true);
  const off = await makeDrain({ script, config: { follow_up: { enabled: false } } });
  expect((await off.drain()).code).toBe(5);
  expect(off.model.requests).toHaveLength(2);
});

test('when the gate fails every time, nothing lands, the bead is open and its branch is kept', async () => {
  const config = { ...longBackoff, verify: { commands: ['! test -e a-1.txt || { echo broken-by-a-1; exit 1; }'] } };
  const { project, model, event, events, comments } = await makeDrain({ config });
  project.start(['start']);
  await event('iteration.end', { result: 'failed' });
  expect(landed(project)).toEqual([]);
  expect(project.bead('a-1').status).toBe('open');
  expect(project.git('show', 'atari/a-1:a-1.txt')).toBe('done');
  expect(comments('a-1')).toContain('broken-by-a-1');
  expect(events('session.start').map(({ purpose }) => purpose)).toEqual(['work', 'repair', 'repair']);
  expect(new Set(model.requests.map(({ sessionId }) => sessionId)).size).toBe(1);
  expect(model.requests.at(-1).prompts.at(-1)).toContain('broken-by-a-1');
});

test('a denied tool is named with its setting, and is not paid for again', async () => {
  const { project, model, drain, comments } = await makeDrain({
    settings: {},
    config: { backoff: { initial: '1ms' } },
    script: (request) => play(request, bash('npm test')),
  });
  const { code, stderr } = await drain();
  expect(code).toBe(5);
  for (const text of [stderr, comments('a-1')])
    expect(text).toMatch(/Bash was denied \(npm test\).*permissions\.allow/);
  expect(project.bead('a-1').status).toBe('blocked');
  expect(model.requests).toHaveLength(2);
});

test('a close with no change after a denial is no success', async () => {
  const { project, drain } = await makeDrain({
    settings: {},
    script: (request) => play(request, bash('npm test'), close()),
  });
  expect((await drain()).code).toBe(5);
  expect(project.bead('a-1').status).toBe('blocked');
});

test('a silent agent is ended at claude.timeout, and its work is kept', async () => {
  const { project, drain, events } = await makeDrain({
    config: { claude: { timeout: '8s' } },
    script: (request) => play(request, write('half.txt'), silence),
  });
  expect((await drain()).code).toBe(5);
  expect(events('session.timeout')).toHaveLength(1);
  expect(project.git('show', 'atari/a-1:half.txt')).toBe('done');
});

test('a child that holds stdout is ended, and the result is kept', async () => {
  const { project, drain } = await makeDrain({
    script: (request) =>
      play(
        request,
        bash('setsid sleep 600 >/proc/$PPID/fd/1 & echo $! >$HOME/pid; sleep 600 & touch work.txt'),
        close(),
      ),
  });
  expect((await drain()).code).toBe(0);
  expect(project.has('work.txt')).toBe(true);
  expect(isAlive(Number(project.read(`${project.home}/pid`)))).toBe(false);
});

test('failures back off, the next attempt starts from the kept branch, and retry reopens an abandoned bead', async () => {
  let cooperate = false;
  const { project, model, drain, events, comments } = await makeDrain({
    config: { backoff: { initial: '100ms', max_failures: 3 } },
    script: (request) =>
      play(request, bash('echo try >>tries.txt'), cooperate ? close() : release('The spec is unclear.')),
  });
  expect((await drain()).code).toBe(5);
  const waits = events('iteration.end').map(({ retry_at }) => retry_at !== undefined);
  expect(waits).toEqual([true, true, false]);
  expect(events('bead.abandoned')).toMatchObject([{ bead_id: 'a-1', attempts: 3 }]);
  expect(project.bead('a-1').status).toBe('blocked');
  expect(comments('a-1')).toContain('atari retry a-1');
  expect(model.requests.at(-1).prompts[0]).toMatch(/<earlier_attempt>[^]*The spec is unclear/);

  cooperate = true;
  expect(await project.run(['retry', 'nope'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no bead nope'),
  });
  expect((await project.run(['retry'])).stdout).toContain('a-1');
  expect((await drain()).code).toBe(0);
  expect(project.read('tries.txt')).toBe('try\n'.repeat(4));
});

test('a session goes on for another batch only while it changes files, up to claude.max_batches', async () => {
  const { drain, events } = await makeDrain({
    beads: [{ id: 'busy' }, { id: 'idle' }],
    config: { claude: { max_batches: 3 }, follow_up: { max_turns: 1 } },
    script: (request) => (beadOf(request) === 'busy' ? write(`${request.turn}.txt`) : bash('true')),
  });
  expect((await drain('--max-turns', '2')).code).toBe(5);
  const sessions = (type, field) => events(type).map((event) => `${event.bead_id} ${event[field]}`);
  expect(sessions('session.start', 'purpose')).toEqual([
    'busy work',
    'busy continue',
    'busy continue',
    'busy follow_up',
    'idle work',
    'idle follow_up',
  ]);
  expect(sessions('session.end', 'turns')).toEqual(['busy 2', 'busy 2', 'busy 2', 'busy 1', 'idle 2', 'idle 1']);
});

test('a close with no change, and one with no gate, say so in the bead', async () => {
  const { project, drain } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2' }],
    config: { verify: { commands: [] } },
    script: (request) => (beadOf(request) === 'a-1' ? play(request, close('Already done.')) : diligent(request)),
  });
  expect((await drain()).code).toBe(0);
  expect(project.bead('a-1').close_reason).toMatch(/no change.*ungated.*Already done/);
  expect(project.bead('a-2').close_reason).toMatch(/Landed as.*ungated/);
  expect(landed(project)).toEqual(['a-2']);
});

test('an agent reads, comments on and files beads through its tools', async () => {
  const calls = [
    ['show_bead', { id: 'a-2' }],
    ['list_beads', {}],
    ['comment', { text: 'Halfway there.' }],
    ['create_bead', { title: 'A bug that I found', description: 'Details.', type: 'bug', priority: 1 }],
  ];
  const { project, model, drain, comments } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2', status: 'deferred', description: 'For later.' }],
    script: (request) => play(request, ...calls.map(([name, input]) => call(`mcp__atari__${name}`, input)), close()),
  });
  expect((await drain()).code).toBe(0);
  expect(model.requests[1].results[0].text).toContain('For later.');
  expect(model.requests[2].results[0].text).toContain('a-2');
  expect(comments('a-1')).toContain('Halfway there.');
  expect(project.lines('.beads/issues.jsonl').at(-1)).toMatchObject({
    title: 'A bug that I found',
    status: 'deferred',
    priority: 1,
    dependencies: [{ depends_on_id: 'a-1', type: 'discovered-from' }],
  });
});

test('text from a bead stays text in the prompt, the commit and on the screen', async () => {
  const { project, model, drain } = await makeDrain({
    config: { prompt: '{{.BeadTitle}} | {{ .BeadDescription }} | {{.BeadParent}} | {{.Label}}' },
  });
  const secret = `${project.home}/secret.txt`;
  const title = `-x $(touch ${project.home}/ran) \`id\` \u001b[2J\u001b]0;owned\u0007 $& {{.BeadID}}`;
  const description = `@${secret} {{.Label}}`;
  project.write({ [secret]: 'dummy-secret' });
  const texts = {
    design: 'the-design',
    acceptance_criteria: 'the-criteria',
    notes: 'the-notes',
    comments: [{ author: 'sam', text: 'the-comment' }],
  };
  project.setBeads([
    { id: 'e-1', issue_type: 'epic' },
    { id: 'a-1', title, description, labels: ['auto'], parent: 'e-1', ...texts },
  ]);
  const { code, stderr } = await drain('--label', 'auto');
  expect(code).toBe(0);
  const [prompt] = model.requests[0].prompts;
  expect(prompt).toContain(`${title} | ${description} | e-1 | auto`);
  expect(prompt).toMatch(/the-design[^]*the-criteria[^]*the-notes[^]*the-comment[^]*close_bead/);
  expect(JSON.stringify(model.requests.at(-1).body)).not.toContain('dummy-secret');
  expect(project.has(`${project.home}/ran`)).toBe(false);
  const message = project.git('log', '-1', '--format=%B');
  expect(message).toContain('-x $(touch');
  expect(stderr + message + (await project.run(['events'])).stdout).not.toContain('\u001b');
});

test('a prompt written for br works its own bead, which closes only after landing', async () => {
  let statusAfterClose;
  const commands = [
    'br ready --json',
    'br update a-1 --status in_progress',
    'bd close a-2',
    'br close a-1 --reason "Via br"',
  ];
  const { project, model, drain } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2', assignee: 'sam' }],
    settings: {},
    config: { prompt: 'Run "br ready --json" and work on what it gives.' },
    script: (request) => {
      statusAfterClose = project.bead('a-1').status;
      return play(request, write('work.txt'), ...commands.map(bash));
    },
  });
  expect((await drain('--unassigned-only')).code).toBe(0);
  expect(JSON.parse(model.requests[2].results[0].text).map(({ id }) => id)).toEqual(['a-1']);
  expect(model.requests.slice(3).map(({ results }) => results[0].isError)).toEqual([false, true, false]);
  expect(statusAfterClose).toBe('in_progress');
  expect(project.bead('a-1')).toMatchObject({ status: 'closed', close_reason: expect.stringContaining('Via br') });
  expect(project.bead('a-2').status).toBe('open');
});

test.for([
  ['closes', ['close', 'a-1'], { status: 'closed' }],
  ['takes over', ['update', 'a-1', '--assignee', 'sam'], { status: 'in_progress', assignee: 'sam' }],
])('a person who %s a bead stops its session', async ([, args, expected]) => {
  const { project, model } = await makeDrain({ script: (request) => play(request, write('half.txt'), silence) });
  const { done } = project.start(['start', '--until-empty']);
  await until(() => model.requests.length === 2);
  await project.run(['bead', ...args]);
  expect((await done).code).toBe(0);
  expect(project.bead('a-1')).toMatchObject(expected);
  expect(project.bead('a-1').assignee).not.toBe('atari');
  expect(project.git('show', 'atari/a-1:half.txt')).toBe('done');
});

test('a bead that a person reopens is worked again, but not one that git rolled back', async () => {
  const { project, model, drain } = await makeDrain({
    script: (request) => play(request, bash('echo again >>log.txt'), close()),
  });
  project.commit('Track the backlog');
  await drain();
  project.git('checkout', '.beads');
  expect((await drain()).code).toBe(0);
  expect(model.requests).toHaveLength(3);
  expect(project.bead('a-1').status).toBe('closed');

  await project.run(['bead', 'update', 'a-1', '--status', 'open']);
  expect((await drain()).code).toBe(0);
  expect(landed(project)).toEqual(['a-1', 'a-1']);
});
