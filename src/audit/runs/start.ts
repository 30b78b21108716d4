import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { listFiles } from '../../git/snapshot-listing.ts';
import { isIntact, takeSnapshot } from '../../git/snapshot.ts';
import { UsageError } from '../../support/errors.ts';
import { packageVersion } from '../../support/package-files.ts';
import { digest } from '../fingerprint.ts';
import { plan } from '../pipeline/plan.ts';
import { type StageTask, StageTasks } from '../pipeline/stage-task.ts';
import { STAGES } from '../report/report.ts';
import { Source } from '../source.ts';
import { promptOf } from '../stages/session.ts';
import { removeSnapshot, snapshotFolder } from '../store/run-folder.ts';
import type { Store } from '../store/store.ts';
import { capture } from './capture.ts';
import { type OpenClaim, openFindings, placeEarlier } from './earlier.ts';
import { reuseTasks } from './incremental.ts';
import type { Audit, RunInputs, Run } from './run.ts';

/** How far back `--incremental` looks for a run like this one, past those of other pull requests. */
const RUNS_SEARCHED = 100;

export type RunRequest = Pick<
  Run,
  'id' | 'repo' | 'incremental' | 'scopeNotes' | 'maxReconTasks' | 'failOn' | 'settings' | 'models'
> & { baseRef?: string; baseline?: { path: string; findings: OpenClaim[] } };

/** Takes the snapshot and records a new run. The caller holds the run's lock. */
export async function startRun(store: Store, request: RunRequest, onNotice: (text: string) => void): Promise<Audit> {
  const { baseRef, baseline, ...chosen } = request;
  const startedAt = new Date().toISOString();
  const folder = snapshotFolder(store, request.id);
  await removeSnapshot(store, request.id);
  const { subfolder, commit, dirty, base, ...captured } = await capture(request.repo, baseRef, folder);
  const source = new Source(folder, captured.files);

  const history = store.runs(RUNS_SEARCHED, request.repo);
  const previous = history[0] && store.load(history[0]);
  const watched = (previous ? openFindings(previous) : []).filter(
    ({ standing }) => standing === 'reported' || (standing === 'unreachable' && request.incremental),
  );
  const earlier = placeEarlier({ previous: watched, baseline: baseline?.findings }, captured, source);
  const inputs: RunInputs = { ...captured, earlier, focus: null };
  const { scopeNotes, models, maxReconTasks, settings } = request;
  const run: Run = {
    ...chosen,
    uid: randomBytes(6).toString('hex'),
    toolVersion: packageVersion(),
    subfolder,
    commit,
    dirty,
    base,
    basis: digest([base?.mergeBase, scopeNotes, models, maxReconTasks, settings.loops, STAGES.map(promptOf)]),
    against: baseline
      ? { kind: 'baseline', path: baseline.path }
      : previous
        ? { kind: 'run', run_id: previous.run.id }
        : null,
    notices: [],
    state: 'running',
    stopReason: null,
    startedAt,
    endedAt: null,
  };

  const donor = request.incremental ? findDonor(store, history, run) : undefined;
  const reuse = donor && reuseTasks(donor, { run, inputs }, source);
  if (request.incremental) {
    onNotice(
      donor === undefined
        ? 'No earlier run has the same scope, models and notes, so this one is a full run.'
        : reuse
          ? `Building on the run ${donor.run.id}.`
          : `Too much has changed since the run ${donor.run.id}, so this one is a full run.`,
    );
  }
  const audit = { run, inputs: { ...inputs, focus: reuse?.focus ?? null }, tasks: reuse?.tasks ?? new StageTasks() };
  store.create(audit);
  return audit;
}

/** Opens a stored run again, and sees that it goes on with the code that it began with. */
export async function resumeRun(store: Store, run: Run): Promise<Audit> {
  const audit = store.load(run);
  const changed = [...reopenFailures(audit), ...plan(audit).added];
  if (audit.tasks.all.some(({ state }) => state === 'pending')) await restoreSnapshot(store, audit);
  store.saveTasks(run, changed);
  return audit;
}

/** Makes failed tasks pending again, and gives them. A recon that led to no hunt has failed too. */
export function reopenFailures({ tasks }: Audit): StageTask[] {
  const planless = tasks
    .of('recon')
    .filter(({ state, result }) => state === 'done' && !result?.tasks.length && tasks.of('hunt').length === 0);
  for (const task of planless) task.attempt++;
  const again = [...tasks.all.filter(({ state }) => state === 'failed'), ...planless];
  for (const task of again) Object.assign(task, { state: 'pending', failure: undefined });
  return again;
}

async function restoreSnapshot(store: Store, { run, inputs }: Audit): Promise<void> {
  const folder = snapshotFolder(store, run.id);
  if (isIntact(folder, inputs.files)) return;
  await removeSnapshot(store, run.id);
  const paths = existsSync(run.repo) ? (await listFiles(run.repo)).paths : [];
  if (digest(takeSnapshot(run.repo, paths, folder).files) === digest(inputs.files)) return;
  await removeSnapshot(store, run.id);
  throw new UsageError(
    `The snapshot of the run ${run.id} is gone, and ${run.repo} has changed since. ` +
      'Start a new run with --incremental, which reuses the answers that still hold.',
  );
}

function findDonor(store: Store, history: Run[], run: Run): Audit | undefined {
  for (const candidate of history.filter(({ basis }) => basis === run.basis)) {
    const audit = store.load(candidate);
    if (audit.tasks.of('recon')[0]?.state === 'done' && audit.tasks.of('hunt').length > 0) return audit;
  }
  return undefined;
}
