// Checks all that could refuse a run, and opens it. Nothing is spent here.
import { rmSync } from 'node:fs';
import type { Config } from '../../config/schema.ts';
import type { Logins } from '../../runners/providers.ts';
import { codeOf, UsageError } from '../../support/errors.ts';
import type { FileLock } from '../../support/file-lock.ts';
import { isWithin } from '../../support/paths.ts';
import type { Stage } from '../report/report.ts';
import { effectiveSettings, type Settings, type StageSettings } from '../stages/settings.ts';
import { DamagedStoreError } from '../store/database.ts';
import { dataFolder } from '../store/folder.ts';
import { lockRun, pruneSnapshots, removeSnapshot, runFolder, snapshotFolder } from '../store/run-folder.ts';
import { Store } from '../store/store.ts';
import { type CostEstimate, estimateCost, requireBudget } from './estimate.ts';
import { auditLogins, requireLogins, stagesOnClaudeCode } from './login.ts';
import type { RunOptions } from './options.ts';
import { byStage, chooseTarget, forcedModelOf, requestFor, updatedRun } from './request.ts';
import type { Audit, Run } from './run.ts';
import { prepareRun, reopenRun } from './start.ts';

export interface OpenRun {
  store: Store;
  audit: Audit;
  lock: FileLock;
  /** Of what is left to do. */
  estimate: CostEstimate;
  stages: Record<Stage, StageSettings>;
  /** Unused when sessions run on workers, which have their own. */
  logins: Logins;
}

export async function openRun(options: RunOptions, config: Config, onNotice: (text: string) => void): Promise<OpenRun> {
  const target = await chooseTarget(options, onNotice);
  const { repo, settings, resumed } = target;
  const local = config.executor.redis === '';
  const probing = local ? bashProblem(settings, config) : undefined;
  const logins = await auditLogins(config, repo, options.allowApiKey);
  const forcedModel = forcedModelOf(local ? await requireLogins(settings, logins) : undefined);
  const request = requestFor(options, target, forcedModel);
  const { id, models } = request;

  const store = resumed?.store ?? openStore(repo, onNotice);
  const lock = await lockRun(store, id);
  const stored = store.run(id);
  if (stored && !resumed)
    throw new UsageError(`The run ${id} exists already. Add --resume, or choose another --run-id.`);
  let audit: Audit;
  let estimate: CostEstimate;
  try {
    if (!stored) await removeSnapshot(store, id);
    const reopened = stored && (await reopenRun(store, updatedRun(stored, request)));
    audit = reopened?.audit ?? (await prepareRun(store, request, snapshotFolder(store, id), onNotice));
    estimate = estimateCost(audit, config.prices, await stagesOnClaudeCode(settings, logins));
    requireBudget(estimate, options.maxCostUsd);
    if (reopened) store.saveTasks(audit.run, reopened.changed);
    else store.create(audit);
  } catch (error) {
    if (!stored) rmSync(runFolder(store, id), { recursive: true, force: true });
    if (codeOf(error) !== 'ENOSPC' && codeOf(error) !== 'EDQUOT') throw error;
    throw new UsageError(`There is no room for a snapshot in ${store.folder}. Free some, or set AUDIT_DATA_DIR.`);
  }
  await pruneSnapshots(store);

  const noBash = await probing;
  const notices = noticesFor(noBash, models.hunt === models.validate ? forcedModel : undefined);
  for (const { text } of notices) onNotice(text);
  const earlierNotices = audit.run.notices.filter(({ kind }) => !notices.some((notice) => notice.kind === kind));
  audit.run.notices = [...earlierNotices, ...notices];
  const stages = byStage((stage) => effectiveSettings(settings.stages[stage], { forcedModel, bash: !noBash }));
  return { store, audit, lock, stages, logins, estimate };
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
