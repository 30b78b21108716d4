import { constants } from 'node:os';
import { exitCodeOf } from '../../audit/report/exit-code.ts';
import { describeCost } from '../../audit/runs/estimate.ts';
import { executeRun } from '../../audit/runs/execute.ts';
import { openRun } from '../../audit/runs/open.ts';
import { previewRun } from '../../audit/runs/preview.ts';
import { linesInScope } from '../../audit/runs/run.ts';
import { loadConfig } from '../../config/load.ts';
import { EXIT } from '../../support/errors.ts';
import { countOf } from '../../support/text.ts';
import { note, print } from '../output.ts';
import { readRunFlags, type RunFlags } from './flags.ts';
import { printPreview } from './preview.ts';
import { type ProgressDisplay, showProgress } from './progress.ts';
import { nextSteps, summarize } from './summary.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Gives the exit code. */
export async function run(flags: RunFlags): Promise<number> {
  const options = readRunFlags(flags);
  const { config } = loadConfig({ cwd: process.cwd(), env: process.env, projectFile: false });
  if (flags.dryRun) {
    printPreview(await previewRun(options, config, note), flags.json);
    return EXIT.done;
  }
  const opened = await openRun(options, config, note);
  const { audit } = opened;
  const { id, repo, commit, failOn } = audit.run;
  const files = countOf(linesInScope(audit.inputs).length, audit.run.base ? 'changed file' : 'file');
  note(
    `${options.resume ? 'Resuming' : 'Starting'} audit ${id}: ${files} in ${repo}${commit ? ` at ${commit.slice(0, 12)}` : ''}`,
  );
  note(`Estimated cost: ${describeCost(opened.estimate)}`);

  const interrupt = new AbortController();
  // A second signal ends the program at once, and the agents with it.
  for (const signal of SIGNALS) process.once(signal, () => interrupt.abort(128 + constants.signals[signal]));
  let progress: ProgressDisplay | undefined;
  const { report, needsPerson } = await executeRun(opened, {
    ...options,
    config,
    signal: interrupt.signal,
    onNotice: (text) => (progress?.say ?? note)(text),
    watch: (running) => (progress = showProgress(audit, running)),
  });
  print([...summarize(report), ...nextSteps(report, failOn)].join('\n'));
  if (interrupt.signal.aborted) return interrupt.signal.reason as number;
  return needsPerson ? EXIT.usage : exitCodeOf(report, failOn);
}
