// Which folder and which run a command is about.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Run } from './run.ts';
import { dataFolder } from '../store/folder.ts';
import { withTrueState } from '../store/run-folder.ts';
import { Store } from '../store/store.ts';
import { UsageError } from '../../support/errors.ts';

export interface RunChoice {
  runId?: string;
  repo?: string;
}

export function realFolder(repo: string): string {
  if (!existsSync(repo) || !statSync(repo).isDirectory())
    throw new UsageError(`--repo ${repo}: there is no such folder.`);
  return realpathSync.native(repo);
}

export function chooseRun(choice: RunChoice, onNotice: (text: string) => void): { store: Store; run: Run } {
  const folder = dataFolder(process.env);
  const store = Store.existing(folder);
  const run = store && findRun(store, choice, onNotice);
  if (store && run) return { store, run: withTrueState(store, run) };
  const recent = store?.runs(5).map(({ id }) => id) ?? [];
  const subject =
    choice.runId !== undefined ? ` ${choice.runId}` : choice.repo !== undefined ? ` of ${choice.repo}` : '';
  const advice = recent.length > 0 ? `The latest are ${recent.join(', ')}.` : 'Start one with `atari audit run`.';
  throw new UsageError(`There is no audit run${subject} in ${folder}. ${advice}`);
}

function findRun(store: Store, { runId, repo }: RunChoice, onNotice: (text: string) => void): Run | undefined {
  if (runId !== undefined) return store.run(runId);
  if (repo !== undefined) return store.runs(1, realFolder(repo))[0];
  for (let folder = realpathSync.native('.'); folder !== dirname(folder); folder = dirname(folder)) {
    const [run] = store.runs(1, folder);
    if (run !== undefined) return run;
  }
  const [latest] = store.runs(1);
  if (latest !== undefined) onNotice(`Taking the latest run, ${latest.id}, which audited ${latest.repo}.`);
  return latest;
}
