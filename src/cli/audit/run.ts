import { constants } from 'node:os';
import type { Outage } from '../../runners/session.ts';
import { type Clock, Scheduler, type Stop } from '../../audit/pipeline/scheduler.ts';
import { buildReport } from '../../audit/report/build.ts';
import { exitCodeOf } from '../../audit/report/exit-code.ts';
import { filesInScope } from '../../audit/runs/run.ts';
import { Source } from '../../audit/source.ts';
import { openJournal, removeSnapshot, snapshotFolder } from '../../audit/store/run-folder.ts';
import { loadConfig } from '../../config/load.ts';
import type { Config } from '../../config/schema.ts';
import { Ledger } from '../../jobs/ledger.ts';
import { EXIT } from '../../support/errors.ts';
import { countOf, formatUsd } from '../../support/text.ts';
import { openExecutor } from '../open-executor.ts';
import { note, print } from '../output.ts';
import { readRunFlags, type RunChoices, type RunFlags } from './flags.ts';
import { auditLogin } from './login.ts';
import { type Prepared, prepare } from './prepare.ts';
import { showProgress } from './progress.ts';
import { nextSteps, summarize } from './summary.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** A timer does not count the time that the machine sleeps, so a long wait looks at the clock now and then. */
const LONGEST_TIMER_MS = 60_000;

const clock: Clock = {
  now: Date.now,
  after(ms, call) {
    const timer = setTimeout(call, Math.min(ms, LONGEST_TIMER_MS));
    return () => clearTimeout(timer);
  },
};

/** Gives the exit code. */
export async function run(flags: RunFlags): Promise<number> {
  const choices = readRunFlags(flags);
  const { config } = loadConfig({ cwd: process.cwd(), env: process.env, projectFile: false });
  const prepared = await prepare(choices, config);
  const { store, audit, lock } = prepared;
  const { id, repo, commit, failOn } = audit.run;
  const files = countOf(filesInScope(audit.ground).length, audit.run.base ? 'changed file' : 'file');
  note(
    `${choices.resume ? 'Resuming' : 'Starting'} audit ${id}: ${files} in ${repo}${commit ? ` at ${commit.slice(0, 12)}` : ''}`,
  );

  const interrupt = new AbortController();
  // A second signal ends the program at once, and the agents with it.
  for (const signal of SIGNALS) process.once(signal, () => interrupt.abort(128 + constants.signals[signal]));
  const stop = await schedule(prepared, choices, config, interrupt.signal);

  const stopReason = reasonFor(stop, choices);
  store.saveRun(Object.assign(audit.run, { state: stop.state, stopReason, endedAt: new Date().toISOString() }));
  store.database.checkpoint();
  const report = buildReport(audit);
  print([...summarize(report), ...nextSteps(report, failOn)].join('\n'));
  if (report.complete) await removeSnapshot(store, id);
  lock.release();
  if (interrupt.signal.aborted) return interrupt.signal.reason as number;
  return stop.state === 'outage' && needsPerson(stop.outage) ? EXIT.usage : exitCodeOf(report, failOn);
}

async function schedule(prepared: Prepared, choices: RunChoices, config: Config, signal: AbortSignal): Promise<Stop> {
  const { store, audit, stages, login } = prepared;
  const { run, ground, works } = audit;
  let say = note;
  const executor = await openExecutor({
    config,
    login: async () => login ?? auditLogin(run.repo, choices.allowApiKey),
    scope: `audit:${run.uid}`,
    repo: run.repo,
    notice: (text) => say(text),
  });
  const spent = works.all.reduce((sum, { costUsd }) => sum + costUsd, 0);
  const scheduler = new Scheduler({
    audit,
    source: new Source(snapshotFolder(store, run.id), ground.files),
    stages,
    maxConcurrency: choices.maxConcurrency ?? Infinity,
    wait: choices.wait ?? false,
    executor,
    ledger: new Ledger(choices.maxCostUsd ?? 0, spent),
    journal: openJournal(store, run),
    clock,
    signal,
    onNotice: (text) => say(text),
  });
  const progress = showProgress(audit, scheduler.running);
  say = progress.say;
  try {
    store.saveRun(Object.assign(run, { state: 'running', stopReason: null, endedAt: null }));
    const stop = await scheduler.run();
    if (stop.state === 'outage') say(`atari: ${reasonFor(stop, choices)}`);
    return stop;
  } finally {
    progress.close();
    await executor.close();
  }
}

function reasonFor(stop: Stop, { maxCostUsd = 0 }: RunChoices): string | null {
  if (stop.state === 'budget') return `The budget of ${formatUsd(maxCostUsd)} was reached.`;
  if (stop.state !== 'outage') return null;
  const { message, resetsAt } = stop.outage;
  return resetsAt === undefined ? message : `${message} It resets at ${new Date(resetsAt).toISOString()}.`;
}

function needsPerson({ cause }: Outage): boolean {
  return cause !== 'usage_limit' && cause !== 'overloaded';
}
