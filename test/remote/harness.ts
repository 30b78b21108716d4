import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { makeProject, useScript } from '../support/fixtures.ts';
import { Cluster, type ClusterOptions } from '../support/redis.ts';

export const NO_SANDBOX = {
  enabled: false,
  allow_domains: [],
  allow_ports: [],
  allow_env: [],
  allow_read: [],
  allow_write: [],
  allow_unix_sockets: false,
};
const NOTE_TOOL = {
  name: 'note',
  description: 'Takes a note.',
  inputSchema: { type: 'object', properties: { text: { type: 'string' } } },
};

export async function useCluster(project, options?: ClusterOptions) {
  const cluster = new Cluster(project, options);
  onTestFinished(() => cluster.close());
  return cluster.open();
}

/** A project whose agents may use Bash, a scripted model, and jobs for them. */
export async function makeJobs(script, projectOptions?) {
  const project = makeProject(projectOptions);
  project.write({ [`${project.home}/.claude/settings.json`]: JSON.stringify({ permissions: { allow: ['Bash'] } }) });
  const model = await useScript(project, script);
  const workspace = (place) => {
    const commit = project.git('rev-parse', 'main');
    return {
      kind: 'workspace',
      repo: project.root,
      commit,
      base: { branch: 'main', commit },
      identity: { name: 'Test User', email: 'test@example.invalid' },
      setup: { commands: [], timeoutMs: 60_000 },
      copy: [],
      sandbox: NO_SANDBOX,
      ...place,
    };
  };
  const spec = { prompt: 'Go.', resumable: true, idleTimeoutMs: 600_000 };
  return {
    project,
    model,
    coder: (id, session = {}, place = {}) => ({
      kind: 'session',
      id,
      place: workspace({ branch: 'atari/work', ...place }),
      session: { ...spec, profile: { kind: 'coder', instructions: '', extraArgs: [] }, tools: [NOTE_TOOL], ...session },
    }),
    reader: (id, folder, session = {}, tools = ['Read']) => ({
      kind: 'session',
      id,
      place: { kind: 'snapshot', folder },
      session: {
        ...spec,
        profile: { kind: 'reader', systemPrompt: 'Read.', tools, permissionMode: 'default' },
        ...session,
      },
    }),
    gate: (id, commands, place = {}) => ({ kind: 'command', id, place: workspace(place), commands, timeoutMs: 60_000 }),
  };
}

/** A process that holds the executor which the project's environment selects. */
export async function startCoordinator(project, { scope = 'test', env = {} } = {}) {
  const child = fork(join(import.meta.dirname, 'executor-driver.ts'), [scope], {
    cwd: project.root,
    env: { ...project.env, ...env },
    execArgv: [],
  });
  const exited = once(child, 'exit');
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  onTestFinished(kill);
  const calls = [];
  const awaitCall = () => new Promise<any>((resolve) => calls.push(resolve));
  const call = (method, ...args) => {
    child.send({ call: calls.length, method, args }, () => {});
    return awaitCall();
  };
  const notices = [];
  const runs = new Map();
  child.on('message', ({ call: number, result, notice, id, event, request, ask }: any) => {
    if (number !== undefined) return calls[number](result);
    if (notice !== undefined) return notices.push(notice);
    const run = runs.get(id);
    if (event !== undefined) return run.events.push(event);
    run.requests.push(request);
    void Promise.resolve(request)
      .then(run.answer)
      .then(
        (reply) => call('reply', ask, reply ?? { ok: true, text: request.type === 'spend' ? '' : 'Noted.' }),
        (error) => call('refuse', ask, error.message),
      );
  });
  await Promise.race([awaitCall(), exited.then(() => Promise.reject(new Error('The coordinator did not start.')))]);
  return {
    child,
    notices,
    kill,
    /** `answer` may give nothing for a plain yes. */
    start(job, answer: (request) => unknown = () => {}) {
      const run = { events: [], requests: [], answer };
      runs.set(job.id, run);
      const asked = (type) => run.requests.filter((request) => request.type === type);
      return {
        events: run.events,
        asked,
        spent: () => asked('spend').reduce((sum, { usd }) => sum + usd, 0),
        outcome: call('run', job),
        abort: () => call('abort', job.id),
      };
    },
    run(job, answer?) {
      return this.start(job, answer).outcome;
    },
    forget: (id) => call('forget', id),
    recover: (...args) => call('recover', ...args),
    workers: () => call('workers'),
    /** Resolves when the process has ended by itself, so nothing was left open. */
    async close() {
      await call('close');
      child.disconnect();
      await exited;
    },
  };
}

/** Holds a scripted reply back until the test lets it go. */
export function latch() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}
