// Workers, Redis and the coordinator fail in the middle of a job.
import { renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/demo/model-reply.ts';
import { play, silence, write } from '../support/agents.ts';
import { until } from '../support/project.ts';
import { hasRedis, workerOf } from '../support/redis.ts';
import { latch, makeJobs, startCoordinator, useCluster } from './harness.ts';

const note = (text) => call('mcp__atari__note', { text });

/** One worker in the middle of a session, which has written a file and waits for the model until `go` is opened. */
async function midway({ lease = '30s', persistent = true } = {}) {
  const go = latch();
  const jobs = await makeJobs(async (request) => {
    const worker = workerOf(request);
    if (worker === 'first' && request.step === 2) await go.opened;
    return play(request, write(`${worker}.txt`), note(`early ${worker}`), note(`late ${worker}`));
  });
  const cluster = await useCluster(jobs.project, { lease, persistent });
  const [executor, first] = await Promise.all([startCoordinator(jobs.project), cluster.worker('first')]);
  const job = jobs.coder('job');
  const run = executor.start(job);
  await until(() => jobs.model.requests.length === 3);
  const files = () => jobs.project.git('diff', '--name-only', 'main', 'atari/work').split('\n');
  return { ...jobs, cluster, executor, first, job, run, go, files };
}

const notesOf = (run) => run.asked('tool').map(({ input }) => input.text);

describe.skipIf(!hasRedis)('remote jobs under faults (needs redis-server)', () => {
  test("a killed worker's job starts again elsewhere, and both runs are booked", async () => {
    const { cluster, executor, first, run, files } = await midway({ lease: '3s' });
    first.child.kill('SIGKILL');
    await cluster.worker('second');
    const outcome = await run.outcome;
    expect(outcome.end.kind).toBe('finished');
    expect(files()).toEqual(['second.txt']);
    expect(outcome.costUsd).toBeCloseTo(run.spent(), 8);
    expect(executor.notices).toContain('A job of the worker first starts again on second.');
    await until(async () => (await executor.workers()).map(({ name }) => name).join() === 'second');
  });

  test('a frozen worker stops its agent when it thaws, and nothing more of it counts', async () => {
    const { model, cluster, executor, first, run, go, files } = await midway({ lease: '3s' });
    first.child.kill('SIGSTOP');
    await cluster.worker('second');
    await until(() => model.requests.some((request) => workerOf(request) === 'second'));
    go.open();
    first.child.kill('SIGCONT');
    await Promise.all([run.outcome, first.says('its result is discarded')]);
    expect(notesOf(run)).toEqual(['early first', 'early second', 'late second']);
    expect(model.requests.filter((request) => workerOf(request) === 'first')).toHaveLength(3);
    expect(files()).toEqual(['second.txt']);
    await executor.forget('job');
    await executor.close();
    expect(cluster.refs()).toEqual([]);
  });

  test('a worker that is told to stop hands its job back with its work', async () => {
    const { model, cluster, executor, first, run, files } = await midway();
    first.child.kill('SIGTERM');
    expect(await first.done).toMatchObject({ code: 143, stderr: expect.stringContaining('job: handed back') });
    await until(async () => (await executor.workers()).length === 0);
    await cluster.worker('second');
    expect((await run.outcome).end.kind).toBe('finished');
    expect(files()).toEqual(['first.txt', 'second.txt']);
    expect(model.requests.at(-1).prompts[0]).toMatch(/^Go\.\s+An earlier session on this task was interrupted/);
    await executor.forget('job');
    await executor.close();
    expect(cluster.refs()).toEqual([]);
  });

  test('a session waits for its coordinator, and the next one takes it over', async () => {
    const { project, model, executor, job, run, go, files } = await midway();
    await executor.kill();
    go.open();
    const next = await startCoordinator(project);
    expect(model.requests).toHaveLength(3);
    const rest = next.start(job);
    const outcome = await rest.outcome;
    expect([notesOf(run), notesOf(rest)]).toEqual([['early first'], ['late first']]);
    expect(model.requests).toHaveLength(4);
    expect(outcome.costUsd).toBeCloseTo(run.spent() + rest.spent(), 8);
    expect(files()).toEqual(['first.txt']);
  });

  test('a call that a crash left in doubt is not made again', async () => {
    const { project, model, coder } = await makeJobs((request) => play(request, note('once')));
    const cluster = await useCluster(project);
    const [executor] = await Promise.all([startCoordinator(project), cluster.worker('first')]);
    const run = executor.start(coder('job'), ({ type }) => (type === 'tool' ? new Promise(() => {}) : undefined));
    await until(() => notesOf(run).length === 1);
    await executor.kill();
    const rest = (await startCoordinator(project)).start(coder('job'));
    expect((await rest.outcome).end.kind).toBe('finished');
    expect(notesOf(rest)).toEqual([]);
    expect(model.requests[1].results[0]).toEqual({ isError: true, text: expect.stringContaining('may or may not') });
  });

  test('a session whose coordinator stays away saves its work and frees the worker', async () => {
    const { project, model, executor, first, job, go, files } = await midway({ lease: '1s' });
    await executor.kill();
    go.open();
    await first.says('job: handed back');
    expect(model.requests).toHaveLength(3);
    const outcome = await (await startCoordinator(project)).run(job);
    expect(outcome.end.kind).toBe('finished');
    expect(model.requests[3].prompts[0]).toContain('An earlier session');
    expect(files()).toEqual(['first.txt']);
  });

  test('a result outlives Redis and the coordinator, until it is forgotten', async () => {
    const { project, model, cluster, executor, first, job, run, go, files } = await midway();
    go.open();
    const outcome = await run.outcome;
    await executor.kill();
    first.child.kill('SIGKILL');
    await cluster.killRedis();
    await cluster.startRedis();
    project.git('branch', '-D', 'atari/work');
    await (await startCoordinator(project, { scope: 'another run' })).close();
    const next = await startCoordinator(project);
    expect(await next.run(job)).toEqual(outcome);
    expect(files()).toEqual(['first.txt']);
    expect(model.requests).toHaveLength(4);
    await next.forget('job');
    await next.close();
    expect(cluster.refs()).toEqual([]);
  });

  test('a session goes on after Redis was down for longer than the lease', async () => {
    const { model, cluster, executor, run, go } = await midway({ lease: '2s' });
    await cluster.worker('second');
    await cluster.killRedis();
    go.open();
    await until(async () => (await executor.workers()).length === 0);
    await sleep(3000);
    await cluster.startRedis();
    expect((await run.outcome).end.kind).toBe('finished');
    expect(model.requests.map(workerOf)).toEqual(['first', 'first', 'first', 'first']);
    expect(notesOf(run)).toEqual(['early first', 'late first']);
    expect(executor.notices).toEqual(expect.arrayContaining([expect.stringMatching(/^Lost Redis/), 'Redis is back.']));
  });

  test('a job starts again when Redis has lost everything', async () => {
    const { cluster, executor, first, run, go } = await midway({ persistent: false });
    expect(executor.notices).toContainEqual(expect.stringContaining('appendonly yes'));
    await cluster.killRedis();
    await cluster.startRedis();
    await first.says('its result is discarded');
    go.open();
    expect((await run.outcome).end.kind).toBe('finished');
  });

  test.for([
    ['a frozen worker', ({ first }) => first.child.kill('SIGSTOP'), ({ first }) => first.child.kill('SIGCONT')],
    ['no Redis', ({ cluster }) => cluster.killRedis(), ({ cluster }) => cluster.startRedis()],
  ] as const)('an abort does not wait for %s, and the work is recovered later', async ([, fail, mend]) => {
    const scene = await midway({ lease: '1h' });
    await fail(scene);
    await scene.run.abort();
    expect((await scene.run.outcome).end).toEqual({ kind: 'cancelled' });
    await mend(scene);
    await scene.first.says('job: handed back');
    await scene.executor.forget('job');
    await scene.executor.close();
    const next = await startCoordinator(scene.project);
    await next.recover(scene.job.place);
    expect(scene.files()).toEqual(['first.txt']);
    await next.close();
    expect(scene.cluster.refs()).toEqual([]);
  });

  test('with no worker a job waits, says so, and can be aborted', async () => {
    const { project, model, coder, gate } = await makeJobs(() => silence);
    const cluster = await useCluster(project);
    const executor = await startCoordinator(project);
    const run = executor.start(coder('job'));
    const waiting = executor.run(gate('gate', ['true']));
    await until(() => cluster.refs().length > 0);
    await run.abort();
    expect((await run.outcome).end).toEqual({ kind: 'cancelled' });
    expect(await executor.workers()).toEqual([]);
    expect(executor.notices).toEqual([expect.stringMatching(/^No worker is connected/)]);
    await cluster.worker('late');
    expect(await waiting).toEqual({ kind: 'passed' });
    expect(model.requests).toEqual([]);
  });

  test('a worker holds on to its work while the git remote is away', async () => {
    const { model, cluster, run, go, files } = await midway();
    renameSync(cluster.remote, `${cluster.remote}.away`);
    go.open();
    await until(() => model.requests.length === 4);
    await sleep(1500);
    renameSync(`${cluster.remote}.away`, cluster.remote);
    expect((await run.outcome).end.kind).toBe('finished');
    expect(files()).toEqual(['first.txt']);
  });

  test('work that cannot be put on its branch is an outage, and is recovered once it can', async () => {
    const { project, executor, job, run, go, files } = await midway();
    project.git('checkout', '-qb', 'atari/work');
    go.open();
    expect((await run.outcome).end.outage).toEqual({ cause: 'machine', message: expect.stringContaining('is kept') });
    await executor.forget('job');
    project.git('checkout', '-q', 'main');
    await executor.recover(job.place, 'atari/work');
    expect(files()).toEqual(['first.txt']);
  });

  test('the next run removes the refs that a crashed one left, and none of a live one', async () => {
    const { project, reader } = await makeJobs(() => silence);
    const cluster = await useCluster(project);
    const live = await startCoordinator(project, { scope: 'live' });
    live.start(reader('job', project.home));
    const kept = await until(() => cluster.refs().length === 1 && cluster.refs());
    const crashed = await startCoordinator(project, { scope: 'crashed', env: { ATARI_EXECUTOR_LEASE: '1s' } });
    crashed.start(reader('job', project.home));
    await until(() => cluster.refs().length === 2);
    await crashed.kill();
    await sleep(1100);
    await (await startCoordinator(project, { scope: 'next' })).close();
    expect(cluster.refs()).toEqual(kept);
  });
});
