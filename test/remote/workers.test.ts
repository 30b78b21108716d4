// Connecting, and which worker gets a job.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { play, silence, write } from '../support/agents.ts';
import { makeProject } from '../support/fixtures.ts';
import { findProgram } from '../support/needs.ts';
import { ATARI, until } from '../support/project.ts';
import { freePort, hasRedis } from '../support/redis.ts';
import { makeJobs, NO_SANDBOX, startCoordinator, useCluster } from './harness.ts';

const PASSWORD = 'sesame/p@ss w:rd#%';
const done = () => ({ text: 'Done.' });

test('a worker names the setting that is missing or wrong', async () => {
  const project = makeProject();
  project.useModel({ url: `http://127.0.0.1:${await freePort()}` });
  project.git('init', '-q', '--bare', '../transfer.git');
  const redis = { ATARI_EXECUTOR_REDIS: `redis://:sesame@127.0.0.1:${await freePort()}` };
  const withRemote = (url) => ({ ...redis, ATARI_EXECUTOR_GIT_REMOTE: url });
  const cases = [
    [{}, [], 'executor.redis and executor.git_remote'],
    [redis, ['--concurrency', '257'], '--concurrency must be a whole number from 1 to 256'],
    [redis, [], 'executor.git_remote is not set'],
    [withRemote('origin'), [], 'must be a URL or an absolute path, not "origin"'],
    [
      withRemote(`http://me:sesame@127.0.0.1:${await freePort()}/a.git`),
      [],
      'failed on executor.git_remote http://***@',
    ],
    [withRemote(`${project.top}/transfer.git`), [], 'Cannot use executor.redis redis://***@127.0.0.1'],
  ] as const;
  for (const [env, args, message] of cases) {
    const { code, stderr } = await project.run(['worker', ...args], { env });
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(message) });
    expect(stderr).not.toContain('sesame');
  }
});

describe.skipIf(!hasRedis)('workers (needs redis-server)', () => {
  test.skipIf(!findProgram('openssl'))(
    'a password and TLS work, and no secret is shown or stored (needs openssl)',
    async () => {
      const { project, coder } = await makeJobs((request) =>
        play(request, write('a.txt'), { text: 'I am token-of-one.' }),
      );
      const cluster = await useCluster(project, { password: PASSWORD, tls: true });
      const url = project.env.ATARI_EXECUTOR_REDIS;
      const shouted = { ATARI_EXECUTOR_REDIS: url.replace('rediss', 'REDISS') };
      const [executor, worker] = await Promise.all([
        startCoordinator(project),
        cluster.worker('one', { env: shouted }),
      ]);
      expect((await executor.run(coder('job'))).end.kind).toBe('finished');
      const wrong = await project.run(['worker'], { env: { ATARI_EXECUTOR_REDIS: url.replace('sesame', 'sesame2') } });
      expect(wrong).toMatchObject({ code: 2, stderr: expect.stringContaining('WRONGPASS') });
      const untrusted = await project.run(['worker'], { env: { NODE_EXTRA_CA_CERTS: undefined } });
      expect(untrusted).toMatchObject({ code: 2, stderr: expect.stringMatching(/self.signed certificate/) });
      await cluster.killRedis();
      await worker.says('Lost Redis at rediss://***@');
      const folder = join(project.top, 'redis/appendonlydir');
      const stored = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));
      expect(stored.join()).toContain('I am [redacted]');
      const all = [wrong.stderr, untrusted.stderr, worker.output.stderr, ...executor.notices, ...stored].join();
      expect(all).not.toMatch(/sesame|token-of-one|dummy-gateway-token/);
    },
  );

  test('a worker of another version gets no job, and is refused by name', async () => {
    const { project, model, coder } = await makeJobs(done);
    await useCluster(project, { lease: '2s' });
    const [ours, theirs] = [join(ATARI, '../..'), join(project.top, 'package')];
    for (const name of ['bin', 'config', 'src']) cpSync(join(ours, name), join(theirs, name), { recursive: true });
    mkdirSync(join(theirs, 'node_modules'));
    for (const name of readdirSync(join(ours, 'node_modules'))) {
      symlinkSync(join(ours, 'node_modules', name), join(theirs, 'node_modules', name));
    }
    writeFileSync(join(theirs, 'package.json'), JSON.stringify({ version: '0.0.1', type: 'module' }));
    const args = [join(theirs, 'bin/atari.js'), 'worker', '--name', 'relic'];
    const old = spawn(process.execPath, args, { cwd: project.home, env: project.env, stdio: 'ignore' });
    const exited = once(old, 'exit');
    onTestFinished(async () => {
      old.kill();
      await exited;
    });
    const executor = await startCoordinator(project);
    const { end } = await executor.run(coder('job'));
    expect(end.outage.message).toMatch(/^The worker relic is refused: it runs atari 0\.0\.1, and this is \d/);
    expect(executor.notices).toContain(end.outage.message);
    expect(await executor.workers()).toEqual([]);
    expect(model.requests).toEqual([]);
  });

  test.skipIf(process.platform !== 'linux')(
    'a worker without a sandbox takes only jobs that need none (needs Linux)',
    async () => {
      const { project, gate } = await makeJobs(done);
      const cluster = await useCluster(project, { lease: '2s' });
      mkdirSync(`${project.top}/bin`);
      writeFileSync(`${project.top}/bin/bwrap`, '#!/bin/sh\necho no namespaces >&2\nexit 1\n', { mode: 0o755 });
      const env = { PATH: `${project.top}/bin:${project.env.PATH}` };
      const [executor] = await Promise.all([startCoordinator(project), cluster.worker('bare', { env })]);
      expect(await executor.run(gate('plain', ['true']))).toEqual({ kind: 'passed' });
      const { outage } = await executor.run(gate('confined', ['true'], { sandbox: { ...NO_SANDBOX, enabled: true } }));
      expect(outage.message).toMatch(/^On the worker bare: The sandbox does not work here/);
    },
  );

  test('a session is resumed on the worker that has it, or else started afresh', async () => {
    const { project, model, coder } = await makeJobs(done);
    const cluster = await useCluster(project);
    const executor = await startCoordinator(project);
    const home = await cluster.worker('home');
    const { sessionId } = await executor.run(coder('first'));
    await Promise.all([cluster.worker('second'), cluster.worker('third')]);
    const resume = (id) => executor.run(coder(id, { resume: { sessionId, prompt: id } }));
    await resume('a');
    await resume('b');
    expect(model.requests.at(-1).prompts).toEqual(['Go.', 'a', 'b']);
    home.child.kill('SIGKILL');
    expect((await resume('c')).end.kind).toBe('finished');
    expect(model.requests.at(-1).prompts).toEqual(['Go.']);
  });

  test('a worker runs no more sessions than it is told, and a gate does not wait for them', async () => {
    const { project, model, coder, gate } = await makeJobs(() => silence);
    const cluster = await useCluster(project);
    const [executor] = await Promise.all([startCoordinator(project), cluster.worker('one', { concurrency: 2 })]);
    const runs = ['a', 'b', 'c'].map((id) => executor.start(coder(id, { prompt: id }, { branch: id })));
    await until(() => model.requests.length === 2);
    expect(await executor.run(gate('gate', ['true']))).toEqual({ kind: 'passed' });
    await until(async () => (await executor.workers())[0].running === 2);
    expect(await executor.workers()).toEqual([{ name: 'one', concurrency: 2, running: 2 }]);
    expect(model.requests).toHaveLength(2);
    await runs['abc'.indexOf(model.requests[0].prompts[0])].abort();
    await until(() => model.requests.length === 3);
  });

  test('ignored files are refused, not silently left behind', async () => {
    const { project, gate } = await makeJobs(done);
    const cluster = await useCluster(project);
    const { outage } = await (await startCoordinator(project)).run(gate('job', ['true'], { copy: ['.env'] }));
    expect(outage).toEqual({ cause: 'setup', message: expect.stringContaining('workspace.copy cannot be used') });
    expect(cluster.refs()).toEqual([]);
  });
});
