// `--dry-run`: a run's scope and cost. No request is made, no login is needed, and nothing is stored.
import { mkdtempDisposableSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../../config/schema.ts';
import { UsageError } from '../../support/errors.ts';
import { leftOutOf } from '../report/coverage.ts';
import type { Coverage } from '../report/report.ts';
import { dataFolder } from '../store/folder.ts';
import { Store } from '../store/store.ts';
import { type CostEstimate, estimateCost } from './estimate.ts';
import { auditLogins, stagesOnClaudeCode } from './login.ts';
import type { RunOptions } from './options.ts';
import { chooseTarget, forcedModelOf, requestFor, updatedRun } from './request.ts';
import { linesInScope } from './run.ts';
import { prepareRun, reopenRun } from './start.ts';

export interface RunPreview {
  repo: string;
  files: { path: string; lines: number }[];
  leftOut: Coverage['left_out'];
  /** Left out although the change under review touches them, so that the run would be incomplete. */
  unreviewable: Coverage['left_out'];
  estimate: CostEstimate;
}

export async function previewRun(
  options: RunOptions,
  config: Config,
  onNotice: (text: string) => void,
): Promise<RunPreview> {
  const target = await chooseTarget(options, onNotice);
  const { repo, resumed } = target;
  const logins = await auditLogins(config, repo, options.allowApiKey);
  const login = await logins.login().catch((error: unknown): undefined => {
    if (!(error instanceof UsageError)) throw error;
  });
  const request = requestFor(options, target, forcedModelOf(login));
  using scratch = mkdtempDisposableSync(join(realpathSync(tmpdir()), 'atari-preview-'));
  const audit = resumed
    ? (await reopenRun(resumed.store, updatedRun(resumed.run, request), scratch.path)).audit
    : await prepareRun(Store.existing(dataFolder(process.env)), request, scratch.path, onNotice);
  const { inputs } = audit;
  return {
    repo,
    files: linesInScope(inputs),
    leftOut: leftOutOf(inputs),
    unreviewable: inputs.unreviewable,
    estimate: estimateCost(audit, config.prices, await stagesOnClaudeCode(target.settings, logins)),
  };
}
