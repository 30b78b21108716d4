import { describe, expect, test } from 'vitest';
import { makeProject } from '../support/fixtures.ts';
import type { Project, RunOptions } from '../support/project.ts';
import { hasBd, useBd, useBr } from '../support/trackers.ts';

function commandsIn(project: Project) {
  const bead = async (args: string[], options?: RunOptions) => {
    const { code, stdout, stderr } = await project.run(['bead', ...args], options);
    expect(code, stderr).toBe(0);
    return stdout.trimEnd();
  };
  return { bead, json: async (...args: string[]) => JSON.parse(await bead([...args, '--json'])) };
}

const BACKENDS = [
  { name: 'no tracker yet', setUp: () => {}, skip: false },
  { name: 'br (stand-in)', setUp: useBr, skip: false },
  { name: 'bd (needs bd and its server)', setUp: useBd, skip: !hasBd },
];

for (const { name, setUp, skip } of BACKENDS) {
  test.skipIf(skip)(`keeps a backlog with ${name}`, async () => {
    const project = makeProject();
    setUp(project);
    const { bead, json } = commandsIn(project);
    const epic = await bead(['add', 'Login', '-t', 'Epic']);
    const form = await bead(['add', 'Build', 'the', 'form', '--parent', epic, '-p', 'P1', '-l', 'ui,web']);
    const check = await json('add', '--title=-v flag', '--deps', form, '-d', '- one', '--acceptance', 'Passes');
    expect(check).toMatchObject({ title: '-v flag', description: '- one', acceptance_criteria: 'Passes', priority: 2 });
    expect(await json('list', '--ready')).toMatchObject([{ id: form, title: 'Build the form', parent: epic }]);
    await bead(['update', form, '--claim', '--remove-label', 'web', '-m', 'On it'], { env: { BEADS_ACTOR: 'sam' } });
    const [closed] = await json('close', form, '-r', 'Built');
    const comments = [{ author: 'sam', text: 'On it' }];
    expect(closed).toMatchObject({
      status: 'closed',
      close_reason: 'Built',
      assignee: 'sam',
      labels: ['ui'],
      comments,
    });
    expect(await json('list', '--ready')).toMatchObject([{ id: check.id }]);
    expect(await bead(['show', check.id])).toContain(`Depends on: ${form} (closed) Build the form`);
    expect(project.git('status', '--porcelain', '-uall')).not.toContain('atari');
  });
}

describe('on the built-in tracker', () => {
  const sample = () => {
    const project = makeProject();
    project.setBeads([
      { id: 'app-e', issue_type: 'epic', title: 'Epic' },
      { id: 'app-1', parent: 'app-e', labels: ['ui'], assignee: 'sam', notes: 'First' },
      { id: 'app-2', needs: ['app-1'], priority: 0, issue_type: 'bug', title: 'Red \u001b[31m\nalert' },
      { id: 'app-3', status: 'closed' },
    ]);
    return { project, ...commandsIn(project) };
  };

  test('list prints a plain line for each bead, the most urgent first', async () => {
    expect((await sample().bead(['list'])).split('\n')).toEqual([
      'app-2  P0  bug   open  Red alert',
      'app-e  P2  epic  open  Epic',
      'app-1  P2  task  open  Task app-1 @sam [ui]',
    ]);
  });

  test.each([
    ['--all -t task', 'app-1 app-3'],
    ['-s closed', 'app-3'],
    ['--blocked', 'app-2'],
    ['--parent E -l ui -a sam', 'app-1'],
    ['-u -p 0,2 -n 1', 'app-2'],
    ['ALERT', 'app-2'],
  ])('list %s', async (flags, ids) => {
    expect((await sample().json('list', ...flags.split(' '))).map(({ id }: any) => id).join(' ')).toBe(ids);
  });

  test('update changes and clears fields, from any subfolder', async () => {
    const { project, bead } = sample();
    project.write({ 'deep/file': '' });
    const flags = [
      '--append-notes',
      'Second',
      '--set-labels',
      'a,b',
      '--parent',
      '',
      '-a',
      '',
      '--defer',
      '2090-03-01',
    ];
    await bead(['update', '1', ...flags, '--body-file', '-'], {
      cwd: project.path('deep'),
      input: '\ufeffa\r\nb',
      env: { TZ: 'Asia/Tokyo' },
    });
    const fields = { notes: 'First\nSecond', labels: ['a', 'b'], description: 'a\nb' };
    expect(project.bead('app-1')).toMatchObject({ ...fields, defer_until: '2090-02-28T15:00:00.000Z' });
    expect(Object.keys(project.bead('app-1'))).not.toContain('assignee');
    await bead(['update', '2', '--remove-dep', '1', '--add-dep', 'related:3']);
    expect(project.bead('app-2').dependencies).toMatchObject([
      { issue_id: 'app-2', depends_on_id: 'app-3', type: 'related' },
    ]);
  });

  test.each([
    ['add', 'needs a title'],
    ['add T -p 9', '--priority 9: use 0'],
    ['add T --deps app-9', 'There is no bead app-9'],
    ['add T --defer 01/02/2030', '--defer 01/02/2030: use a date'],
    ['add T --body-file missing.md', '--body-file missing.md: ENOENT'],
    ['update app-1', 'Say what to change'],
    ['update app-1 -s done', '--status done: use open'],
    ['update app-1 --add-dep app-2', 'cycle: app-1 → app-2 → app-1'],
    ['update app-e --parent app-1', 'cycle'],
    ['update app-1 --remove-dep app-3', 'app-1 does not depend on app-3'],
    ['update app-1 --claim', 'someone else has it'],
    ['close app-1 app-9', 'There is no bead app-9'],
  ])('%s is refused, and nothing is written', async (line, message) => {
    const { project } = sample();
    const run = await project.run(['bead', ...line.split(' ')]);
    expect(run).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
    expect(project.lines('.beads/issues.jsonl').map(({ updated_at }) => updated_at.slice(0, 10))).toEqual(
      Array(4).fill('2026-01-01'),
    );
  });
});
