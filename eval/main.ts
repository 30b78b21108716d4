// Audits the apps of a RealVuln checkout with the real command, and scores the reports against its labels.
import { spawnSync } from 'node:child_process';
import { existsSync, globSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { AuditReport } from '../src/audit/report/report.ts';
import { EXIT } from '../src/support/errors.ts';
import { formatUsd } from '../src/support/text.ts';
import { countMatches, type Counts, labelsSchema, measures } from './score.ts';

const ATARI = join(import.meta.dirname, '../bin/atari.js');
const USAGE = 'Usage: npm run eval -- FOLDER [APP...] [flags of `atari audit run`, which apply to each app]';

interface Row extends Counts {
  app: string;
  usd: number;
  complete: boolean;
}

const [given, ...rest] = process.argv.slice(2);
if (given === undefined || given.startsWith('-')) fail(USAGE);
// npm runs a script in the package's folder.
const here = process.env.INIT_CWD ?? process.cwd();
const folder = resolve(here, given);
const firstFlag = rest.findIndex((arg) => arg.startsWith('-'));
const flags = firstFlag === -1 ? [] : rest.splice(firstFlag);

const rows = chooseApps(rest).map(evaluate);
const sum = (key: keyof Counts | 'usd'): number => rows.reduce((total, row) => total + row[key], 0);
const complete = rows.every((row) => row.complete);
const total = { app: 'all', tp: sum('tp'), fp: sum('fp'), fn: sum('fn'), tn: sum('tn'), usd: sum('usd'), complete };
printTable([...rows, total]);
process.exitCode = complete ? EXIT.done : EXIT.incomplete;

function chooseApps(named: string[]): string[] {
  const labelled = globSync('*/ground-truth.json', { cwd: join(folder, 'ground-truth') })
    .map((path) => path.slice(0, path.indexOf('/')))
    .sort();
  if (labelled.length === 0) fail(`${folder} is no RealVuln checkout: it has no ground-truth/*/ground-truth.json.`);
  const cloned = labelled.filter((app) => existsSync(join(folder, 'repos', app)));
  const missing = (named.length > 0 ? named : labelled).filter((app) => !cloned.includes(app));
  const advice = `Not in ${join(folder, 'repos')}: ${missing.join(', ')}. Its clone_repos.py clones the apps.`;
  if (cloned.length === 0 || (named.length > 0 && missing.length > 0)) fail(advice);
  if (missing.length > 0) console.error(`${advice} They are not scored.`);
  return named.length > 0 ? named : cloned;
}

function evaluate(app: string): Row {
  const truth = JSON.parse(readFileSync(join(folder, 'ground-truth', app, 'ground-truth.json'), 'utf8'));
  const labels = labelsSchema.parse(truth).findings;
  const runId = `eval-${Date.now()}`;
  // With a store of earlier runs, their findings would be checked again and counted.
  const env = { ...process.env, AUDIT_DATA_DIR: join(folder, '.atari-eval', `${app}-${runId}`) };
  const options = { cwd: here, env, encoding: 'utf8', maxBuffer: Infinity } as const;
  const args = ['audit', 'run', '--repo', join(folder, 'repos', app), '--run-id', runId, ...flags];
  const { status } = spawnSync(process.execPath, [ATARI, ...args], { ...options, stdio: ['ignore', 2, 2] });
  const { stdout } = spawnSync(process.execPath, [ATARI, 'audit', 'report', '--format', 'json'], options);
  if (stdout === '' || status === EXIT.usage)
    fail(`The audit of ${app} did not run (exit ${status}), so there is no score.`);
  const report = JSON.parse(stdout) as AuditReport;
  if (report.target.commit !== truth.commit_sha) {
    console.error(`${app} is not at the commit of its labels, ${truth.commit_sha}, so they may not fit.`);
  }
  const findings = report.findings.map(({ file, line_start: line, cwe }) => ({ file, line, cwe }));
  return { app, ...countMatches(findings, labels), usd: report.cost_usd, complete: report.complete };
}

function printTable(all: Row[]): void {
  const width = Math.max(...all.map(({ app }) => app.length));
  const line = (name: string, cells: (string | number)[]): string =>
    name.padEnd(width) + cells.map((cell) => String(cell).padStart(10)).join('');
  console.log(line('app', ['TP', 'FP', 'FN', 'TN', 'precision', 'recall', 'F2', 'F3', 'cost']));
  for (const row of all) {
    const shares = Object.values(measures(row)).map((share) => share.toFixed(3));
    const cells = [row.tp, row.fp, row.fn, row.tn, ...shares, formatUsd(row.usd)];
    console.log(line(row.app, cells) + (row.complete ? '' : '  incomplete'));
  }
}

function fail(message: string): never {
  console.error(message);
  process.exit(EXIT.usage);
}
