import { expect, test } from 'vitest';
import { ask, bash, close, play, write } from '../../support/agents.ts';
import { landed, makeDrain } from '../../support/drain.ts';
import { makeDrainOn, TRACKERS } from './support.ts';

const asks = (request) =>
  request.prompts.length === 1 ? play(request, write('half.txt'), ask('Tabs or spaces?')) : play(request, close());

test.for(TRACKERS)(
  'on %s, a question costs one session, and the answer continues that session after a restart',
  async (backend, { skip }) => {
    const config = { notify: { command: 'cat >>"$HOME/notified"' } };
    const { project, model, drain, events, tracker, id, inbox } = await makeDrainOn(backend, skip, {
      script: asks,
      config,
    });
    expect((await drain()).code).toBe(5);
    expect(events('session.start')).toHaveLength(1);
    expect(await inbox()).toMatchObject([{ id, kind: 'question', text: 'Tabs or spaces?' }]);
    expect(project.lines(`${project.home}/notified`)[0]).toMatchObject({ type: 'bead.question', bead_id: id });
    expect(await tracker.show(id)).toMatchObject({
      status: 'blocked',
      comments: [{ text: expect.stringContaining('Tabs or') }],
    });

    expect((await project.run(['tell', id, 'Use', 'tabs.'])).code).toBe(0);
    expect(await inbox()).toEqual([]);
    expect((await drain()).code).toBe(0);
    expect(model.requests.at(-1).prompts.at(-1)).toMatch(/<bead_update>[^]*Use tabs\./);
    expect(new Set(model.requests.map(({ sessionId }) => sessionId)).size).toBe(1);
    expect(events('iteration.start').map(({ attempt }) => attempt)).toEqual([1, 1]);
    expect(project.has('half.txt')).toBe(true);
  },
);

test('a running drain takes an answer that is given as a comment and a reopening, and refuses bad ones', async () => {
  const { project, model, event } = await makeDrain({
    script: asks,
    beads: [{ id: 'a-1' }, { id: 'a-2', status: 'closed' }],
  });
  project.start(['start']);
  await event('bead.question');
  for (const [args, message] of [
    [['nope', 'Hello'], 'no bead nope'],
    [['a-2', 'Hello'], 'a-2 is closed'],
    [['a-1', ' '], 'the text is empty'],
  ])
    expect(await project.run(['tell', ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  await project.run(['bead', 'update', 'a-1', '-m', 'Spaces, please.']);
  await project.run(['bead', 'update', 'a-1', '--status', 'open']);
  await event('bead.landed');
  expect(model.requests.at(-1).prompts.at(-1)).toContain('Spaces, please.');
});

test.for(TRACKERS)('on %s, what a person tells a running agent is in its next request', async (backend, { skip }) => {
  const { project, model, drain, id } = await makeDrainOn(backend, skip, {
    script: async (request) => {
      if (request.turn === 0) await project.run(['tell', id, 'Keep the index.']);
      return [bash('touch work.txt'), close()][request.turn] ?? { text: 'Done.' };
    },
  });
  expect((await drain()).code).toBe(0);
  const times = model.requests.map(({ body }) => JSON.stringify(body).split('Keep the index.').length - 1);
  expect(times).toEqual([0, 1, 1]);
});

test.for(['its session', 'its gates'])(
  'work is not landed when its description is corrected during %s',
  async (when) => {
    const correct = `sed -i 's/Drop the table/Do NOT drop the table/' "$HOME/../project/.beads/issues.jsonl"`;
    const gate = when === 'its gates' ? `! test -e drop.sql || ${correct}` : 'true';
    let heardAt;
    const { project, drain } = await makeDrain({
      beads: [{ id: 'a-1', description: 'Drop the table.' }],
      config: { verify: { commands: [gate] } },
      script: async ({ turn, body }) => {
        if (JSON.stringify(body).includes('Do NOT drop the table.')) heardAt ??= turn;
        if (heardAt !== undefined) return [bash('mv drop.sql keep.sql'), close()][turn - heardAt] ?? { text: 'Done.' };
        if (turn === 2 && when === 'its session')
          await project.run(['bead', 'update', 'a-1', '-d', 'Do NOT drop the table.']);
        return [write('drop.sql'), close()][turn] ?? { text: 'Done.' };
      },
    });
    const { code, stderr } = await drain();
    expect(code, stderr).toBe(0);
    expect(landed(project)).toEqual(['a-1']);
    expect([project.has('drop.sql'), project.has('keep.sql')]).toEqual([false, true]);
  },
);
