import { constants } from 'node:os';
import type { Command } from 'commander';
import { describeLogin } from '../runners/login.ts';
import { describeProvider, type Logins, openLogins, providerNames } from '../runners/providers.ts';
import { integer, readValue } from '../config/fields.ts';
import { TransferRemote } from '../git/transfer-remote.ts';
import { RedisConnection } from '../remote/connection.ts';
import { leaseOf } from '../remote/protocol.ts';
import { lockWorkerFolder } from '../remote/worker/worker-folder.ts';
import { Worker } from '../remote/worker/worker.ts';
import { JobRunner } from '../remote/worker/job-runner.ts';
import { probeSandbox } from '../sandbox/probe.ts';
import { messageOf, UsageError } from '../support/errors.ts';
import { countOf, oneLine } from '../support/text.ts';
import { loadProject } from './load-project.ts';
import { note } from './output.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export async function runWorker(command: Command): Promise<void> {
  const options = command.opts<{ concurrency?: string; name?: string; allowApiKey?: boolean }>();
  const concurrency = readValue(integer(1, 256), options.concurrency ?? 1, '--concurrency');
  const { executor, claude, prices, providers } = loadProject(command).config;
  if (executor.redis === '') {
    throw new UsageError(
      "A worker needs the coordinator's executor.redis and executor.git_remote. Set them in the global config file, or as ATARI_EXECUTOR_REDIS and ATARI_EXECUTOR_GIT_REMOTE.",
    );
  }
  const remote = new TransferRemote(executor.git_remote);
  const allowApiKey = options.allowApiKey === true || claude.allow_api_key;
  const logins = openLogins(providers, { env: process.env, cwd: process.cwd(), allowApiKey });
  const payers = await describeLogins(logins, providerNames(providers));
  const [sandboxProblem] = await Promise.all([probeSandbox(), remote.probe()]);

  const own = lockWorkerFolder();
  const name = oneLine(options.name ?? '', 100) || own.name;
  const connection = new RedisConnection(executor.redis, note);
  const runner = new JobRunner({
    folder: own.folder,
    remote,
    runners: { ...logins, prices },
    notice: note,
  });
  const worker = new Worker({
    name,
    concurrency,
    leaseMs: leaseOf(executor),
    sandboxProblem,
    connection,
    runner,
    notice: note,
  });
  try {
    await runner.snapshots.clear();
    const stopped = onStop();
    await worker.connect();
    payers.forEach(note);
    if (sandboxProblem !== undefined) note(`${sandboxProblem} Until then this worker takes only jobs that need none.`);
    note(`The worker ${name} is ready for ${countOf(concurrency, 'session')} at a time.`);
    await worker.run(stopped);
  } finally {
    connection.close();
    remote.close();
    await runner.close();
  }
}

/** A worker with Codex or any provider may do without the Claude login. */
async function describeLogins({ login, provider }: Logins, names: string[]): Promise<string[]> {
  const others = await Promise.allSettled(names.map(provider));
  const ready = others.flatMap((other) => (other.status === 'fulfilled' ? describeProvider(other.value) : []));
  try {
    return [...describeLogin(await login()), ...ready];
  } catch (error) {
    const { describeCodex } = await import('../runners/codex/runner.ts');
    ready.push(
      ...(await describeCodex().then(
        (found) => [`Codex ${found}`],
        () => [],
      )),
    );
    if (ready.length === 0) throw error;
    return [...ready, `Jobs for Claude will fail on this worker. ${messageOf(error)}`];
  }
}

function onStop(): AbortSignal {
  const stop = new AbortController();
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      process.exitCode = 128 + constants.signals[signal];
      if (stop.signal.aborted) process.exit();
      note('Handing the jobs back with their work. Interrupt again to stop at once.');
      stop.abort();
    });
  }
  return stop.signal;
}
