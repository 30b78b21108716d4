import { randomBytes } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { isIntact, takeSnapshot } from '../../git/snapshot.ts';
import { snapshotMask } from '../../sandbox/snapshot-mask.ts';
import { UsageError } from '../../support/errors.ts';
import { packageVersion } from '../../support/package-files.ts';
import { digest } from '../fingerprint.ts';
import { importClaims } from '../import/claims.ts';
import type { ScannerFile } from '../import/sarif.ts';
import { plan } from '../pipeline/plan.ts';
import { isDone, piecesOf, ShownLines } from '../pipeline/shown.ts';
import { type StageTask, StageTasks } from '../pipeline/stage-task.ts';
import { isUnderCovered, measureCoverage } from '../report/coverage.ts';
import { STAGES } from '../report/report.ts';
import { Source } from '../source.ts';
import { promptOf, readPrompt } from '../stages/session.ts';
import { snapshotFolder } from '../store/run-folder.ts';
import type { Store } from '../store/store.ts';
import { planSweep, sweepHunt } from '../sweep/plan.ts';
import { type Baseline, baselineBefore } from './baseline.ts';
import { capture } from './capture.ts';
import { inherit } from './earlier.ts';
import { reuseTasks } from './incremental.ts';
import type { Audit, RunInputs, Run } from './run.ts';

/** How far back `--incremental` looks for a run like this one, past those of other pull requests. */
const RUNS_SEARCHED = 100;

/** The prompts that go into a hunt's message. */
const HUNT_NOTES = ['hunt-fields', 'sweep', 'sweep-change', 'sweep-removal', 'checklists'];

export type RunRequest = Pick<
  Run,
  | 'id'
  | 'repo'
  | 'incremental'
  | 'globs'
  | 'sweep'
  | 'minCoverage'
  | 'scopeNotes'
  | 'maxReconTasks'
  | 'failOn'
  | 'settings'
  | 'models'
> & { baseRef?: string; baseline?: Baseline; imports?: ScannerFile[] };

/** Takes the snapshot into `folder`, and plans a new run. Nothing is stored yet. */
export async function prepareRun(
  store: Store | undefined,
  request: RunRequest,
  folder: string,
  onNotice: (text: string) => void,
): Promise<Audit> {
  const { baseRef: _baseRef, baseline, imports = [], ...chosen } = request;
  const startedAt = new Date().toISOString();
  const { subfolder, commit, dirty, base, ...captured } = await capture(request, folder);
  const source = new Source(folder, captured.files);

  const history = store?.runs(RUNS_SEARCHED, request.repo) ?? [];
  const previous = history[0] && store?.load(history[0]);
  const decisions = store?.decisions(request.repo) ?? [];
  const accepted =
    baseline && base ? await baselineBefore(baseline, { repo: request.repo, ...base }, onNotice) : baseline?.findings;
  const inherited = inherit(
    { before: previous, baseline: accepted, decisions, incremental: request.incremental },
    captured,
    source,
  );
  const imported = importClaims(imports, { repo: request.repo, subfolder }, source, inherited.earlier);
  const inputs: RunInputs = { ...captured, ...inherited, imported, focus: null, sweep: [] };
  const { globs, scopeNotes, models, maxReconTasks, settings } = request;
  const prompts = [STAGES.map(promptOf), HUNT_NOTES.map(readPrompt)];
  const run: Run = {
    ...chosen,
    uid: randomBytes(6).toString('hex'),
    toolVersion: packageVersion(),
    subfolder,
    commit,
    dirty,
    base,
    basis: digest([base?.mergeBase, globs, scopeNotes, models, maxReconTasks, settings.loops, prompts]),
    against: baseline
      ? { kind: 'baseline', path: baseline.path }
      : previous
        ? { kind: 'run', run_id: previous.run.id }
        : null,
    importedFrom: imports.map(({ path }) => resolve(path)),
    notices: [],
    state: 'running',
    stopReason: null,
    startedAt,
    endedAt: null,
  };

  const donor = request.incremental && store ? findDonor(store, history, run) : undefined;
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
  const tasks = reuse?.tasks ?? new StageTasks();
  // A run without the sweep still goes on with what left the one before it incomplete.
  const goesOn = donor && reuse && isUnderCovered(measureCoverage({ ...donor, run }));
  const shown = run.sweep ? new ShownLines(piecesOf(tasks, isDone)) : goesOn && ShownLines.in(tasks);
  const sweep = shown ? planSweep(inputs, source, shown) : [];
  return { run, inputs: { ...inputs, focus: reuse?.focus ?? null, sweep }, tasks, decisions };
}

/**
 * Opens a stored run again, and sees that it goes on with the code that it began with. Gives the tasks that are new or
 * have changed, which are not stored yet. A snapshot that is gone is taken again, into `spare` if that is given.
 */
export async function reopenRun(
  store: Store,
  run: Run,
  spare?: string,
): Promise<{ audit: Audit; changed: StageTask[] }> {
  const audit = store.load(run);
  const { inputs, tasks } = audit;
  const changed = [...reopenFailures(audit), ...plan(audit).added];
  const isIdle = tasks.all.every(({ state }) => state !== 'pending');
  if (isIdle && !isUnderCovered(measureCoverage(audit))) return { audit, changed };
  const kept = snapshotFolder(store, run.id);
  const folder = isIntact(kept, inputs.files) ? kept : await restoreSnapshot(audit, spare ?? kept);
  const unread = isIdle ? planSweep(inputs, new Source(folder, inputs.files), ShownLines.in(tasks)) : [];
  return { audit, changed: [...changed, ...unread.map(sweepHunt).filter((hunt) => tasks.add(hunt))] };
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

async function restoreSnapshot({ run, inputs }: Audit, folder: string): Promise<string> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  await remove();
  const paths = inputs.files.map(({ path }) => path);
  const { files } = takeSnapshot(run.repo, paths, folder, { mask: await snapshotMask(run.repo) });
  if (digest(files) === digest(inputs.files)) return folder;
  await remove();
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
