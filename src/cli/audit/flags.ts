import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import type * as z from 'zod';
import { SEVERITIES, type Severity } from '../../audit/report/report.ts';
import { readBaseline } from '../../audit/runs/baseline.ts';
import type { Run } from '../../audit/runs/run.ts';
import type { RunRequest } from '../../audit/runs/start.ts';
import { loadSettings, MOST_AGENTS, type Settings } from '../../audit/stages/settings.ts';
import { choice, decimal, integer, readValue, scalar } from '../../config/fields.ts';
import { UsageError } from '../../support/errors.ts';
import { readUserFile } from '../../support/files.ts';
import { realFolder } from './choose.ts';

type TextFlag = 'repo' | 'runId' | 'config' | 'scopeNotes' | 'base' | 'baseline' | 'failOn';
type NumberFlag = 'maxConcurrency' | 'maxCostUsd' | 'maxReconTasks';
type Switch = 'resume' | 'incremental' | 'wait' | 'allowApiKey';
export type RunFlags = Partial<Record<TextFlag | NumberFlag, string> & Record<Switch, boolean>>;

/** Each is undefined unless its flag was given. */
export interface RunChoices extends Pick<RunFlags, Switch | 'repo' | 'runId' | 'base' | 'scopeNotes'> {
  settings?: Settings;
  baseline?: RunRequest['baseline'];
  failOn?: Severity;
  maxConcurrency?: number;
  maxCostUsd?: number;
  maxReconTasks?: number;
}

const runId = scalar(
  'up to 80 letters, digits, dots, dashes and underscores',
  (id) => /^\w[\w.-]{0,79}$/.exec(id)?.[0],
);

/** Checks every flag and reads every file that one names, before anything is copied or spent. */
export function readRunFlags(flags: RunFlags): RunChoices {
  const given = <T>(value: string | undefined, read: (value: string) => T): T | undefined =>
    value === undefined ? undefined : read(value);
  return {
    ...flags,
    repo: given(flags.repo, realFolder),
    runId: readFlag('--run-id', flags.runId, runId),
    settings: given(flags.config, (path) => loadSettings(resolve(path))),
    scopeNotes: given(flags.scopeNotes, readScopeNotes),
    baseline: given(flags.baseline, (path) => ({ path, findings: readBaseline(path) })),
    failOn: readFlag('--fail-on', flags.failOn, choice(SEVERITIES)),
    maxConcurrency: readFlag('--max-concurrency', flags.maxConcurrency, integer(1, MOST_AGENTS)),
    maxCostUsd: readFlag('--max-cost-usd', flags.maxCostUsd, decimal(0)),
    maxReconTasks: readFlag('--max-recon-tasks', flags.maxReconTasks, integer(1, 1000)),
  };
}

export function readFlag<T>(flag: string, value: string | undefined, schema: z.ZodType<T>): T | undefined {
  return value === undefined ? undefined : readValue(schema, value, flag);
}

/** The same command with `--resume` added is fine. Another scope would mix two audits in one report. */
export function refuseOtherScope(choices: RunChoices, run: Run): void {
  const pairs = {
    '--repo': [choices.repo, run.repo],
    '--base': [choices.base, run.base?.ref],
    '--scope-notes': [choices.scopeNotes, run.scopeNotes],
    '--max-recon-tasks': [choices.maxReconTasks, run.maxReconTasks],
    '--incremental': [choices.incremental, run.incremental],
    '--baseline': [
      choices.baseline && resolve(choices.baseline.path),
      run.against?.kind === 'baseline' && resolve(run.against.path),
    ],
  };
  for (const [flag, [now, then]] of Object.entries(pairs)) {
    if (now === undefined || now === then) continue;
    throw new UsageError(`${flag} differs from what the run ${run.id} began with. Leave it out, or start a new run.`);
  }
}

export function newRunId(): string {
  const [date, time = ''] = new Date().toISOString().replace(/[-:]/g, '').split('T');
  return `${date}-${time.slice(0, 6)}-${randomBytes(2).toString('hex')}`;
}

function readScopeNotes(path: string): string {
  const notes = readUserFile(path, 'scope notes');
  if (notes === undefined) throw new UsageError(`--scope-notes ${path}: there is no such file.`);
  return notes.trim();
}
