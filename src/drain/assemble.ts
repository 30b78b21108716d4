// Puts the drain's parts together. Each is given what it uses, and nothing else knows how they fit.
import type { Config } from '../config/schema.ts';
import type { EventBus } from '../events/bus.ts';
import type { Diagnostics } from '../events/diagnostics.ts';
import type { Executor } from '../jobs/job.ts';
import { Ledger } from '../jobs/ledger.ts';
import { OutageHold } from '../jobs/outage-hold.ts';
import type { Check } from '../landing/check.ts';
import type { Lander } from '../landing/lander.ts';
import type { Secrets } from '../sandbox/secrets.ts';
import type { ConfidentialBeads } from '../tracker/confidential-beads.ts';
import type { Backlog, Tracker } from '../tracker/tracker.ts';
import { Sessions } from './agent/sessions.ts';
import { BeadToolHandler } from './agent/tool-handler.ts';
import { Drain } from './drain.ts';
import type { ProjectSite } from './landing-site.ts';
import { approveBead } from './person/approve.ts';
import { createBeadActions } from './person/bead-actions.ts';
import { readInbox } from './person/inbox.ts';
import { retryBeads } from './person/retry.ts';
import { tellBead } from './person/tell.ts';
import { undoBead } from './person/undo.ts';
import { Publisher } from './publisher.ts';
import { DrainRun, type DrainRunParts } from './run.ts';
import { AgentHolds } from './schedule/agent-holds.ts';
import { BacklogSync } from './schedule/backlog-sync.ts';
import { BeadDriver, type Steps } from './schedule/bead-driver.ts';
import { Dispatcher } from './schedule/dispatcher.ts';
import { OwnWrites } from './schedule/own-writes.ts';
import { Preflight } from './schedule/preflight.ts';
import type { RunScope } from './schedule/run-scope.ts';
import type { StateStore } from './state/store.ts';
import { BeadBranches } from './steps/branches.ts';
import { CheckSteps } from './steps/checks.ts';
import { ClaimSteps } from './steps/claims.ts';
import { EpicSteps } from './steps/epics.ts';
import { LandingSteps } from './steps/landing.ts';
import { SessionStep } from './steps/session.ts';
import { SettlementStep } from './steps/settlement.ts';
import { DrainViews } from './views.ts';

/** What a drain works with, all of it opened and checked. */
export interface DrainInputs {
  config: Config;
  untilEmpty: boolean;
  scope: RunScope;
  site: ProjectSite;
  template: string;
  tracker: Tracker;
  /** The same tracker, writing in the user's name. */
  openPersonTracker(this: void): Promise<Tracker>;
  backlog: Backlog;
  store: StateStore;
  executor: Executor;
  openLander(this: void, emit: Publisher['emit']): Promise<Lander>;
  checks: Check[];
  confidential: ConfidentialBeads;
  secrets: Secrets;
  bus: EventBus;
  diagnostics: Diagnostics;
}

export async function assembleDrain(inputs: DrainInputs): Promise<DrainRun> {
  const { config, untilEmpty, site, template, store, executor, checks, confidential, secrets, bus } = inputs;
  const { scope } = inputs;
  const { repo, placeAt } = site;
  const { workqueue, budget } = config;
  const gates = site.commands.verify;
  const ownWrites = new OwnWrites();
  const tracker = ownWrites.through(inputs.tracker);
  const ledger = new Ledger(budget.max_usd);
  const outages = new OutageHold();
  const agents = new AgentHolds(config.agent);
  const publisher = new Publisher({
    bus,
    tracker,
    secrets,
    confidential,
    findBead: (id) => sync.backlog.beads.get(id),
  });
  const lander = await inputs.openLander((event) => publisher.emit(event));

  const { remote } = lander;
  const epics = new EpicSteps({ remote, tracker, store, publisher, backlog: () => sync.backlog });
  const branches = new BeadBranches(repo, site.frozen, remote && ((id) => remote.repoFor({ id, epic: epics.of(id) })));
  const sessions = new Sessions({ executor, store, publisher, ledger, agents, budget });
  const tools = new BeadToolHandler({ tracker, publisher, store, discovered: workqueue.discovered });
  const prompts = { template, label: workqueue.label, gates, branch: repo.branch };
  const claims = new ClaimSteps({ tracker, branches, remote, epics, publisher });
  const session = new SessionStep({
    config,
    prompts,
    placeAt,
    branches,
    tracker,
    confidential,
    store,
    executor,
    sessions,
    tools,
  });
  const checking = new CheckSteps({ checks, branches, tracker, sessions });
  const landing = new LandingSteps({ lander, epics, branches, tracker, publisher });
  const settlement = new SettlementStep({ repo, epics, tracker, publisher, workqueue, gated: gates.length > 0 });
  const steps: Steps = {
    pick: (record, bead) => claims.pick(record, bead),
    claim: (record) => claims.claim(record),
    session: (record, run) => session.take(record, run),
    inspect: (record) => checking.inspect(record),
    check: (record, run) => checking.check(record, run),
    land: (record, run) => landing.land(record, run),
    search: (record) => claims.search(record),
    settle: (record) => settlement.take(record),
    forget: (jobId) => {
      for (const id of [jobId, ...checks.map(({ name }) => `${jobId}-${name}`)]) executor.forget(id);
    },
  };

  const driver = new BeadDriver({ config, steps, store, publisher, ledger, outages, agents });
  const dispatcher = new Dispatcher({ config, scope, driver, store, ledger, outages });
  const sync: BacklogSync = new BacklogSync(
    {
      config,
      scope,
      agents,
      tracker,
      confidential,
      store,
      publisher,
      driver,
      dispatcher,
      ownWrites,
      mayBeLost: (bead) => claims.mayBeLost(bead),
      adopt: (record, known) => claims.adopt(record, known),
      lookUp: (record) => landing.lookUp(record),
    },
    inputs.backlog,
  );
  const preflight = new Preflight({
    lander,
    outages,
    skipped: scope.named.length > 0,
    prepareSession: async () => {
      const tip = await lander.tip();
      if (driver.runs.size === 0) session.prepare(tip);
    },
  });
  const drain = new Drain({
    config,
    untilEmpty,
    sync,
    dispatcher,
    driver,
    preflight,
    ledger,
    outages,
    agents,
    executor,
    publisher,
  });
  const views = new DrainViews({ sync, store, runs: driver.runs, tracker, publisher, repo });
  const person: DrainRunParts['person'] = {
    inbox: () =>
      readInbox({
        root: repo.root,
        records: store.records,
        tracker,
        quote: ({ id }, text) => publisher.quote(id, text),
      }),
    retry: (id) => retryBeads(store, tracker, id),
    approve: (id, shown) => approveBead({ tracker, store, branches, driver, publisher }, id, shown),
    undo: (id) => undoBead({ repo, tracker, store, lander, publisher }, id, drain.stopped),
    async tell(id, text) {
      const result = await tellBead(await inputs.openPersonTracker(), store.records, { id, text });
      driver.runs.get(result.id)?.nudge();
      sync.lookUpSoon();
      return result;
    },
  };
  const beads = createBeadActions({
    site: { ...repo, sandboxed: config.sandbox.enabled },
    statePath: config.paths.state,
    sync,
    store,
    driver,
    publisher,
    openPersonTracker: inputs.openPersonTracker,
    wake: drain.wake,
  });
  const { diagnostics } = inputs;
  return new DrainRun({
    config,
    site,
    drain,
    views,
    dispatcher,
    store,
    tracker,
    executor,
    lander,
    ledger,
    bus,
    diagnostics,
    person,
    beads,
    publisher,
  });
}
