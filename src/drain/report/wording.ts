// What the Markdown and the page both say.
import { countOf, formatDuration, formatUsd } from '../../support/text.ts';
import type { BeadEffort, ChangedFile, DrainReport, FinishedBead, ReportedRun } from './report.ts';
import { coveredBy, lengthOf } from './timeline.ts';

export const GUESS_NOTE = 'A cost with ≈ is partly a guess: see `prices` in the configuration.';
export const INBOX_LABELS = { question: 'Question', approval: 'Approval', abandoned: 'Abandoned' };

export function headline({ landed, no_change, needs_you, runs }: DrainReport): string {
  const kept = landed.filter(({ undone }) => !undone).length;
  const isEmpty = runs.length + landed.length + no_change.length === 0;
  const done = isEmpty ? 'No drain ran' : kept === 0 ? 'Nothing landed' : `${countOf(kept, 'bead')} landed`;
  const { length } = needs_you;
  return length === 0 ? `${done}.` : `${done}, and ${length} ${length === 1 ? 'needs' : 'need'} you.`;
}

export function period({ since, until, runs }: DrainReport): string {
  const from = runs[0]?.start ?? since;
  return Date.parse(from) === 0 ? `Until ${moment(until)}` : `${moment(from)} to ${moment(runs.at(-1)?.end ?? until)}`;
}

/** The local time, as in `Tue 5 Jan 18:30`. Intl would take longer to load than all the rest. */
export function moment(at: string | number): string {
  const [weekday, month, day, , time = ''] = new Date(at).toString().split(' ');
  return `${weekday} ${Number(day)} ${month} ${time.slice(0, 5)}`;
}

export function money({ cost_usd, cost_guessed }: Pick<BeadEffort, 'cost_usd' | 'cost_guessed'>): string {
  return `${cost_guessed ? '≈' : ''}${formatUsd(cost_usd)}`;
}

export function hasGuess({ cost_guessed, landed, no_change, failed }: DrainReport): boolean {
  return cost_guessed || [...landed, ...no_change, ...failed].some((bead) => bead.cost_guessed);
}

export function effortFacts(effort: BeadEffort): string[] {
  const { attempts, working_ms, gates_ms } = effort;
  return [
    attempts > 0 && countOf(attempts, 'attempt'),
    working_ms > 0 && `${formatDuration(working_ms)} working`,
    gates_ms > 0 && `${formatDuration(gates_ms)} in gates`,
    money(effort),
  ].filter((fact) => fact !== false);
}

export function marksOf({ undone, gated, commit }: FinishedBead): string[] {
  return [undone && 'undone', !gated && commit !== undefined && 'ungated'].filter((mark) => mark !== false);
}

export function lineCounts(files: ChangedFile[]): { added: number; removed: number } {
  const sum = (key: 'added' | 'removed'): number => files.reduce((total, file) => total + file[key], 0);
  return { added: sum('added'), removed: sum('removed') };
}

/** Why a bead's diff is not all there. Backticks mark the command. */
export function diffRemark({ id, confidential, files }: FinishedBead): string {
  if (confidential)
    return `Its diff is left out, as it may show a security finding: \`atari diff ${id} --show-findings\``;
  if (files.length === 0) return `Its commit is no longer in the repository. Try \`atari diff ${id}\``;
  const cut = files.reduce((total, file) => total + file.lines_left_out, 0);
  return cut === 0 ? '' : `${countOf(cut, 'more line')}: \`atari diff ${id}\``;
}

export function runState({ state, reason = '' }: ReportedRun): string {
  return {
    running: 'Still running',
    on_hold: `On hold: ${reason}`,
    stopped: `Stopped: ${reason}`,
    cut_off: 'Cut off, as by a kill or a shutdown. `atari start` goes on with its work',
  }[state];
}

export interface WorkerTime {
  worker: number;
  working: number;
  gates: number;
  waiting: number;
}

/** Gates count for a worker while they test its bead and it has no other. */
export function workerTimes({ runs, timeline }: DrainReport): WorkerTime[] {
  const workers = Math.max(0, ...new Set(runs.map((run) => run.workers)));
  return Array.from({ length: workers }, (_, index) => {
    const worker = index + 1;
    const own = timeline.filter((span) => span.workers.includes(worker));
    const whole = runs.reduce((total, run) => total + (run.workers >= worker ? lengthOf(run) : 0), 0);
    const [working, busy] = [coveredBy(own.filter(({ kind }) => kind === 'working')), coveredBy(own)];
    return { worker, working, gates: busy - working, waiting: Math.max(0, whole - busy) };
  });
}
