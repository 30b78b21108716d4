import { buildReport } from '../../audit/report/build.ts';
import { costText } from '../../audit/report/formats/wording.ts';
import { dataFolder } from '../../audit/store/folder.ts';
import { runFolder, withTrueState } from '../../audit/store/run-folder.ts';
import { Store } from '../../audit/store/store.ts';
import { oneLine } from '../../support/text.ts';
import { note, print, printJson } from '../output.ts';
import { chooseRun, type RunChoice } from '../../audit/runs/choose.ts';
import { nextSteps, summarize } from './summary.ts';

const LISTED_RUNS = 10;

export function status(options: RunChoice & { json?: boolean }): void {
  if (options.runId === undefined && !Store.existing(dataFolder(process.env))?.runs(1).length) {
    return options.json ? printJson({ run_id: null, runs: [] }) : print('No audit has run yet.');
  }
  const { store, run } = chooseRun(options, note);
  const report = buildReport(store.load(run));
  const runs = store.runs(LISTED_RUNS).map((listed) => {
    const { usd, failed, guessed } = store.totals(listed);
    const { id, repo, startedAt, state } = withTrueState(store, listed);
    return {
      run_id: id,
      repo_path: repo,
      started_at: startedAt,
      state,
      failed_tasks: failed,
      cost_usd: usd,
      ...(guessed && { cost_guessed: true as const }),
    };
  });
  if (options.json) {
    const { run_id, state, complete, incomplete_reasons, target, started_at, ended_at, cost_usd, stages, funnel } =
      report;
    const facts = {
      run_id,
      state,
      complete,
      incomplete_reasons,
      target,
      started_at,
      ended_at,
      cost_usd,
      stages,
      funnel,
    };
    return printJson({ ...facts, cost_guessed: report.cost_guessed, folder: runFolder(store, run.id), runs });
  }
  const width = Math.max(...runs.map(({ run_id: id }) => id.length));
  const rows = runs.map(
    ({ run_id: id, repo_path: repo, started_at: started, state, failed_tasks: failed, ...spent }) => {
      const outcome = state === 'finished' && failed > 0 ? 'incomplete' : state;
      const time = `${started.slice(0, 16).replace('T', ' ')} UTC`;
      return `  ${id.padEnd(width)}  ${time}  ${outcome.padEnd(11)} ${costText(spent).padStart(8)}  ${oneLine(repo)}`;
    },
  );
  const transcripts = `Transcripts: ${runFolder(store, run.id)}/transcripts`;
  print([...summarize(report), ...nextSteps(report, run.failOn), transcripts, '', 'Recent runs:', ...rows].join('\n'));
}
