import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bash, beadOf, close, diligent, play, release, write } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { until } from '../support/project.ts';

const numbered = (count) => Array.from({ length: count }, (_, index) => ({ id: `a-${index + 1}` }));

/** Commits files as the user would, leaving the tracker and the config alone. */
function userCommits(project, files, ...flags) {
  project.write(files);
  project.git('add', ...Object.keys(files));
  project.git('commit', '-qm', 'By the user', ...flags);
}

/** Holds each bead's first reply until `count` beads have asked, so that all start from the same tree. */
function together(count, script) {
  const seen = new Set();
  return async (request) => {
    seen.add(beadOf(request));
    await until(() => seen.size >= count);
    return script(request);
  };
}

test("through a conflict that stays unresolved, the branch, an untracked file and the user's edits survive", async () => {
  const { project, drain, model } = await makeDrain({
    files: { 'shared.txt': 'base\n', 'notes.txt': 'base\n' },
    script: (request) => {
      if (request.prompts.length > 1) return play(request, close());
      if (request.step === 0) userCommits(project, { 'shared.txt': 'user\n' });
      return play(request, bash('echo agent >shared.txt; git commit -qam Edit; echo new >untracked.txt'), close());
    },
  });
  project.write({ 'notes.txt': 'uncommitted\n' });
  expect((await drain()).code).toBe(5);
  expect(model.requests.at(-1).prompts.at(-1)).toContain('conflict markers in shared.txt');
  expect(landed(project)).toEqual([]);
  expect([project.read('shared.txt'), project.read('notes.txt')]).toEqual(['user\n', 'uncommitted\n']);
  expect(project.git('show', 'atari/a-1:untracked.txt')).toBe('new');
  expect(project.git('show', 'atari/a-1:shared.txt')).toContain('agent');
});

test("a conflict goes back to the bead's own session while the others land", async () => {
  const { project, drain, events } = await makeDrain({
    beads: numbered(3),
    files: { 'shared.txt': 'base\n' },
    script: together(3, (request) => {
      if (beadOf(request) === 'a-3') return diligent(request);
      const command =
        request.prompts.length === 1
          ? `echo ${beadOf(request)} >shared.txt`
          : 'grep ^a- shared.txt | sort >x; mv x shared.txt';
      return play(request, bash(command), close());
    }),
  });
  expect((await drain('--workers', '3')).code).toBe(0);
  expect(project.read('shared.txt')).toBe('a-1\na-2\n');
  expect(landed(project).sort()).toEqual(['a-1', 'a-2', 'a-3']);
  const [repair, ...more] = events('session.start').filter(({ purpose }) => purpose === 'repair');
  expect(more).toEqual([]);
  expect(repair.session_id).toBe(events('session.start').find(({ bead_id }) => bead_id === repair.bead_id).session_id);
});

test('two beads that pass alone and fail together never both land, and every tip has passed the gate', async () => {
  const gate = 'sleep 0.5; ! { test -e a-1.txt && test -e a-2.txt; } && git rev-parse HEAD^{tree} >>"$HOME/passed"';
  const { project, drain } = await makeDrain({
    beads: numbered(5),
    config: { verify: { commands: [gate], repair_attempts: 0, concurrency: 2 } },
    script: together(5, diligent),
  });
  expect((await drain('--workers', '5')).code).toBe(5);
  expect(landed(project)).toHaveLength(4);
  expect(project.has('a-1.txt') && project.has('a-2.txt')).toBe(false);
  const tips = project.git('reflog', '--format=%T', 'main').split('\n').slice(0, -1);
  expect(project.read(`${project.home}/passed`).split('\n')).toEqual(expect.arrayContaining(tips));
});

test("with four workers, a dependent starts from a tree that holds its blocker's work", async () => {
  const { model, drain } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2', needs: ['a-1'] }],
    script: (request) => (beadOf(request) === 'a-1' ? diligent(request) : play(request, bash('cat a-1.txt'), close())),
  });
  expect((await drain('--workers', '4')).code).toBe(0);
  expect(model.requests[4].results).toEqual([{ text: 'done', isError: false }]);
});

test('a free worker takes the next bead at once, while a slow one is still at work', async () => {
  const { project, drain } = await makeDrain({
    beads: numbered(4),
    script: async (request) => {
      if (beadOf(request) === 'a-1') await until(() => project.has('a-4.txt'));
      return diligent(request);
    },
  });
  expect((await drain('--workers', '2')).code).toBe(0);
  expect(landed(project)).toEqual(['a-2', 'a-3', 'a-4', 'a-1']);
});

test('a commit that the user makes while the gate runs is kept, and the gate runs again with it', async () => {
  const gate = 'ls >"$HOME/seen"; until [ -e "$HOME/go" ]; do sleep 0.05; done';
  const { project } = await makeDrain({ config: { verify: { commands: [gate] } } });
  const { done } = project.start(['start', '--until-empty']);
  await until(() => project.has(`${project.home}/seen`));
  userCommits(project, { 'user.txt': 'mine\n' });
  project.write({ [`${project.home}/go`]: '' });
  expect((await done).code).toBe(0);
  expect(project.git('log', '--format=%s')).toBe('Task a-1\nBy the user\nStart');
  expect(project.read(`${project.home}/seen`)).toMatch(/a-1.txt[^]*user.txt/);
});

test('a commit that the user drops meanwhile does not come back with the work', async () => {
  const { project, drain } = await makeDrain({
    script: (request) => {
      if (request.turn === 0) project.git('reset', '-q', '--keep', 'HEAD~');
      return diligent(request);
    },
  });
  userCommits(project, { 'mistake.txt': 'oops\n' });
  expect((await drain()).code).toBe(0);
  expect(project.git('ls-files')).toBe('README.md\na-1.txt');
});

test.for([
  ['an uncommitted edit', { 'a-1.txt': 'base\n' }],
  ['an untracked file', { 'README.md': '' }],
  ['an ignored file', { '.gitignore': 'a-1.txt\n' }],
])('%s in the way is named, other beads go on, and the work lands once it is clear', async ([, files]) => {
  const script = (request) => play(request, bash(`echo agent >${beadOf(request)}.txt; git add -f a-?.txt`), close());
  const { project, model, drain, event } = await makeDrain({
    beads: numbered(2),
    files,
    script,
    config: { workqueue: { poll_interval: '100ms' } },
  });
  project.write({ 'a-1.txt': 'mine\n' });
  expect(await drain()).toMatchObject({ code: 5, stderr: expect.stringContaining('in the way: a-1.txt') });
  expect(project.read('a-1.txt')).toBe('mine\n');
  expect(landed(project)).toEqual(['a-2']);

  rmSync(project.path('.atari/atari.log'));
  project.start(['start']);
  await event('error', { needs_person: true });
  if ('a-1.txt' in files) project.git('checkout', 'a-1.txt');
  else rmSync(project.path('a-1.txt'));
  await event('bead.landed');
  expect(project.read('a-1.txt')).toBe('agent\n');
  expect(model.requests).toHaveLength(6);
});

test("work lands on the branch from the start, though the user switches away, and the project's remote gets nothing", async () => {
  const { project, drain } = await makeDrain({
    script: (request) => {
      if (request.turn === 0) project.git('switch', '-qc', 'feature');
      return play(
        request,
        bash('touch work.txt; git add -A; git commit -qm Work; git push origin HEAD:refs/heads/pushed'),
        close(),
      );
    },
  });
  project.git('init', '-q', '--bare', '../remote.git');
  project.git('remote', 'add', 'origin', '../remote.git');
  expect((await drain()).code).toBe(0);
  expect([landed(project, 'main'), landed(project, 'feature')]).toEqual([['a-1'], []]);
  expect(project.has('work.txt')).toBe(false);
  expect(project.git('ls-remote', 'origin') + project.git('branch', '--list', 'pushed')).toBe('');
});

test('workspace.branch names the landing branch', async () => {
  const { project, drain } = await makeDrain({ config: { workspace: { branch: 'nightly' } } });
  project.git('branch', 'nightly');
  expect((await drain()).code).toBe(0);
  expect([landed(project, 'main'), landed(project, 'nightly')]).toEqual([[], ['a-1']]);
});

test("the agent's changes to the tracker and to .atari stay behind, and the rest lands", async () => {
  const command =
    'echo junk >.beads/issues.jsonl; echo junk >.beads/new; git rm -q .atari/config.yaml; touch work.txt; git add -A; git commit -qm All';
  const { project, drain } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2', status: 'deferred' }],
    script: (request) => play(request, bash(command), close()),
  });
  project.commit('Track the backlog');
  expect((await drain()).code).toBe(0);
  expect(project.git('show', '--name-only', '--format=')).toBe('work.txt');
  expect(project.lines('.beads/issues.jsonl').map(({ status }) => status)).toEqual(['closed', 'deferred']);
  expect(project.git('status', '--porcelain')).toBe(' M .beads/issues.jsonl');
});

test('when the only bead left in the active epic is abandoned, other work goes on', async () => {
  const { project, drain } = await makeDrain({
    beads: [{ id: 'e-1', issue_type: 'epic', priority: 0 }, { id: 'a-1', parent: 'e-1' }, { id: 'a-2' }],
    script: (request) => (beadOf(request) === 'a-1' ? play(request, release('No.')) : diligent(request)),
  });
  expect((await drain()).code).toBe(5);
  expect(landed(project)).toEqual(['a-2']);
  expect(project.bead('e-1').status).toBe('open');
});

test('eager_switch interrupts for strictly more urgent work, and resumes the first bead with no attempt spent', async () => {
  const { project, model, events } = await makeDrain({
    script: (request) => {
      if (beadOf(request) !== 'a-1') return diligent(request);
      return request.prompts.length === 1
        ? play(request, write('half.txt'), { delayMs: 3_600_000 })
        : play(request, close());
    },
  });
  const { done } = project.start(['start', '--until-empty', '--eager-switch']);
  await until(() => model.requests.length === 2);
  const add = async (priority) => (await project.run(['bead', 'add', 'New', '-p', priority])).stdout.trim();
  const [equal, urgent] = [await add('2'), await add('0')];
  expect((await done).code).toBe(0);
  expect(landed(project)).toEqual([urgent, 'a-1', equal]);
  expect(project.has('half.txt')).toBe(true);
  expect(events('iteration.start').map(({ attempt }) => attempt)).toEqual([1, 1, 1, 1]);
});

test("a commit that the user adds to a waiting bead's branch lands with it", async () => {
  const { project, event } = await makeDrain({ config: { workqueue: { poll_interval: '100ms' } } });
  project.write({ 'a-1.txt': 'mine\n' });
  project.start(['start']);
  await event('error', { needs_person: true });
  project.git('worktree', 'add', '-q', '../look', 'atari/a-1');
  project.write({ '../look/fix.txt': 'fix\n' });
  project.git('-C', '../look', 'add', 'fix.txt');
  project.git('-C', '../look', 'commit', '-qm', 'Fix');
  project.git('worktree', 'remove', '../look');
  rmSync(project.path('a-1.txt'));
  await event('bead.landed');
  expect(project.read('fix.txt')).toBe('fix\n');
});

test('when the user deletes an unlanded branch, the bead is worked anew and not closed as done', async () => {
  const { project, model, drain } = await makeDrain();
  project.write({ 'a-1.txt': 'mine\n' });
  expect((await drain()).code).toBe(5);
  project.git('branch', '-D', 'atari/a-1');
  rmSync(project.path('a-1.txt'));
  expect((await drain()).code).toBe(0);
  expect(landed(project)).toEqual(['a-1']);
  expect(model.requests).toHaveLength(6);
});

test.for(['index.lock', 'HEAD.lock', 'refs/heads/main.lock'])(
  'a %s left behind is named, changes nothing, and holds back further work',
  async (lock) => {
    const { project, drain, worked } = await makeDrain({ beads: numbered(2) });
    project.write({ [`.git/${lock}`]: '' });
    expect(await drain()).toMatchObject({ code: 5, stderr: expect.stringContaining(lock) });
    expect(project.has('a-1.txt')).toBe(false);
    expect(worked()).toEqual(['a-1']);
  },
);
