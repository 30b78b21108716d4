// The real commands, with their jobs on workers.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { roleOf } from '../../src/demo/audit/request.ts';
import { SAMPLE_FILES } from '../../src/demo/audit/sample.ts';
import { sampleScript } from '../../src/demo/audit/script.ts';
import { beadOf, diligent, play, silence, write } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { makeProject, useScript } from '../support/fixtures.ts';
import { until } from '../support/project.ts';
import { hasRedis, workerOf } from '../support/redis.ts';
import { latch, useCluster } from './harness.ts';

/** The coordinator needs no login. */
const env = { ANTHROPIC_AUTH_TOKEN: undefined, ANTHROPIC_BASE_URL: undefined };

/** Kills one worker and freezes another, each in the middle of a session. The frozen one thaws when its job has moved. */
function saboteur() {
  const workers = new Map();
  const struck = [];
  const strike = (request) => {
    const worker = workers.get(workerOf(request));
    const [, frozen] = struck;
    if (frozen && worker !== frozen.worker && request.prompts[0] === frozen.prompt) frozen.worker.child.kill('SIGCONT');
    if (request.step !== 1 || struck.length === 2 || worker === struck[0]?.worker) return;
    worker.child.kill(struck.length === 0 ? 'SIGKILL' : 'SIGSTOP');
    struck.push({ worker, prompt: request.prompts[0] });
  };
  const hire = async (cluster) => {
    for (const worker of await Promise.all(['a', 'b', 'c'].map((name) => cluster.worker(name)))) {
      workers.set(worker.name, worker);
    }
  };
  return { strike, hire, struck };
}

describe.skipIf(!hasRedis)('whole runs on workers (needs redis-server)', { timeout: 300_000 }, () => {
  test('a drain with one worker killed and one frozen lands what a local drain lands', async () => {
    const beads = [{ id: 'a-1' }, { id: 'a-2' }, { id: 'a-3' }, { id: 'a-4', needs: ['a-1', 'a-2'] }, { id: 'a-5' }];
    const config = { workers: 3, verify: { commands: ['test ! -e a-4.txt || test -e a-1.txt'] } };
    const resultOf = (project) => ({
      tree: project.git('rev-parse', 'main^{tree}'),
      landed: landed(project).sort(),
      statuses: beads.map(({ id }) => project.bead(id).status),
      refs: project.git('for-each-ref', '--format=%(refname)'),
    });
    const local = await makeDrain({ beads, config });
    expect((await local.drain()).code).toBe(0);

    const { strike, hire, struck } = saboteur();
    const { project, events } = await makeDrain({
      beads,
      config,
      script: (request) => (strike(request), diligent(request)),
    });
    const cluster = await useCluster(project, { lease: '3s' });
    await hire(cluster);
    expect(await project.run(['start', '--until-empty'], { env })).toMatchObject({ code: 0 });
    expect(resultOf(project)).toEqual(resultOf(local.project));
    expect(events('iteration.start')).toHaveLength(5);
    expect(events('drain.stop')[0].cost_usd).toBeGreaterThan(local.events('drain.stop')[0].cost_usd * 0.999);
    await struck[1].worker.says('its result is discarded');
    expect(cluster.refs()).toEqual([]);
  });

  test('an audit with one worker killed and one frozen reports what a local audit reports', async () => {
    const audit = async (project, options?) => {
      project.write({ [`${project.home}/.config/atari/config.yaml`]: 'sandbox: {enabled: false}\n' });
      const stages = ['recon', 'hunt', 'validate', 'trace'].map((stage) => `  ${stage}: {tools: [Read]}\n`);
      project.write({ [`${project.top}/stages.yaml`]: `stages:\n${stages.join('')}` });
      expect(await project.run(['audit', 'run', '--config', '../stages.yaml'], options)).toMatchObject({ code: 0 });
      const report = JSON.parse((await project.run(['audit', 'report', '--format', 'json'])).stdout);
      const brief = (findings) => findings.map(({ cwe, variants = [] }) => `${cwe} and ${variants.length} more`).sort();
      const { complete, findings, unverified, dismissed, coverage } = report;
      const { files_read, failed_tasks } = coverage;
      return { complete, files_read, failed_tasks, lists: [findings, unverified, dismissed].map(brief) };
    };
    const local = makeProject({ files: SAMPLE_FILES });
    await useScript(local, sampleScript);
    const expected = await audit(local);
    expect(expected).toMatchObject({ complete: true, lists: [['CWE-22 and 1 more'], [], expect.any(Array)] });

    const { strike, hire, struck } = saboteur();
    const project = makeProject({ files: SAMPLE_FILES });
    await useScript(project, (request) => (roleOf(request) === 'recon' || strike(request), sampleScript(request)));
    const cluster = await useCluster(project, { lease: '3s' });
    await hire(cluster);
    expect(await audit(project, { env })).toEqual(expected);
    const { says, home } = struck[1].worker;
    await says('its result is discarded');
    expect(cluster.refs()).toEqual([]);
    await until(() => readdirSync(join(home, '.local/state/atari/workers/1/snapshots')).length === 0);
  });

  test('a restarted drain takes over its session, and keeps what landed meanwhile', async () => {
    const go = latch();
    const script = async (request) => (request.step === 1 && (await go.opened), diligent(request));
    const { project, model, drain } = await makeDrain({ script });
    await (await useCluster(project)).worker('one');
    const first = project.start(['start', '--until-empty']);
    await until(() => model.requests.length === 2);
    first.child.kill('SIGKILL');
    await first.done;
    project.write({ 'by-hand.txt': 'mine\n' });
    project.git('add', 'by-hand.txt');
    project.git('commit', '-qm', 'By hand');
    go.open();
    expect((await drain()).code).toBe(0);
    expect(project.git('ls-tree', '--name-only', 'main').split('\n')).toEqual(['README.md', 'a-1.txt', 'by-hand.txt']);
    expect(model.requests).toHaveLength(3);
  });

  test('status lists the workers, and a forced stop brings their work home', async () => {
    const script = (request) => play(request, write(`${beadOf(request)}.txt`), silence);
    const { project, model, status } = await makeDrain({ script });
    const cluster = await useCluster(project);
    const running = project.start(['start'], { env });
    await until(() => running.output.stderr.match(/no worker is connected/i));
    expect((await project.run(['status'])).stdout).toMatch(/no worker is connected/i);
    await cluster.worker('one', { concurrency: 2 });
    await until(async () => model.requests.length === 2 && (await status()).remote_workers[0]?.running);
    const shown = await status();
    expect(shown.remote_workers).toEqual([{ name: 'one', concurrency: 2, running: 1 }]);
    expect(shown.reason).toBeUndefined();
    expect(shown.cost_usd).toBeGreaterThan(0);
    await project.run(['stop', '--force']);
    await running.done;
    expect(project.git('show', 'atari/a-1:a-1.txt')).toBe('done');
    expect(cluster.refs()).toEqual([]);
  });

  test("the project's own remote is refused, and an audit ignores the checkout's settings", async () => {
    const { project, model, drain } = await makeDrain({
      files: SAMPLE_FILES,
      script: () => ({ error: { status: 404 } }),
    });
    const cluster = await useCluster(project);
    project.git('remote', 'add', 'origin', `file://${cluster.remote}/`);
    const refusal = { code: 2, stderr: expect.stringContaining(`the project's own remote "origin"`) };
    expect(await drain()).toMatchObject(refusal);
    expect(await project.run(['audit', 'run'])).toMatchObject(refusal);
    expect(model.requests).toEqual([]);

    project.git('remote', 'remove', 'origin');
    project.configure({ executor: { redis: project.env.ATARI_EXECUTOR_REDIS, git_remote: cluster.remote } });
    await project.run(['audit', 'run'], {
      env: { ATARI_EXECUTOR_REDIS: undefined, ATARI_EXECUTOR_GIT_REMOTE: undefined },
    });
    expect(model.requests).not.toEqual([]);
    expect(project.git('-C', cluster.remote, 'count-objects')).toMatch(/^0 objects/);
  });
});
