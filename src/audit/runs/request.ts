// Fills in what the user left open: from the run that is resumed, or else with the defaults.
import { randomBytes } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { checkoutTop } from '../../git/snapshot-listing.ts';
import type { Login } from '../../runners/login.ts';
import { type Stage, STAGES } from '../report/report.ts';
import { effectiveSettings, loadSettings, type Settings } from '../stages/settings.ts';
import { chooseRun } from './choose.ts';
import { refuseOtherScope, type RunOptions } from './options.ts';
import type { Run } from './run.ts';
import type { RunRequest } from './start.ts';

const DEFAULT_RECON_TASKS = 80;

export interface RunTarget {
  repo: string;
  settings: Settings;
  resumed?: ReturnType<typeof chooseRun>;
}

export async function chooseTarget(options: RunOptions, onNotice: (text: string) => void): Promise<RunTarget> {
  const here = realpathSync.native('.');
  const resumed = options.resume ? chooseRun(options, onNotice) : undefined;
  if (resumed) refuseOtherScope(options, resumed.run);
  const repo = resumed?.run.repo ?? options.repo ?? (await checkoutTop(here)) ?? here;
  return { repo, settings: options.settings ?? resumed?.run.settings ?? loadSettings(), resumed };
}

/** `ANTHROPIC_MODEL`, which a login may also have from a `.env` file. */
export function forcedModelOf(login: Login | undefined): string | undefined {
  return login ? login.model : process.env.ANTHROPIC_MODEL?.trim() || undefined;
}

export function requestFor(
  options: RunOptions,
  { repo, settings, resumed }: RunTarget,
  forcedModel?: string,
): RunRequest {
  const sweep = options.sweep ?? true;
  return {
    id: resumed?.run.id ?? options.runId ?? newRunId(),
    repo,
    settings,
    models: byStage((stage) => effectiveSettings(settings.stages[stage], { forcedModel, bash: true }).model),
    incremental: options.incremental ?? false,
    globs: { paths: options.path ?? [], exclude: options.exclude ?? [] },
    sweep,
    minCoverage: options.minCoverage ?? resumed?.run.minCoverage ?? (sweep || options.base !== undefined ? 100 : 0),
    scopeNotes: options.scopeNotes ?? '',
    maxReconTasks: options.maxReconTasks ?? DEFAULT_RECON_TASKS,
    failOn: options.failOn ?? resumed?.run.failOn ?? null,
    baseRef: options.base,
    baseline: options.baseline,
    imports: options.imports,
  };
}

/** A stored run, with what `--resume` may change. */
export function updatedRun(run: Run, { settings, models, failOn, minCoverage }: RunRequest): Run {
  return { ...run, settings, models, failOn, minCoverage };
}

export function byStage<T>(valueOf: (stage: Stage) => T): Record<Stage, T> {
  return Object.fromEntries(STAGES.map((stage) => [stage, valueOf(stage)])) as Record<Stage, T>;
}

function newRunId(): string {
  const [date, time = ''] = new Date().toISOString().replace(/[-:]/g, '').split('T');
  return `${date}-${time.slice(0, 6)}-${randomBytes(2).toString('hex')}`;
}
