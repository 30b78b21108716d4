// Takes an opened run to its end, or as far as it can go.
import type { Config } from '../../config/schema.ts';
import { Ledger } from '../../jobs/ledger.ts';
import { openExecutor } from '../../remote/open-executor.ts';
import type { Outage } from '../../runners/session.ts';
import { formatUsd } from '../../support/text.ts';
import { type Clock, Scheduler, type Stop } from '../pipeline/scheduler.ts';
import type { StageTask } from '../pipeline/stage-task.ts';
import { buildReport } from '../report/build.ts';
import type { AuditReport } from '../report/report.ts';
import { Source } from '../source.ts';
import { openJournal, removeSnapshot, snapshotFolder } from '../store/run-folder.ts';
import type { OpenRun } from './open.ts';
import type { RunOptions } from './options.ts';

/** A timer does not count the time that the machine sleeps, so a long wait looks at the clock now and then. */
const LONGEST_TIMER_MS = 60_000;

const clock: Clock = {
  now: Date.now,
  after(ms, call) {
    const timer = setTimeout(call, Math.min(ms, LONGEST_TIMER_MS));
    return () => clearTimeout(timer);
  },
};

export interface ExecuteOptions extends Pick<RunOptions, 'maxConcurrency' | 'maxCostUsd' | 'wait'> {
  config: Config;
  signal: AbortSignal;
  onNotice: (text: string) => void;
  /** Called as the first sessions start, with a set that always holds the running ones. Disposed after the last. */
  watch: (running: ReadonlySet<StageTask>) => Disposable;
}

export interface RunOutcome {
  report: AuditReport;
  /** It stopped for something that no wait would mend, such as a login that was refused. */
  needsPerson: boolean;
}

export async function executeRun(opened: OpenRun, options: ExecuteOptions): Promise<RunOutcome> {
  const { store, audit, lock } = opened;
  const stop = await schedule(opened, options);
  const stopReason = reasonFor(stop, options.maxCostUsd);
  store.saveRun(Object.assign(audit.run, { state: stop.state, stopReason, endedAt: new Date().toISOString() }));
  store.database.checkpoint();
  const report = buildReport(audit);
  if (report.complete) await removeSnapshot(store, audit.run.id);
  lock.release();
  return { report, needsPerson: stop.state === 'outage' && !passesWithTime(stop.outage) };
}

async function schedule({ store, audit, stages, logins }: OpenRun, options: ExecuteOptions): Promise<Stop> {
  const { config, signal, onNotice } = options;
  const { run, inputs, tasks } = audit;
  const executor = await openExecutor({
    config,
    ...logins,
    scope: `audit:${run.uid}`,
    repo: run.repo,
    notice: onNotice,
  });
  try {
    const spent = tasks.all.reduce((sum, { costUsd }) => sum + costUsd, 0);
    const scheduler = new Scheduler({
      audit,
      source: new Source(snapshotFolder(store, run.id), inputs.files),
      stages,
      maxConcurrency: options.maxConcurrency ?? Infinity,
      wait: options.wait ?? false,
      executor,
      ledger: new Ledger(options.maxCostUsd ?? 0, spent),
      journal: openJournal(store, run),
      clock,
      signal,
      onNotice,
    });
    using _watcher = options.watch(scheduler.running);
    store.saveRun(Object.assign(run, { state: 'running', stopReason: null, endedAt: null }));
    const stop = await scheduler.run();
    if (stop.state === 'outage') onNotice(`atari: ${reasonFor(stop)}`);
    return stop;
  } finally {
    await executor.close();
  }
}

function reasonFor(stop: Stop, maxCostUsd = 0): string | null {
  if (stop.state === 'budget') return `The budget of ${formatUsd(maxCostUsd)} was reached.`;
  if (stop.state !== 'outage') return null;
  const { message, resetsAt } = stop.outage;
  return resetsAt === undefined ? message : `${message} It resets at ${new Date(resetsAt).toISOString()}.`;
}

function passesWithTime({ cause }: Outage): boolean {
  return cause === 'usage_limit' || cause === 'overloaded';
}
