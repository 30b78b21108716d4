// Counts only, never a finding: the output of CI is often public.
import cliTruncate from 'cli-truncate';
import type { StageTask } from '../../audit/pipeline/stage-task.ts';
import { stageTotals, totalCost } from '../../audit/report/build.ts';
import { costText } from '../../audit/report/formats/wording.ts';
import type { Audit } from '../../audit/runs/run.ts';
import { formatDuration } from '../../support/text.ts';
import { note } from '../output.ts';

const REDRAW_MS = 250;
/** In a log, a line is added at most this often, and only when something has changed. */
const LOG_MS = 5000;

export interface ProgressDisplay extends Disposable {
  /** Prints a line above the display. */
  say: (text: string) => void;
}

export function showProgress(audit: Audit, running: ReadonlySet<StageTask>): ProgressDisplay {
  const { stderr } = process;
  const live = stderr.isTTY && process.env.TERM !== 'dumb';
  const startedAt = Date.now();
  let drawn = 0;
  let logged = '';
  const erase = (): void => {
    if (drawn > 0) stderr.write(`\x1b[${drawn}F\x1b[J`);
    drawn = 0;
  };
  const update = (): void => {
    const totals = stageTotals(audit);
    const cost = costText(totalCost(totals));
    const elapsed = formatDuration(Date.now() - startedAt);
    const rows = totals.flatMap(({ stage, done, failed, pending }) => {
      const active = [...running].filter((task) => task.stage === stage && task.state === 'pending').length;
      const details = [live && active > 0 && `${active} running`, failed > 0 && `${failed} failed`].filter(Boolean);
      const count = `${done}/${done + failed + pending}${details.length > 0 ? ` (${details.join(', ')})` : ''}`;
      return done + failed + pending === 0 ? [] : `${live ? `  ${stage.padEnd(8)}` : stage} ${count}`;
    });
    if (live) {
      erase();
      const lines = [...rows, `  ${cost}, ${elapsed}`].map((line) => cliTruncate(line, (stderr.columns || 80) - 1));
      stderr.write(`${lines.join('\n')}\n`);
      drawn = lines.length;
    } else if (logged !== (logged = [...rows, cost].join(', '))) {
      note(`[${elapsed}] ${logged}`);
    }
  };
  const timer = setInterval(update, live ? REDRAW_MS : LOG_MS).unref();
  return {
    say(text) {
      erase();
      note(text);
    },
    [Symbol.dispose]() {
      clearInterval(timer);
      if (live) erase();
      else update();
    },
  };
}
