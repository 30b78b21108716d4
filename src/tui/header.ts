import { basename } from 'node:path';
import type { DrainStatus } from '../control/api.ts';
import { localTime } from '../events/describe.ts';
import type { DrainState } from '../events/event.ts';
import { formatDuration, formatUsd, oneLine } from '../support/text.ts';
import type { Size } from './screen/canvas.ts';
import { bar, fit, joinFitting, type Line, span, spread, type Tone, widthOf } from './screen/line.ts';
import { wrapLine } from './screen/width.ts';

const STATES: Record<DrainState, [glyph: string, tone: Tone]> = {
  working: ['●', 'good'],
  idle: ['○', 'plain'],
  waiting: ['◔', 'warn'],
  paused: ['‖', 'warn'],
  stopping: ['■', 'bad'],
  stopped: ['■', 'dim'],
};

/** Two lines, and more while the drain waits for something. `screen` is the size of the whole terminal. */
export function headerLines(status: DrainStatus, inbox: number, root: string, screen: Size): Line[] {
  const width = screen.width - 1;
  return [
    stateLine(status, inbox, width),
    focusLine(status, root, width),
    ...waitLines(status, width, screen.height >> 3),
  ];
}

export function timeSince(start: string): string {
  return wholeSeconds(Date.now() - Date.parse(start));
}

export function costText(usd: number, guessed = false): string {
  return `${guessed ? '~' : ''}${formatUsd(usd)}`;
}

function stateLine(status: DrainStatus, inbox: number, width: number): Line {
  const [glyph, tone] = STATES[status.state];
  const state = [span(' atari ', 'inverse'), span(` ${glyph} ${status.state}  `, tone)];
  const cost = costOf(status, width >= 100 ? 10 : 0);
  const { landed, ready, waiting, backing_off, abandoned } = status.counts;
  // Trouble comes before the routine counts, which a narrow screen leaves out.
  const counts = [
    ...(inbox > 0 ? [[span(`${inbox} in the inbox`, 'warn')]] : []),
    [span(`${landed} landed`, landed > 0 ? 'good' : 'plain')],
    ...(abandoned > 0 ? [[span(`${abandoned} abandoned`, 'bad')]] : []),
    ...(backing_off > 0 ? [[span(`${backing_off} backing off`, 'warn')]] : []),
    [span(`${ready} ready`)],
    ...(waiting > 0 ? [[span(`${waiting} waiting`)]] : []),
  ];
  const room = width - widthOf([...state, ...cost]) - 1;
  return spread([...state, ...joinFitting(counts, span(' · ', 'dim'), room)], cost, width);
}

function costOf({ cost_usd, cost_guessed, budget_usd }: DrainStatus, barWidth: number): Line {
  const spent = `${costText(cost_usd, cost_guessed)}${cost_guessed ? ' guessed' : ''}`;
  if (budget_usd === 0) return [span(spent, 'strong')];
  const share = cost_usd / budget_usd;
  const tone = share >= 1 ? 'bad' : share >= 0.8 ? 'warn' : 'good';
  const amounts = [span(` ${spent}`, share < 0.8 ? 'strong' : tone), span(` of ${formatUsd(budget_usd)}`, 'dim')];
  return [...bar(share, barWidth, tone), ...amounts];
}

function focusLine({ epic, branch, started_at }: DrainStatus, root: string, width: number): Line {
  const project = `${basename(root)}${branch === undefined ? '' : ` on ${branch}`}`;
  const uptime = started_at === undefined ? '' : `up ${timeSince(started_at)}`;
  if (epic === undefined) return spread([span(` ${project}`, 'dim')], [span(`  ${uptime}`, 'dim')], width);
  const right = [span(`  ${width >= 100 ? `${oneLine(project, 40)}  ` : ''}${uptime}`, 'dim')];
  const progress = [
    span(' '),
    ...bar(epic.closed / (epic.total || 1), 10, 'epic'),
    span(` ${epic.closed}/${epic.total}`),
  ];
  const name = [span(` ${epic.id} `, 'epic'), span(epic.title, 'strong')];
  const room = width - widthOf([...progress, ...right]);
  return spread([...fit(name, Math.min(widthOf(name), room)), ...progress], right, width);
}

function waitLines({ state, reason, until }: DrainStatus, width: number, extraRows: number): Line[] {
  const when = until && `Until ${localTime(until)} (${wholeSeconds(Date.parse(until) - Date.now())} left)`;
  const text = oneLine([when, reason].filter(Boolean).join(': '), 2000);
  if (text === '') return [];
  const rows = wrapLine(text, width - 1);
  // The last row takes all the rest, so that it ends in an ellipsis.
  const shown = [...rows.slice(0, extraRows), rows.slice(extraRows).join(' ')].filter((row) => row !== '');
  return shown.map((row) => [span(` ${row}`, state === 'idle' ? 'plain' : 'warn')]);
}

function wholeSeconds(ms: number): string {
  return formatDuration(Math.max(Math.floor(ms / 1000), 0) * 1000);
}
