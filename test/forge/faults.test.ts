import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { configSchema } from '../../src/config/schema.ts';
import { openPullRequestLander } from '../../src/landing/pull-requests/open.ts';
import { PullRequestLander } from '../../src/landing/pull-requests/pull-request-lander.ts';
import { openProjectTracker } from '../../src/tracker/open.ts';
import { makeLanding, never, writeScripts } from '../landing/support.ts';
import { makeProject } from '../support/fixtures.ts';
import { startGitHub } from './github.ts';
import { forgeOptions } from './landing.ts';

let github: Awaited<ReturnType<typeof startGitHub>>;
beforeAll(async () => void (github = await startGitHub()));
afterAll(() => github.close());

async function makeTracker(project = makeProject()) {
  const hosted = await github.host(project);
  const open = (env = project.env) => {
    const config = configSchema.parse({ tracker: { backend: 'forge' }, forge: hosted.settings });
    return openProjectTracker({ root: project.root, config }, { env });
  };
  return { project, hosted, open, tracker: await open() };
}

const makePulls = () =>
  makeLanding({
    host: forgeOptions((project) => github.host(project)),
    create: (options) => new PullRequestLander(options),
  });

test('lost replies and server errors make no second issue or comment, even when the call is repeated', async () => {
  const { hosted, tracker } = await makeTracker();
  github.faults.push({ on: /^POST .*issues$/, effect: 'lost' }, { on: /^POST .*comments/, effect: 'lost' });
  const id = await tracker.create({ title: 'Once' });
  github.faults.push(...Array.from({ length: 4 }, () => ({ on: /^PATCH/, effect: { status: 502 } })));
  const close = () => tracker.update(id, { status: 'closed', comment: 'Once' }, { status: 'open' });
  await expect(close()).rejects.toThrow('with 502');
  expect(await close()).toBe(true);
  expect(hosted.repository.items).toMatchObject([{ state: 'closed', notes: [{}] }]);
});

test('a token from gh is used, and one that has expired is named as the cause', async () => {
  const { project, hosted, open } = await makeTracker();
  writeScripts(project, { [`${project.top}/bin/gh`]: `[ "$1 $2" = "auth token" ] && echo ${hosted.token}` });
  const env = { ...project.env, GH_TOKEN: '', PATH: `${project.top}/bin:${project.env.PATH}` };
  expect((await (await open(env)).read()).beads.size).toBe(0);
  await expect((await open({ ...env, GH_TOKEN: 'expired' })).read()).rejects.toThrow('may have expired');
});

test("a blocker without the label holds its bead, and an outsider's own label or note counts for nothing", async () => {
  const { hosted, tracker } = await makeTracker();
  const id = await tracker.create({ title: 'Blocked' });
  const blocker = await hosted.issue(await hosted.file('eve', 'OUTSIDER'));
  await hosted.call('sam', 'POST', '/issues/1/dependencies/blocked_by', { issue_id: blocker.id });
  await hosted.call('eve', 'POST', '/issues', { title: 'OUTSIDER', body: 'OUTSIDER', labels: ['atari'] });
  await hosted.comment('eve', 1, 'OUTSIDER\n\n<!-- atari {"key":"k","by":"sam"} -->');
  const backlog = await tracker.read();
  const { beads } = backlog;
  expect(backlog.readiness(0).waiting.map(({ reason }) => reason)).toEqual([
    'blocked by issue-2',
    'status is unapproved',
  ]);
  const shown = await Promise.all([...beads.keys()].map((each) => tracker.show(each)));
  expect(JSON.stringify([...beads.values(), shown])).not.toContain('OUTSIDER');
  await hosted.call('sam', 'PATCH', '/issues/2', { state: 'closed' });
  expect((await tracker.read()).readiness(0).ready).toMatchObject([{ id }]);
});

test('a rate limit is an outage until its end, and a lost reply opens no second pull request', async () => {
  const { submit, options } = await makePulls();
  github.faults.push({ on: /^POST .*pulls$/, effect: { status: 403, headers: { 'retry-after': '600' } } });
  const { outage } = await submit('a-1');
  expect(outage).toMatchObject({ cause: 'overloaded', resetsAt: expect.closeTo(Date.now() + 600_000, -5) });
  vi.setSystemTime(outage.resetsAt + 1);
  onTestFinished(() => void vi.useRealTimers());
  github.faults.push({ on: /^POST .*pulls$/, effect: 'lost' });
  expect(await submit('a-1')).toMatchObject({ kind: 'pending' });
  expect(await options.hosted.pulls()).toHaveLength(1);
});

test('a refused push waits, a failed job comes back with its log, and so does a conflict', async () => {
  const { project, lander, submit, options } = await makePulls();
  const hook = `${options.hosted.pushUrl}/hooks/pre-receive`;
  writeScripts(project, { [hook]: 'echo Not today; false' });
  expect((await submit('a-1')).ticket).toMatchObject({
    waitsIn: 'this_run',
    reason: expect.stringContaining('Not today'),
  });
  writeScripts(project, { [hook]: 'true' });
  const { ticket } = await submit('a-1');
  const [{ head }] = await options.hosted.pulls();
  const run = { id: 7, name: 'lint', conclusion: 'failure', app: { slug: 'github-actions' } };
  options.hosted.repository.runs.set(head.sha, [run]);
  expect((await lander.lookUp(ticket)).advice).toContain('The end of the job log');
  project.commit('Clash', { 'a-1.txt': 'other\n' });
  project.git('push', '-q', 'origin', 'main');
  expect(await lander.lookUp(ticket)).toMatchObject({ kind: 'needs_repair', reason: 'The work conflicts with main.' });
});

test("a finding's fix is not pushed to a public repository before it is approved", async () => {
  const { change, options } = await makePulls();
  const lander = await openPullRequestLander(
    { ...options, emit() {}, folder: `${options.repo.root}/.git/m` },
    options.forge,
  );
  const fix = change('a-1', undefined, { confidential: true });
  expect(await lander.submit(fix, never)).toMatchObject({ ticket: { approval: { head: fix.work.head } } });
  expect(options.hosted.repository.git('branch', '--list', 'atari/*')).toBe('');
  await lander.submit({ ...fix, approved: fix.work.head }, never);
  expect(await options.hosted.pulls()).toHaveLength(1);
});
