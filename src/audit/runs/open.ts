// Checks all that could refuse a run, and opens it. Nothing is spent here.
import { randomBytes } from 'node:crypto';
import { realpathSync, rmSync } from 'node:fs';
import type { Logins } from '../../runners/providers.ts';
import { type Stage, STAGES } from '../report/report.ts';
import type { Audit, Run } from './run.ts';
import { resumeRun, startRun } from './start.ts';
import { effectiveSettings, loadSettings, type Settings, type StageSettings } from '../stages/settings.ts';
import { DamagedStoreError } from '../store/database.ts';
import { dataFolder } from '../store/folder.ts';
import { lockRun, pruneSnapshots, runFolder } from '../store/run-folder.ts';
import { Store } from '../store/store.ts';
import type { Config } from '../../config/schema.ts';
import { checkoutTop } from '../../git/snapshot-listing.ts';
import { codeOf, UsageError } from '../../support/errors.ts';
import type { FileLock } from '../../support/file-lock.ts';
import { isWithin } from '../../support/paths.ts';
import { chooseRun } from './choose.ts';
import { auditLogins, requireLogins } from './login.ts';
import { refuseOtherScope, type RunOptions } from './options.ts';

const DEFAULT_RECON_TASKS = 80;

export interface OpenRun {
  store: Store;
  audit: Audit;
  lock: FileLock;
  stages: Record<Stage, StageSettings>;
  /** Unused when sessions run on workers, which have their own. */
  logins: Logins;
}

export async function openRun(options: RunOptions, config: Config, onNotice: (text: string) => void): Promise<OpenRun> {
  const here = realpathSync.native('.');
  const resumed = options.resume ? chooseRun(options, onNotice) : undefined;
  if (resumed) refuseOtherScope(options, resumed.run);
  const repo = resumed?.run.repo ?? options.repo ?? (await checkoutTop(here)) ?? here;
  const settings = options.settings ?? resumed?.run.settings ?? loadSettings();
  const local = config.executor.redis === '';
  const probing = local ? bashProblem(settings, config) : undefined;
  const logins = await auditLogins(config, repo, options.allowApiKey);
  const login = local ? await requireLogins(settings, logins) : undefined;
  const forcedModel = login ? login.model : process.env.ANTHROPIC_MODEL?.trim() || undefined;
  const models = byStage((stage) => effectiveSettings(settings.stages[stage], { forcedModel, bash: true }).model);

  const store = resumed?.store ?? openStore(repo, onNotice);
  const id = resumed?.run.id ?? options.runId ?? newRunId();
  const lock = await lockRun(store, id);
  const stored = store.run(id);
  if (stored && !resumed)
    throw new UsageError(`The run ${id} exists already. Add --resume, or choose another --run-id.`);
  const request = {
    id,
    repo,
    settings,
    models,
    incremental: options.incremental ?? false,
    scopeNotes: options.scopeNotes ?? '',
    maxReconTasks: options.maxReconTasks ?? DEFAULT_RECON_TASKS,
    failOn: options.failOn ?? stored?.failOn ?? null,
    baseRef: options.base,
    baseline: options.baseline,
  };
  const audit = stored
    ? await resumeRun(store, { ...stored, settings })
    : await startRun(store, request, onNotice).catch((error: unknown) => {
        rmSync(runFolder(store, id), { recursive: true, force: true });
        if (codeOf(error) !== 'ENOSPC' && codeOf(error) !== 'EDQUOT') throw error;
        throw new UsageError(`There is no room for a snapshot in ${store.folder}. Free some, or set AUDIT_DATA_DIR.`);
      });
  await pruneSnapshots(store);

  const noBash = await probing;
  const notices = noticesFor(noBash, models.hunt === models.validate ? forcedModel : undefined);
  for (const { text } of notices) onNotice(text);
  const earlierNotices = audit.run.notices.filter(({ kind }) => !notices.some((notice) => notice.kind === kind));
  Object.assign(audit.run, { models, failOn: request.failOn, notices: [...earlierNotices, ...notices] });
  const stages = byStage((stage) => effectiveSettings(settings.stages[stage], { forcedModel, bash: !noBash }));
  return { store, audit, lock, stages, logins };
}

function newRunId(): string {
  const [date, time = ''] = new Date().toISOString().replace(/[-:]/g, '').split('T');
  return `${date}-${time.slice(0, 6)}-${randomBytes(2).toString('hex')}`;
}

function openStore(repo: string, onNotice: (text: string) => void): Store {
  const folder = dataFolder(process.env);
  if (isWithin(folder, repo)) {
    throw new UsageError(
      `The audit's data folder ${folder} lies inside ${repo}. Set AUDIT_DATA_DIR to one outside it.`,
    );
  }
  try {
    const store = new Store(folder);
    store.database.verify();
    return store;
  } catch (error) {
    if (!(error instanceof DamagedStoreError)) throw error;
    onNotice(error.message);
    return new Store(folder);
  }
}

/** Why Bash must be withheld, if any stage asks for it. */
async function bashProblem({ stages }: Settings, config: Config): Promise<string | undefined> {
  if (!Object.values(stages).some(({ tools }) => tools.includes('Bash'))) return undefined;
  if (!config.sandbox.enabled) return 'sandbox.enabled is false.';
  return (await import('../../sandbox/probe.ts')).probeSandbox();
}

function noticesFor(noBash: string | undefined, forcedModel: string | undefined): Run['notices'] {
  const notices: Run['notices'] = [];
  if (noBash !== undefined) {
    notices.push({
      kind: 'bash_withheld',
      text: `Bash was withheld from the agents, as there is no sandbox. ${noBash}`,
    });
  }
  if (forcedModel !== undefined) {
    const text = `Validation was not independent: ANTHROPIC_MODEL put every stage on ${forcedModel}.`;
    notices.push({ kind: 'validation_not_independent', text });
  }
  return notices;
}

function byStage<T>(valueOf: (stage: Stage) => T): Record<Stage, T> {
  return Object.fromEntries(STAGES.map((stage) => [stage, valueOf(stage)])) as Record<Stage, T>;
}
