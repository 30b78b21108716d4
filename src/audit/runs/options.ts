// What the user asked of a run.
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../../support/errors.ts';
import type { Severity } from '../report/report.ts';
import type { Settings } from '../stages/settings.ts';
import type { Run } from './run.ts';
import type { RunRequest } from './start.ts';

/** Each is undefined unless its flag was given. */
export interface RunOptions {
  repo?: string;
  runId?: string;
  resume?: boolean;
  incremental?: boolean;
  base?: string;
  path?: string[];
  exclude?: string[];
  /** False with `--no-sweep`. */
  sweep?: false;
  minCoverage?: number;
  scopeNotes?: { path: string; text: string };
  settings?: Settings;
  baseline?: RunRequest['baseline'];
  imports?: RunRequest['imports'];
  failOn?: Severity;
  maxConcurrency?: number;
  maxCostUsd?: number;
  maxReconTasks?: number;
  wait?: boolean;
  allowApiKey?: boolean;
}

/** The same command with `--resume` added is fine. Another scope would mix two audits in one report. */
export function refuseOtherScope(options: RunOptions, scopeNotes: string | undefined, run: Run): void {
  const pairs = {
    '--repo': [options.repo, run.repo],
    '--base': [options.base, run.base?.ref],
    '--path': [options.path, run.globs.paths],
    '--exclude': [options.exclude, run.globs.exclude],
    '--no-sweep': [options.sweep, run.sweep],
    '--import': [options.imports?.map(({ path }) => resolve(path)), run.importedFrom],
    '--scope-notes': [scopeNotes, run.scopeNotes],
    '--max-recon-tasks': [options.maxReconTasks, run.maxReconTasks],
    '--incremental': [options.incremental, run.incremental],
    '--baseline': [
      options.baseline && resolve(options.baseline.path),
      run.against?.kind === 'baseline' && resolve(run.against.path),
    ],
  };
  for (const [flag, [now, then]] of Object.entries(pairs)) {
    if (now === undefined || isDeepStrictEqual(now, then)) continue;
    throw new UsageError(`${flag} differs from what the run ${run.id} began with. Leave it out, or start a new run.`);
  }
}
