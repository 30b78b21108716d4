// Holds an executor for a test, which steers it over IPC. Executors read process.env, so they need a process of their own.
import { resolveLogin } from '../../src/runners/login.ts';
import { openExecutor } from '../../src/remote/open-executor.ts';
import { loadConfig } from '../../src/config/load.ts';

const { env } = process;
const cwd = process.cwd();
const send = (message) => process.send(message);
const executor = await openExecutor({
  config: loadConfig({ cwd, env }).config,
  login: () => resolveLogin({ env, cwd, allowApiKey: false }),
  scope: process.argv[2],
  repo: cwd,
  notice: (text) => send({ notice: text }),
});
const stops = new Map();
const asks = [];

const methods = {
  run(job) {
    stops.set(job.id, new AbortController());
    const { signal } = stops.get(job.id);
    if (job.kind === 'command') return executor.runCommands(job, signal);
    const ask = (request) =>
      new Promise((resolve, reject) => send({ id: job.id, request, ask: asks.push({ resolve, reject }) - 1 }));
    return executor.runSession(job, { signal, ask, onEvent: (event) => send({ id: job.id, event }) });
  },
  reply: (ask, reply) => asks[ask].resolve(reply),
  refuse: (ask, message) => asks[ask].reject(new Error(message)),
  abort: (id) => stops.get(id).abort(),
  forget: (id) => executor.forget(id),
  recover: (place, branch) => executor.recover(place, branch),
  workers: () => executor.workers(),
  close: () => executor.close(),
};

process.on('message', ({ call, method, args }) => {
  void Promise.resolve(methods[method](...args)).then((result) => send({ call, result }));
});
send({ call: 0 });
