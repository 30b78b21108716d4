// Puts a drain together, runs it, and takes it apart again.
import { constants } from 'node:os';
import { openFindingGuard } from '../../audit/guard.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { hideRuntimeFiles } from '../../config/runtime-files.ts';
import { reportReady } from '../../control/daemon.ts';
import { claimInstance } from '../../control/instance.ts';
import { createObserver } from '../../control/observer.ts';
import { type ControlServer, startControlServer } from '../../control/server.ts';
import type { DrainContext } from '../../drain/context.ts';
import { Drain } from '../../drain/drain.ts';
import { loadTemplate } from '../../drain/prompt.ts';
import { State } from '../../drain/state.ts';
import { EventBus } from '../../events/bus.ts';
import { createDiagnostics } from '../../events/diagnostics.ts';
import { openEventLog } from '../../events/log.ts';
import { startNotifier } from '../../events/notify.ts';
import { openRepository } from '../../git/repository.ts';
import type { Executor } from '../../jobs/job.ts';
import { Ledger } from '../../jobs/ledger.ts';
import { OutageHold } from '../../jobs/outage-hold.ts';
import { withoutCredentials } from '../../sandbox/credentials.ts';
import { ownerMark } from '../../sandbox/scope.ts';
import type { Backlog } from '../../tracker/tracker.ts';
import { openExecutor } from '../../remote/open-executor.ts';
import { requireCommands, requireLogin, requireSandbox, runsHere } from './checks.ts';
import { type Display, showProgress } from './display.ts';
import { openBacklog } from './project.ts';

export interface RunOptions {
  untilEmpty: boolean;
  display: Display;
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Gives the exit code. */
export async function runDrain(project: LoadedConfig, { untilEmpty, display }: RunOptions): Promise<number> {
  const { root, config } = project;
  const repo = await openRepository(root, config.workspace.branch);
  await hideRuntimeFiles(root, config);
  const instance = claimInstance({ root, pidFile: config.paths.pid });
  const cleanups: (() => Promise<void> | undefined)[] = [];
  let server: ControlServer | undefined;
  let progress: { close(): Promise<void> } | undefined;
  try {
    const { context, backlog } = await openContext(project, repo);
    const { bus, diagnostics, executor, state } = context;
    const log = openEventLog(config.paths.log, config.log_rotation, diagnostics.warn);
    bus.subscribe((event) => log.write(event));
    const notifier = startNotifier({
      bus,
      command: config.notify.command,
      cwd: root,
      env: withoutCredentials(process.env),
      diagnostics,
    });
    cleanups.push(
      () => executor.close(),
      () => notifier.flush(),
      () => log.close(),
    );

    const drain = new Drain(context, backlog, untilEmpty);
    const observerExecutor = async (): Promise<Executor> => {
      if (runsHere(project)) return executor;
      const local = new (await import('../../jobs/local-executor.ts')).LocalExecutor(await requireLogin(project));
      cleanups.push(() => local.close());
      return local;
    };
    const observer = createObserver({ config, root, drain, bus, executor: observerExecutor });
    server = await startControlServer({ socketPath: config.paths.socket, drain, bus, config, root, observer });
    for (const signal of SIGNALS) {
      process.on(signal, () =>
        drain.stop(true, { reason: `it received ${signal}`, exitCode: 128 + constants.signals[signal] }),
      );
    }
    progress = await showProgress(display, bus, config.paths.socket);
    const setAside = state.setAside();
    if (setAside !== undefined) bus.emit({ type: 'error', message: setAside, needs_person: true });
    reportReady();
    return (await drain.run()).exitCode;
  } finally {
    for (const cleanup of cleanups) await cleanup();
    // `atari stop` returns when the server closes, and by then the project must be free for the next start.
    const closed = server?.close();
    instance.release();
    await closed;
    await progress?.close();
  }
}

/** Checks all that could refuse the run, before anything is spent. */
async function openContext(
  project: LoadedConfig,
  repo: DrainContext['repo'],
): Promise<{ context: DrainContext; backlog: Backlog }> {
  const { root, config } = project;
  const state = new State(config.paths.state);
  const template = loadTemplate(config);
  const { tracker, backlog } = await openBacklog(project, ownerMark);
  const commands = requireCommands(project);
  const login = runsHere(project) ? await requireLogin(project) : undefined;
  const bus = new EventBus();
  const notice = (message: string): void => bus.emit({ type: 'notice', message });
  const opening = openExecutor({
    config,
    login: async () => login ?? requireLogin(project),
    scope: `drain:${root}`,
    repo: root,
    notice,
  });
  const [, sandbox] = await Promise.allSettled([opening, runsHere(project) ? requireSandbox(project) : undefined]);
  const executor = await opening;
  if (sandbox.status === 'rejected') throw sandbox.reason;
  const shared = { bus, diagnostics: createDiagnostics(config.logging), outages: new OutageHold() };
  const guard = openFindingGuard({
    env: process.env,
    forcedModel: login?.model ?? (process.env.ANTHROPIC_MODEL || undefined),
  });
  const ledger = new Ledger(config.budget.max_usd);
  return {
    context: { config, repo, commands, template, tracker, executor, guard, state, ledger, ...shared },
    backlog,
  };
}
