import { expect, test } from 'vitest';
import { bash, beadOf, close, diligent, play } from '../../support/agents.ts';
import { landed, makeDrain } from '../../support/drain.ts';
import { until } from '../../support/project.ts';
import { makeDrainOn, TRACKERS } from './support.ts';

test.for(TRACKERS)(
  'on %s, work waits for approval across a kill, lands with no drain, and can be undone',
  async (backend, { skip }) => {
    const { project, model, event, tracker, id, inbox } = await makeDrainOn(backend, skip, {});
    const { child, done } = project.start(['start', '--land', 'approve']);
    await event('bead.waiting', { needs_approval: true });
    child.kill('SIGKILL');
    await done;
    expect(landed(project)).toEqual([]);
    expect(await inbox()).toMatchObject([
      { id, kind: 'approval', text: expect.stringMatching(/Did the work[^]*1 file changed/) },
    ]);

    project.git('switch', '-qc', 'feature');
    expect(await project.run(['approve', id])).toMatchObject({ code: 2, stderr: expect.stringContaining('for main') });
    project.git('switch', '-q', 'main');

    const noLogin = { env: { ANTHROPIC_AUTH_TOKEN: undefined, ANTHROPIC_BASE_URL: undefined } };
    expect(await project.run(['approve', id], noLogin)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('landed as'),
    });
    expect([project.has(`${id}.txt`), (await tracker.show(id)).status]).toEqual([true, 'closed']);
    expect(await project.run(['approve', id])).toMatchObject({ code: 2, stderr: expect.stringContaining('is closed') });

    expect(await project.run(['undo', id], noLogin)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('undone'),
    });
    expect([project.has(`${id}.txt`), (await tracker.show(id)).status]).toEqual([false, 'blocked']);
    expect(landed(project)).toEqual([id]);
    expect(model.requests).toHaveLength(3);
  },
);

test('the worker goes on while work waits, and an approval is for the diff that was shown', async () => {
  const { project, drain, events } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2' }],
    config: { verify: { commands: ['! { test -e a-1.txt && test -e a-2.txt; }'] } },
    script: (request) =>
      request.prompts.length === 1
        ? diligent(request)
        : play(request, bash(`mv ${beadOf(request)}.txt other.txt`), close()),
  });
  expect((await drain('--land', 'approve')).code).toBe(0);
  await project.run(['inbox']);
  const added = project.git('commit-tree', '-p', 'atari/a-1', '-m', 'More', 'atari/a-1^{tree}');
  project.git('branch', '-f', 'atari/a-1', added);
  expect(await project.run(['approve', '1'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('has changed since'),
  });

  // Even a run that merges by itself lands nothing that was to be approved.
  project.start(['start']);
  await until(() => events('bead.waiting').length === 3);
  expect((await project.run(['approve', 'a-1'])).code).toBe(2);
  await project.run(['inbox']);
  expect((await project.run(['approve', 'a-1'])).code).toBe(0);
  expect(await project.run(['approve', 'a-2'])).toMatchObject({
    code: 5,
    stdout: expect.stringContaining('needs a new approval'),
  });
  await until(() => events('bead.waiting').length === 4);
  expect(landed(project)).toEqual(['a-1']);

  await project.run(['tell', 'a-2', 'Look at it once more.']);
  await until(() => events('bead.waiting').length === 5);
  await project.run(['inbox']);
  expect((await project.run(['approve', 'a-2'])).code).toBe(0);
  expect(project.has('other.txt')).toBe(true);
});

test('named beads and a count limit a run, and undo names dependents and obeys the gates', async () => {
  const { project, drain, event, worked } = await makeDrain({
    beads: [
      { id: 'e-1', issue_type: 'epic' },
      { id: 'a-1', priority: 3 },
      { id: 'a-2', needs: ['a-1'], parent: 'e-1', priority: 0 },
      { id: 'a-3' },
    ],
    config: { workqueue: { selection_mode: 'global' }, verify: { commands: ['test -e a-1.txt || ! test -e a-2.txt'] } },
  });
  expect(await drain('nope')).toMatchObject({ code: 2, stderr: expect.stringContaining('no bead nope') });
  expect(await drain('a-2')).toMatchObject({ code: 2, stderr: expect.stringContaining('a-2: blocked by a-1') });
  expect((await project.run(['start', 'A-1'])).code).toBe(0);
  expect((await project.run(['start', '--max-beads', '1'])).code).toBe(0);
  expect(worked()).toEqual(['a-1', 'a-2']);
  expect(await drain('a-1')).toMatchObject({ code: 2, stderr: expect.stringContaining('a-1 is closed') });

  project.start(['start', '--label', 'none']);
  await until(async () => (await project.run(['status'])).stdout.includes('idle'));
  expect(await project.run(['undo', 'a-3'])).toMatchObject({ code: 2, stderr: expect.stringContaining('a-3 is open') });
  expect(await project.run(['undo', 'a-1'])).toMatchObject({
    code: 5,
    stdout: expect.stringMatching(/not undone[^]*depend on it: a-2/),
  });
  expect(project.bead('a-1').status).toBe('closed');
  expect((await project.run(['undo', 'a-2'])).code).toBe(0);
  await event('bead.undone');
  expect(['a-2', 'e-1'].map((id) => project.bead(id).status)).toEqual(['blocked', 'open']);
  expect(project.has('a-2.txt')).toBe(false);
});
