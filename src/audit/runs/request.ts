// Fills in what the user left open: from the run that is resumed, or else with the defaults.
import { randomBytes } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { findMergeBase } from '../../git/snapshot-changes.ts';
import { readAtCommit } from '../../git/snapshot-file.ts';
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
  scopeNotes?: string;
  resumed?: ReturnType<typeof chooseRun>;
}

export async function chooseTarget(options: RunOptions, onNotice: (text: string) => void): Promise<RunTarget> {
  const here = realpathSync.native('.');
  const resumed = options.resume ? chooseRun(options, onNotice) : undefined;
  const repo = resumed?.run.repo ?? options.repo ?? (await checkoutTop(here)) ?? here;
  const base = resumed ? resumed.run.base?.mergeBase : options.base;
  const scopeNotes = options.scopeNotes && (await notesBefore(options.scopeNotes, { repo, base }, onNotice));
  if (resumed) refuseOtherScope(options, scopeNotes, resumed.run);
  return { repo, settings: options.settings ?? resumed?.run.settings ?? loadSettings(), scopeNotes, resumed };
}

/** Agents follow the scope notes, so a change under review must not write its own. */
async function notesBefore(
  { path, text }: NonNullable<RunOptions['scopeNotes']>,
  { repo, base }: { repo: string; base?: string },
  onNotice: (text: string) => void,
): Promise<string> {
  if (base === undefined || (await checkoutTop(repo)) === undefined) return text;
  const file = await readAtCommit(repo, await findMergeBase(repo, base), path);
  if (file === 'untracked') return text;
  const before = file === 'absent' ? '' : file.content.trim();
  if (before !== text)
    onNotice(`The change edits the scope notes ${path}, which are taken as they are at the merge base.`);
  return before;
}

/** `ANTHROPIC_MODEL`, which a login may also have from a `.env` file. */
export function forcedModelOf(login: Login | undefined): string | undefined {
  return login ? login.model : process.env.ANTHROPIC_MODEL?.trim() || undefined;
}

export function requestFor(
  options: RunOptions,
  { repo, settings, scopeNotes = '', resumed }: RunTarget,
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
    scopeNotes,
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
