import type { Command } from 'commander';
import type { Config } from '../../config/schema.ts';
import { connect, NotRunningError } from '../../control/client.ts';
import type { ActiveBead, DrainStatus } from '../../drain/handle.ts';
import { GUESSED_COST, localTime } from '../../events/describe.ts';
import { countOf, formatDuration, formatUsd, oneLine } from '../../support/text.ts';
import { loadProject } from '../load-project.ts';
import { print, printJson } from '../output.ts';

export async function status(command: Command): Promise<void> {
  const { config } = loadProject(command);
  const current = await connect(config.paths.socket)
    .status()
    .catch((error: unknown) => {
      if (error instanceof NotRunningError) return lastStatus(config);
      throw error;
    });
  if (command.opts<{ json?: boolean }>().json) printJson(current);
  else print(describe(current));
}

/** What the state file says of the latest run. */
async function lastStatus(config: Config): Promise<DrainStatus> {
  const { run, records, problem } = new (await import('../../drain/state/store.ts')).StateStore(config);
  const stages = [...records.values()].map(({ stage }) => stage);
  const ending = run && (run.stopReason ?? 'it was killed or crashed; start again to continue');
  return {
    state: 'stopped',
    reason: problem === undefined ? ending : `the state file ${config.paths.state} ${problem}`,
    started_at: run?.startedAt,
    branch: run?.branch,
    workers: config.workers,
    active: [],
    counts: {
      landed: run?.landed ?? 0,
      ready: 0,
      waiting: 0,
      backing_off: stages.filter((stage) => stage.kind === 'open' && (stage.retryAt ?? 0) > Date.now()).length,
      abandoned: stages.filter((stage) => stage.kind === 'parked' && stage.why === 'abandoned').length,
    },
    cost_usd: run?.costUsd ?? 0,
    cost_guessed: run?.costIsGuess,
    budget_usd: config.budget.max_usd,
  };
}

function describe(current: DrainStatus): string {
  const { state, reason, until, pid, started_at, branch, epic, counts, remote_workers: remote } = current;
  const running = state !== 'stopped';
  const headline = [running ? state : 'not running', until && `until ${localTime(until)}`].filter(Boolean).join(' ');
  const tally = Object.entries(counts).filter(([name]) => running || (name !== 'ready' && name !== 'waiting'));
  const rows: [string, string | false | undefined][] = [
    ['State', `${headline}${reason ? `: ${reason}` : ''}`],
    [
      running ? 'Run' : 'Last run',
      started_at && `started ${localTime(started_at)}, onto ${branch}${pid ? `, pid ${pid}` : ''}`,
    ],
    ['Epic', epic && oneLine(`${epic.id} ${epic.title} (${epic.closed} of ${epic.total} closed)`)],
    ['Beads', started_at && tally.map(([name, count]) => `${count} ${name.replace('_', ' ')}`).join(', ')],
    [
      'Cost',
      started_at &&
        `${formatUsd(current.cost_usd)}${current.budget_usd > 0 ? ` of ${formatUsd(current.budget_usd)}` : ''}${current.cost_guessed ? GUESSED_COST : ''}`,
    ],
    ...(remote ?? []).map(({ name, running: busy, concurrency }): [string, string] => [
      'Remote',
      oneLine(`${name}: ${busy} of ${concurrency} busy`),
    ]),
    ...current.active.map((bead): [string, string] => [
      bead.worker ? `Worker ${bead.worker}` : 'Landing',
      describeActive(bead),
    ]),
  ];
  return rows
    .flatMap(([label, text]) => (text ? `${label.padEnd(10)}${text.replaceAll('\n', `\n${' '.repeat(10)}`)}` : []))
    .join('\n');
}

function describeActive({ id, title, agent, phase, turn, activity, started_at, cost_usd }: ActiveBead): string {
  const facts = [
    phase.replace('_', '-'),
    ...(agent === undefined ? [] : [agent]),
    countOf(turn, 'turn'),
    formatDuration(Date.now() - Date.parse(started_at)),
    formatUsd(cost_usd),
  ];
  return oneLine(`${id} ${oneLine(title, 50)} (${facts.join(', ')})${activity ? `: ${activity}` : ''}`);
}
