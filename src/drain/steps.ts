// What follows from a session or a landing. Pure decisions; `Attempt` carries them out.
import type { Outage, SessionEnd } from '../runners/session.ts';
import type { Config } from '../config/schema.ts';
import { clip, formatDuration } from '../support/text.ts';
import type { Progress } from './state-format.ts';

export type Ending =
  | { result: 'landed'; commit?: string; summary: string }
  /** `hopeless` says that another attempt would cost money and end the same way. */
  | { result: 'failed' | 'released'; reason: string; hopeless?: boolean }
  /** The attempt can be continued, and nothing counts against the bead. */
  | { result: 'interrupted' | 'unlanded'; reason: string; outage?: Outage };

export type Next = Progress['step'] | Ending;

const LAST_WORDS_LIMIT = 2000;

/** `changed` says whether the session changed any file. */
export function afterSession(progress: Progress, end: SessionEnd, changed: boolean, config: Config): Next {
  const { step, verdict, batches, summary } = progress;
  if (
    end.kind === 'cancelled' ||
    (end.kind === 'outage' && (verdict === undefined || end.outage.cause === 'machine'))
  ) {
    return cutShort(end);
  }
  if (verdict?.kind === 'close') return 'land';
  if (verdict?.kind === 'release')
    return unfinished(progress, 'released', `The agent gave the bead back: ${verdict.text}`);
  if (end.kind === 'max_turns' && step !== 'follow_up' && changed && batches < config.claude.max_batches)
    return 'continue';
  if (end.kind !== 'finished' && end.kind !== 'max_turns') return cutShort(end, config.claude.timeout);
  // The agent asked to close before its repair, and has not taken that back.
  if (summary !== undefined && end.kind === 'finished' && step !== 'follow_up') return 'land';
  const stuck = progress.denials.length > 0 && !changed;
  if (step !== 'follow_up' && config.follow_up.enabled && !stuck) return 'follow_up';
  const said = progress.lastWords.map((words) => `It said: ${clip(words, LAST_WORDS_LIMIT)}`);
  const how = end.kind === 'max_turns' ? 'ran out of turns' : 'stopped';
  return unfinished(progress, 'failed', [`The agent ${how} without closing the bead.`, ...said].join('\n'));
}

/** For a session that did not run to its end. */
export function cutShort(end: SessionEnd, timeoutMs?: number): Ending {
  switch (end.kind) {
    case 'outage':
      return { result: 'interrupted', reason: end.outage.message.split('\n')[0] ?? '', outage: end.outage };
    case 'cancelled':
      return { result: 'interrupted', reason: 'it was stopped' };
    case 'budget':
      return { result: 'interrupted', reason: 'the budget is spent' };
    case 'timeout':
      return {
        result: 'failed',
        reason: `The session was silent for too long${timeoutMs ? ` (claude.timeout is ${formatDuration(timeoutMs)})` : ''}.`,
      };
    default:
      return { result: 'failed', reason: 'message' in end ? end.message : 'The session gave no answer.' };
  }
}

/** An agent that gives up after a denial will be denied again, so a person has to change the setting first. */
export function unfinished({ denials }: Progress, result: 'failed' | 'released', reason: string): Ending {
  return { result, reason: [...denials, reason].join('\n'), hopeless: denials.length > 0 };
}
