import { expect, test } from 'vitest';
import { bash, close, diligent, play } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';

test('a close from before a repair does not hold for what the repair made of the work', async () => {
  const { project, drain, events, comments } = await makeDrain({
    config: { verify: { commands: ['! test -e feature.txt'] } },
    script: (request) => {
      if (request.prompts.length === 1) return play(request, bash('touch feature.txt notes.txt'), close('Added it.'));
      return request.step === 0 ? bash('rm -f feature.txt') : { text: 'I took the feature out; it is not done.' };
    },
  });
  expect((await drain()).code).toBe(5);
  expect(events('session.start').map(({ purpose }) => purpose)).toEqual(['work', 'repair', 'follow_up']);
  expect(landed(project)).toEqual([]);
  expect(project.bead('a-1').status).toBe('blocked');
  expect(comments('a-1')).toContain('it is not done');
});

test('a close with an empty diff is sent back once, even with no repairs allowed', async () => {
  const { project, model, drain } = await makeDrain({
    config: { verify: { repair_attempts: 0 } },
    script: (request) => (request.prompts.length === 1 ? play(request, close('Added the file.')) : diligent(request)),
  });
  expect((await drain()).code).toBe(0);
  expect(model.requests.at(-1).prompts.at(-1)).toContain('your branch has no change');
  expect(project.has('a-1.txt')).toBe(true);
});

test('a new bead that has the id of a landed one is worked', async () => {
  const { project, drain } = await makeDrain({
    script: (request) => play(request, bash('echo work >>log.txt'), close()),
  });
  await drain();
  project.setBeads([{ id: 'a-1', title: 'Something else' }]);
  expect((await drain()).code).toBe(0);
  expect(project.read('log.txt')).toBe('work\nwork\n');
});

test('a lost claim is not closed by a commit from before it', async () => {
  const { project, drain } = await makeDrain();
  project.git('commit', '--allow-empty', '-m', 'An earlier bead\n\nBead: a-1');
  const updated_at = new Date(Date.now() + 5000).toISOString();
  project.setBeads([{ id: 'a-1', status: 'in_progress', assignee: 'atari', updated_at }]);
  expect((await drain()).code).toBe(0);
  expect(project.has('a-1.txt')).toBe(true);
});
