import { resolve } from 'node:path';
import type * as z from 'zod';
import { readSarif } from '../../audit/import/sarif.ts';
import { SEVERITIES } from '../../audit/report/report.ts';
import { readBaseline } from '../../audit/runs/baseline.ts';
import { realFolder } from '../../audit/runs/choose.ts';
import type { RunOptions } from '../../audit/runs/options.ts';
import { loadSettings, MOST_AGENTS } from '../../audit/stages/settings.ts';
import { choice, decimal, integer, readValue, scalar } from '../../config/fields.ts';
import { UsageError } from '../../support/errors.ts';
import { readUserFile } from '../../support/files.ts';

type TextFlag = 'repo' | 'runId' | 'config' | 'scopeNotes' | 'base' | 'baseline' | 'failOn';
type NumberFlag = 'maxConcurrency' | 'maxCostUsd' | 'maxReconTasks' | 'minCoverage';
type Switch = 'resume' | 'incremental' | 'wait' | 'allowApiKey' | 'sweep' | 'dryRun' | 'json';
export type RunFlags = Partial<
  Record<TextFlag | NumberFlag, string> & Record<Switch, boolean> & Record<'path' | 'exclude' | 'import', string[]>
>;

const runId = scalar(
  'up to 80 letters, digits, dots, dashes and underscores',
  (id) => /^\w[\w.-]{0,79}$/.exec(id)?.[0],
);

const percentage = scalar('a percentage from 0 to 100', (text) => {
  const value = Number(/^(\d+(?:\.\d+)?)%?$/.exec(text)?.[1]);
  return value <= 100 ? value : undefined;
});

/** Checks every flag and reads every file that one names, before anything is copied or spent. */
export function readRunFlags(flags: RunFlags): RunOptions {
  const given = <T>(value: string | undefined, read: (value: string) => T): T | undefined =>
    value === undefined ? undefined : read(value);
  if (flags.json && !flags.dryRun) {
    throw new UsageError('--json goes with --dry-run. For a run, use `atari audit report --format json` afterwards.');
  }
  return {
    ...flags,
    sweep: flags.sweep === false ? false : undefined,
    minCoverage: readFlag('--min-coverage', flags.minCoverage, percentage),
    repo: given(flags.repo, realFolder),
    runId: readFlag('--run-id', flags.runId, runId),
    settings: given(flags.config, (path) => loadSettings(resolve(path))),
    scopeNotes: given(flags.scopeNotes, (path) => ({ path, text: readScopeNotes(path) })),
    baseline: given(flags.baseline, (path) => ({ path, findings: readBaseline(path) })),
    imports: flags.import?.map(readSarif),
    failOn: readFlag('--fail-on', flags.failOn, choice(SEVERITIES)),
    maxConcurrency: readFlag('--max-concurrency', flags.maxConcurrency, integer(1, MOST_AGENTS)),
    maxCostUsd: readFlag('--max-cost-usd', flags.maxCostUsd, decimal(0)),
    maxReconTasks: readFlag('--max-recon-tasks', flags.maxReconTasks, integer(1, 1000)),
  };
}

export function readFlag<T>(flag: string, value: string | undefined, schema: z.ZodType<T>): T | undefined {
  return value === undefined ? undefined : readValue(schema, value, flag);
}

function readScopeNotes(path: string): string {
  const notes = readUserFile(path, 'scope notes');
  if (notes === undefined) throw new UsageError(`--scope-notes ${path}: there is no such file.`);
  return notes.trim();
}
