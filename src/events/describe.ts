import { clip, countOf, formatDuration, formatUsd, oneLine } from '../support/text.ts';
import type { AtariEvent, SessionPurpose } from './event.ts';
import { tellingLine } from './telling-line.ts';

type EventOf<Type extends AtariEvent['type']> = Extract<AtariEvent, { type: Type }>;

/** What the model and its tools say is shortened more than what atari says, which may hold a fix to apply. */
const CHATTER_LIMIT = 160;
const LINE_LIMIT = 1000;

/** Follows a cost that rests on a guessed price or on estimated tokens. */
export const GUESSED_COST = ' (partly a guess: see `prices` in the configuration)';

const SESSION_STARTS: Record<SessionPurpose, string> = {
  work: 'Session started',
  continue: 'Session continued',
  follow_up: 'Follow-up session started',
  repair: 'Repair session started',
  recheck: 'Recheck started',
  review: 'Review started',
};

const SESSION_ENDS: Record<string, string> = {
  finished: 'finished',
  no_answer: 'ended without an answer',
  max_turns: 'reached its turn limit',
  timeout: 'timed out',
  budget: 'stopped at the budget',
  cancelled: 'was stopped',
  refused: 'was refused by the provider',
  outage: 'was cut short by an outage',
  failed: 'failed',
};

/** One line with the local time and the bead, safe for a terminal. */
export function formatEvent(event: AtariEvent): string {
  const beads = [event.bead_id ?? ('bead_ids' in event ? event.bead_ids : [])]
    .flat()
    .filter((id) => typeof id === 'string');
  return [localTime(event.timestamp), oneLine(beads.join(','), 80), describeEvent(event)].filter(Boolean).join('  ');
}

/** One line without the time or the bead, safe for a terminal. */
export function describeEvent(event: AtariEvent): string {
  try {
    return oneLine(sentence(event), LINE_LIMIT);
  } catch {
    // A log may hold events of another version, or of another program of this name.
    return oneLine(event.type, LINE_LIMIT);
  }
}

/** `14:03:09` for today, with the date in front for any other day. */
export function localTime(timestamp: string): string {
  const time = new Date(timestamp);
  if (Number.isNaN(time.getTime())) return oneLine(timestamp, 30);
  const local = new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString();
  return local.slice(time.toDateString() === new Date().toDateString() ? 11 : 0, 19).replace('T', ' ');
}

function sentence(event: AtariEvent): string {
  switch (event.type) {
    case 'drain.start': {
      const gates = event.gates.length > 0 ? `gates: ${event.gates.join(', ')}` : 'no gates';
      return `Draining onto ${event.branch} with ${countOf(event.workers, 'worker')}; ${gates}`;
    }
    case 'drain.stop':
      return `Stopped with ${countOf(event.landed, 'bead')} landed and ${formatUsd(event.cost_usd)} spent${event.cost_guessed ? GUESSED_COST : ''}${because(event.reason)}`;
    case 'drain.state_changed': {
      const state = event.from === 'paused' && /^(idle|working)$/.test(event.to) ? 'Resumed' : capitalise(event.to);
      return `${state}${event.until ? ` until ${localTime(event.until)}` : ''}${because(event.reason)}`;
    }
    case 'iteration.start':
      return `Started (P${event.priority}${event.attempt > 1 ? `, attempt ${event.attempt}` : ''})${because(event.title)}`;
    case 'iteration.end':
      return attemptEnd(event);
    case 'session.start':
      return `${SESSION_STARTS[event.purpose]} (${oneLine(event.model)})`;
    case 'session.end':
      return `Session ${SESSION_ENDS[event.end] ?? event.end} (${countOf(event.turns, 'turn')}, ${effort(event)})`;
    case 'session.timeout':
      return `Session silent for ${formatDuration(event.timeout_ms)}, so it is being ended (claude.timeout)`;
    case 'claude.text':
      return `“${chatter(event.text)}”`;
    case 'claude.tool_use':
      return `${event.tool.replace(/^mcp__(atari__)?/, '').replace('__', ' ')}${because(chatter(event.summary))}`;
    case 'claude.tool_result':
      return toolResult(event);
    case 'turn.complete':
      return `Turn ${event.turn} (${cost(event)})`;
    case 'gate.end':
      return gateEnd(event);
    case 'gate.flaky':
      return `Flaky gate, which failed and passed on the same files${because(chatter(event.command))}`;
    case 'bead.changed': {
      const moved = event.old_status !== undefined && event.old_status !== event.status;
      return `Changed in the tracker (${moved ? `${event.old_status} → ` : ''}${event.status})${because(event.title)}`;
    }
    case 'bead.landed': {
      const outcome = event.commit
        ? `Landed ${event.commit.slice(0, 7)} on ${event.branch}`
        : 'Closed without a change';
      return `${outcome}${event.gated || !event.commit ? '' : ' (ungated)'}${because(event.title)}`;
    }
    case 'bead.abandoned':
      return `Abandoned after ${countOf(event.attempts, 'attempt')} (reopen with "atari retry ${event.bead_id}")${because(event.reason)}`;
    case 'bead.question':
      return `The agent asks (answer with "atari tell ${event.bead_id} TEXT")${because(event.question)}`;
    case 'bead.waiting': {
      const how = event.needs_approval
        ? ` (see "atari diff ${event.bead_id}", then "atari approve ${event.bead_id}")`
        : '';
      return `${event.held ? 'Held by the review' : 'Passed its gates'}, and ${event.reason}${how}`;
    }
    case 'bead.undone':
      return `Undone${event.commit ? ` by ${event.commit.slice(0, 7)}` : ''} on ${event.branch}${because(event.title)}`;
    case 'bead.filed':
      return `Filed ${event.filed_id}${because(event.title)}`;
    case 'epic.closed':
      return `Epic complete${because(event.title)}`;
    case 'notice':
      return event.message;
    case 'error':
      return `Error${because(event.message)}`;
  }
}

function attemptEnd(event: EventOf<'iteration.end'>): string {
  const outcome = {
    landed: 'Done',
    failed: 'Attempt failed',
    released: 'Given back by the agent',
    waiting: 'Finished',
    asked: 'Waiting for an answer',
    interrupted: 'Interrupted',
    unlanded: 'Finished but not landed',
  }[event.result];
  const retry = event.retry_at ? `; next try at ${localTime(event.retry_at)}` : '';
  return `${outcome} (${effort(event)}${retry})${because(event.reason)}`;
}

function gateEnd(event: EventOf<'gate.end'>): string {
  const where = event.bead_id === undefined && event.bead_ids.length === 0 ? ' on the landing branch' : '';
  const time = formatDuration(event.duration_ms);
  if (event.passed) return `Gates passed${where} (${time})`;
  const why = tellingLine(event.output ?? '');
  return `Gate failed${where} (${time})${because(chatter(event.command ?? ''))}${why && ` → ${why}`}`;
}

function toolResult({ content, is_error }: EventOf<'claude.tool_result'>): string {
  if (is_error) return `↳ failed${because(chatter(tellingLine(content).replace(/<\/?tool_use_error>/g, '')))}`;
  const [first = '', ...others] = content.trim().split('\n');
  return `↳ ${chatter(first) || 'no output'}${others.length > 0 ? ` (+${countOf(others.length, 'line')})` : ''}`;
}

function effort(event: { duration_ms: number; cost_usd: number }): string {
  return `${formatDuration(event.duration_ms)}, ${cost(event)}`;
}

function cost(event: { cost_usd: number; cost_guessed?: boolean }): string {
  return `${formatUsd(event.cost_usd)}${event.cost_guessed ? ' by a guess' : ''}`;
}

function chatter(text: string): string {
  return oneLine(clip(text, 20 * CHATTER_LIMIT), CHATTER_LIMIT);
}

function because(reason: string | undefined): string {
  return reason ? `: ${reason}` : '';
}

function capitalise(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
