import type { LoadedConfig } from '../config/load.ts';
import { EventBus } from '../events/bus.ts';
import { createDiagnostics } from '../events/diagnostics.ts';
import { openEventLog } from '../events/log.ts';
import { startNotifier } from '../events/notify.ts';
import type { Repository } from '../git/repository.ts';
import type { Executor } from '../jobs/job.ts';
import type { Check } from '../landing/check.ts';
import { Review } from '../landing/review/review.ts';
import { openExecutor } from '../remote/open-executor.ts';
import type { Login } from '../runners/login.ts';
import { withoutCredentials } from '../sandbox/credentials.ts';
import { ownerMark } from '../sandbox/scope.ts';
import { readSecrets } from '../sandbox/secrets.ts';
import { UsageError } from '../support/errors.ts';
import type { ConfidentialBeads } from '../tracker/confidential-beads.ts';
import type { Backlog } from '../tracker/tracker.ts';
import { agentsInUse } from './agent/choice.ts';
import { loadTemplate } from './agent/prompt.ts';
import { assembleDrain } from './assemble.ts';
import { openBacklog, openPersonTracker } from './backlog.ts';
import { requireForge, withWaitingMode } from './forge-site.ts';
import { recordHistory } from './history/recorder.ts';
import { describeSite, openLander } from './landing-site.ts';
import { requireLogin, requireSandbox, runsHere } from './requirements.ts';
import type { DrainRun } from './run.ts';
import { RunScope } from './schedule/run-scope.ts';
import { planQueue } from './schedule/selection.ts';
import { StateStore } from './state/store.ts';

export interface DrainOptions {
  repo: Repository;
  untilEmpty?: boolean;
  /** Only these beads, as the user typed them, and at most so many. */
  ids?: string[];
  maxBeads?: number;
  /** It is opened for one action of a person's, and starts no session. */
  withoutWorkers?: boolean;
  /** The audit's side of the beads that it filed. */
  openFindings(this: void, login: Login | undefined): { confidential: ConfidentialBeads; recheck: Check };
}

/** Checks all that could refuse a run, before anything is spent, and opens it. `cleanup` gets what must be closed. */
export async function openDrain(
  given: LoadedConfig,
  { repo, untilEmpty = false, ids, maxBeads, withoutWorkers, openFindings }: DrainOptions,
  cleanup: AsyncDisposableStack,
): Promise<{ drain: DrainRun; bus: EventBus; executor: Executor }> {
  const store = new StateStore(given.config);
  const project = withoutWorkers ? withWaitingMode(given, store) : given;
  const { root } = project;
  const config = withoutWorkers ? { ...project.config, workers: 0 } : project.config;
  const template = loadTemplate(config);
  const forge = await requireForge(project);
  const { tracker, backlog } = await openBacklog(project, ownerMark);
  const scope = new RunScope(backlog, { ids, maxBeads });
  requireStartable(scope, backlog, { config, store });
  const site = describeSite(project, repo, tracker.folder);
  const login = runsHere(project) && !withoutWorkers ? await findLogin(project, backlog) : undefined;
  const [secrets] = await Promise.all([
    readSecrets(root, login?.env ?? {}, forge?.secrets() ?? {}),
    runsHere(project) && requireSandbox(project),
  ]);

  const bus = new EventBus();
  const diagnostics = createDiagnostics(config.logging);
  const log = openEventLog(config.paths.log, config.log_rotation, diagnostics.warn);
  bus.subscribe((event) => log.write(event));
  cleanup.defer(() => log.close());
  const mask = (text: string): string => secrets.mask(text);
  bus.subscribe(recordHistory({ statePath: config.paths.state, mask, onTrouble: diagnostics.warn }));
  const env = withoutCredentials(process.env);
  const notifier = startNotifier({ bus, command: config.notify.command, cwd: root, env, diagnostics });
  cleanup.defer(() => notifier.flush());
  const executor = await openExecutor({
    config,
    login: async () => login ?? requireLogin(project),
    scope: `drain:${root}`,
    repo: root,
    notice: (message) => bus.emit({ type: 'notice', message: secrets.mask(message) }),
  });
  cleanup.defer(() => executor.close());

  const { confidential, recheck } = openFindings(login);
  const drain = await assembleDrain({
    config,
    untilEmpty,
    site,
    template,
    tracker,
    backlog,
    store,
    executor,
    confidential,
    secrets,
    bus,
    diagnostics,
    scope,
    openPersonTracker: () => openPersonTracker(project),
    checks: [recheck, new Review(config.review, [...site.commands.verify, ...site.commands.setup])],
    openLander: (emit) => openLander(project, site, executor, emit, forge),
  });
  return { drain, bus, executor };
}

/** Only a run that has nothing but Claude to work with is refused for want of its login. */
async function findLogin(project: LoadedConfig, backlog: Backlog): Promise<Login | undefined> {
  try {
    return await requireLogin(project);
  } catch (error) {
    const agents = agentsInUse(backlog.readiness(Date.now()).ready, project.config.agent);
    if (error instanceof UsageError && agents.has('codex')) return undefined;
    throw error;
  }
}

/** Refuses a run whose named beads all wait for something else. */
function requireStartable(
  scope: RunScope,
  backlog: Backlog,
  { config, store }: { config: LoadedConfig['config']; store: StateStore },
): void {
  const { named } = scope;
  if (named.length === 0 || store.claimed.length > 0) return;
  const { ready, waiting, backingOff } = planQueue({
    backlog,
    settings: config.workqueue,
    records: store.records,
    now: Date.now(),
    scope,
  });
  if (ready.length + backingOff.size > 0) return;
  const reasons = named.map(
    (id) => `${id}: ${waiting.find((each) => each.id === id)?.reason ?? 'it has no ready work'}`,
  );
  throw new UsageError(`None of the named beads can start.\n${reasons.join('\n')}`);
}
