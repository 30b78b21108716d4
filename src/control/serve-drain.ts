import { constants } from 'node:os';
import { openFindingBeads } from '../audit/fixes/finding-beads.ts';
import type { LoadedConfig } from '../config/load.ts';
import { hideRuntimeFiles } from '../config/runtime-files.ts';
import type { DrainHandle } from '../drain/handle.ts';
import { type DrainOptions, openDrain } from '../drain/open.ts';
import { runsHere } from '../drain/requirements.ts';
import type { EventBus } from '../events/bus.ts';
import { openRepository } from '../git/repository.ts';
import type { Executor } from '../jobs/job.ts';
import { openLocalExecutor } from '../remote/open-executor.ts';
import { reportReady } from './daemon.ts';
import { claimInstance } from './instance.ts';
import { createObserver } from './observer.ts';
import { type ControlServer, startControlServer } from './server.ts';

export interface ServeOptions extends Pick<DrainOptions, 'untilEmpty' | 'ids' | 'maxBeads'> {
  /** Starts to show the run. It is called once the control socket answers. */
  show(this: void, bus: EventBus): Promise<{ close(): Promise<void> }>;
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Runs a drain as the project's one instance, behind the control socket, and gives the exit code. */
export async function serveDrain(project: LoadedConfig, { show, ...options }: ServeOptions): Promise<number> {
  const { root, config } = project;
  const repo = await openRepository(root, config.workspace.branch);
  await hideRuntimeFiles(root, config);
  const instance = claimInstance({ root, pidFile: config.paths.pid });
  let server: ControlServer | undefined;
  let display: { close(): Promise<void> } | undefined;
  try {
    await using cleanup = new AsyncDisposableStack();
    const { drain, bus, executor } = await openDrain(project, { ...options, repo, openFindings }, cleanup);
    const observerExecutor = async (): Promise<Executor> => {
      if (runsHere(project)) return executor;
      const local = await openLocalExecutor(config);
      return cleanup.adopt(local, () => local.close());
    };
    const observer = createObserver({ config, root, drain, bus, executor: observerExecutor });
    server = await startControlServer({ socketPath: config.paths.socket, drain, bus, config, root, observer });
    for (const signal of SIGNALS) {
      const because = { reason: `it received ${signal}`, exitCode: 128 + constants.signals[signal] };
      process.on(signal, () => drain.stop(true, because));
    }
    display = await show(bus);
    reportReady();
    return await drain.run();
  } finally {
    // `atari stop` returns when the server closes, and by then the project must be free for the next start.
    const closed = server?.close();
    instance.release();
    await closed;
    await display?.close();
  }
}

/** Takes the place of a drain for one action of a person's. It starts no session, and so needs no login. */
export async function actAlone<T>(project: LoadedConfig, act: (drain: DrainHandle) => Promise<T>): Promise<T> {
  const { root, config } = project;
  const repo = await openRepository(root, config.workspace.branch);
  await hideRuntimeFiles(root, config);
  await using cleanup = new AsyncDisposableStack();
  cleanup.adopt(claimInstance({ root, pidFile: config.paths.pid }), (instance) => instance.release());
  const { drain } = await openDrain(project, { repo, withoutWorkers: true, openFindings }, cleanup);
  cleanup.defer(() => drain.close());
  return await act(drain);
}

function openFindings(...[login]: Parameters<DrainOptions['openFindings']>): ReturnType<typeof openFindingBeads> {
  return openFindingBeads({
    env: process.env,
    forcedModel: login?.model ?? (process.env.ANTHROPIC_MODEL || undefined),
  });
}
