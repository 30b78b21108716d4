// The part of a bead's life that lies within one attempt: from its first session to its landing. Pure, as is the rest.
import type { Config } from '../../config/schema.ts';
import type { NeedsRepair } from '../../landing/lander.ts';
import type { SessionEnd } from '../../runners/session.ts';
import { clip, formatDuration, formatUsd } from '../../support/text.ts';
import type { AttemptOutcome } from './outcome.ts';
import type { Attempt, BeadRecord, WorkingRecord } from './record.ts';

/** All that a transition may depend on beside the record and the outcome. */
export interface Rules {
  config: Pick<Config, 'backoff' | 'budget' | 'claude' | 'follow_up' | 'verify'>;
  now: number;
  /** An id that has never been used, in case a new job needs one. */
  newId: string;
}

export type AttemptEnd =
  | { result: 'landed'; commit?: string; summary: string }
  | { result: 'asked'; reason: string }
  | { result: 'interrupted'; reason: string }
  /** `hopeless` says that another attempt would cost money and end the same way. */
  | { result: 'failed' | 'released'; reason: string; hopeless?: boolean };

type Advanced = WorkingRecord & { end?: AttemptEnd };
type Outcome<Kind> = Extract<AttemptOutcome, { kind: Kind }>;

const KEPT_DENIALS = 10;
const REASON_LIMIT = 16_000;
const LAST_WORDS_LIMIT = 2000;

export function newAttempt(jobId: string): Attempt {
  return { step: 'work', jobId, batches: 1, repairs: 0, lastWords: [], denials: [] };
}

export function isOverBudget({ costUsd }: BeadRecord, { bead_max_usd }: Config['budget']): boolean {
  return bead_max_usd > 0 && costUsd >= bead_max_usd;
}

export function advanceAttempt(
  record: WorkingRecord,
  outcome: Exclude<AttemptOutcome, { kind: 'pending' | 'branch_in_use' }>,
  rules: Rules,
): Advanced {
  const { attempt } = record;
  switch (outcome.kind) {
    case 'branch_deleted':
      return { ...record, head: undefined, conflicts: [], attempt: newAttempt(rules.newId) };
    case 'prepared': {
      const { head, base, agent } = outcome;
      // No agent can resume another's session, so the new one starts from the branch.
      const sessionId = (attempt.agent ?? 'claude') === (agent ?? 'claude') ? attempt.sessionId : undefined;
      // A new session starts from the whole text. A resumed one has heard its news only when the model replies.
      const heard = (sessionId === undefined && outcome.heard) || attempt.heard;
      const conflicts = [...new Set([...record.conflicts, ...outcome.conflicts])];
      return change({ ...record, head, base, conflicts }, { sentId: attempt.jobId, heard, agent, sessionId });
    }
    case 'session_started':
      // A job that moves to another machine starts afresh, and what it asked for before no longer holds.
      return change(record, { sessionId: outcome.sessionId, decision: undefined });
    case 'told':
      return change(record, { decision: undefined });
    case 'heard':
      return change(record, { heard: outcome.heard });
    case 'decided':
      return change(record, { decision: outcome.decision });
    case 'session_ended':
      return afterSession(noteSession(record, outcome, rules.newId), outcome, rules);
    case 'inspected':
      return afterInspection({ ...record, head: outcome.head, base: outcome.base, conflicts: [] }, outcome);
    case 'outdated':
      return sendBack(change(record, { jobId: rules.newId }), 'continue');
    case 'checked': {
      const { heldBecause } = outcome;
      return change(record, { step: 'land', checked: record.head, heldBecause, jobId: rules.newId });
    }
    case 'approved':
      // Whatever a check would say, the person has seen this commit.
      return change(record, { step: 'inspect', approved: outcome.head, checked: outcome.head });
    case 'cleared':
      return attempt.step === 'land' ? change(record, { step: 'inspect' }) : record;
    case 'needs_repair':
      return repair(change(record, { jobId: rules.newId }), outcome, rules);
    case 'landed':
      return { ...record, end: { result: 'landed', commit: outcome.commit, summary: attempt.decision?.text ?? '' } };
    case 'declined':
      return { ...record, end: { result: 'failed', reason: outcome.reason, hopeless: true } };
    case 'cut_short':
      // A session's job keeps its id, as a remote worker may have it still.
      return cutShort(attempt.step === 'check' ? change(record, { jobId: rules.newId }) : record, outcome.end, rules);
    default:
      return cutShort(record, outcome, rules);
  }
}

function noteSession(record: WorkingRecord, outcome: Outcome<'session_ended'>, jobId: string): WorkingRecord {
  const { end, head = record.head, conflicts = record.conflicts, leftOut } = outcome;
  const { attempt } = record;
  const said = end.kind === 'finished' && end.text.trim() !== '' ? [clip(end.text, LAST_WORDS_LIMIT)] : [];
  return change(
    { ...record, head, conflicts },
    {
      jobId,
      decision: outcome.changedAfterClose ? undefined : attempt.decision,
      denials: [...new Set([...attempt.denials, ...outcome.denials])].slice(0, KEPT_DENIALS),
      lastWords: [...new Set([...attempt.lastWords, ...said])].slice(-2),
      leftOut: leftOut?.map(({ path, note }) => `- ${path}: ${note}`),
    },
  );
}

function afterSession(record: WorkingRecord, { end, head }: Outcome<'session_ended'>, rules: Rules): Advanced {
  const { claude, follow_up } = rules.config;
  const { step, decision, batches, denials, lastWords } = record.attempt;
  const changed = head !== undefined;
  // The machine's trouble may have kept the work from its branch. The provider's came after the agent had decided.
  const isCutOff = end.kind === 'outage' && (decision === undefined || end.outage.cause === 'machine');
  if (end.kind === 'cancelled' || isCutOff) return cutShort(record, end, rules);
  if (decision?.kind === 'close') return change(record, { step: 'inspect' });
  if (decision?.kind === 'ask')
    return { ...sendBack(record, 'continue'), end: { result: 'asked', reason: clip(decision.text, REASON_LIMIT) } };
  if (decision?.kind === 'release') return giveUp(record, 'released', `The agent gave the bead back: ${decision.text}`);
  if (end.kind === 'max_turns' && step !== 'follow_up' && changed && batches < claude.max_batches)
    return change(record, { step: 'continue', batches: batches + 1 });
  if (end.kind !== 'finished' && end.kind !== 'max_turns') return cutShort(record, end, rules);
  const isStuck = denials.length > 0 && !changed;
  if (step !== 'follow_up' && follow_up.enabled && !isStuck) return change(record, { step: 'follow_up' });
  const how = end.kind === 'max_turns' ? 'ran out of turns' : 'stopped';
  const said = lastWords.map((words) => `It said: ${words}`);
  return giveUp(record, 'failed', [`The agent ${how} without closing the bead.`, ...said].join('\n'));
}

function afterInspection(record: WorkingRecord, { head, isEmpty, needsChecks }: Outcome<'inspected'>): Advanced {
  const { decision, denials, leftOut = [], warned = [], checked } = record.attempt;
  const warn = (about: 'empty' | 'left_out'): WorkingRecord =>
    change(sendBack(record, 'repair'), { warned: [...warned, about], problem: undefined });
  if (leftOut.length > 0) {
    if (!warned.includes('left_out')) return warn('left_out');
    return giveUp(record, 'failed', ['The work needs files that cannot land:', ...leftOut].join('\n'), true);
  }
  if (isEmpty && denials.length > 0)
    return giveUp(record, 'failed', `The agent closed the bead without a change: ${decision?.text ?? ''}`);
  if (isEmpty && !warned.includes('empty')) return warn('empty');
  if (!needsChecks) return change(record, { step: 'land', heldBecause: undefined });
  return change(record, { step: head === undefined || checked !== head ? 'check' : 'land' });
}

function repair(record: WorkingRecord, { advice, reason, needsPerson }: NeedsRepair, { config }: Rules): Advanced {
  const { repairs, denials } = record.attempt;
  if (repairs < config.verify.repair_attempts)
    return change(sendBack(record, 'repair'), { problem: advice, repairs: repairs + 1 });
  const whole = clip([...denials, reason].join('\n'), REASON_LIMIT);
  return { ...record, end: { result: 'failed', reason: whole, hopeless: needsPerson } };
}

/** A close holds only for the work that it was asked for, so the agent has to ask again. */
function sendBack(record: WorkingRecord, step: 'repair' | 'continue'): WorkingRecord {
  return change(record, { step, decision: undefined, approved: undefined, batches: 1 });
}

/** An agent that gives up after a denial will be denied again, so a person has to change the setting first. */
function giveUp(record: WorkingRecord, result: 'failed' | 'released', reason: string, hopeless = false): Advanced {
  const { denials, leftOut = [] } = record.attempt;
  const whole = clip([...denials, reason, ...(hopeless ? [] : leftOut)].join('\n'), REASON_LIMIT);
  return { ...record, end: { result, reason: whole, hopeless: hopeless || denials.length > 0 } };
}

function cutShort(record: WorkingRecord, end: SessionEnd, { config }: Rules): Advanced {
  const interrupted = (reason: string): Advanced => ({ ...record, end: { result: 'interrupted', reason } });
  const failed = (reason: string, hopeless = false): Advanced => ({
    ...record,
    end: { result: 'failed', reason: clip(reason, REASON_LIMIT), hopeless },
  });
  switch (end.kind) {
    case 'outage':
      return interrupted(end.outage.message.split('\n')[0] ?? '');
    case 'cancelled':
      return interrupted('it was stopped');
    case 'budget': {
      const [cost, limit] = [record.costUsd, config.budget.bead_max_usd].map(formatUsd);
      return isOverBudget(record, config.budget)
        ? failed(`It has cost ${cost}, and budget.bead_max_usd is ${limit}.`, true)
        : interrupted('the budget is spent');
    }
    case 'timeout':
      return failed(
        `The session was silent for too long (claude.timeout is ${formatDuration(config.claude.timeout)}).`,
      );
    default:
      return failed('message' in end ? end.message : 'The session gave no answer.');
  }
}

function change(record: WorkingRecord, fields: Partial<Attempt>): WorkingRecord {
  return { ...record, attempt: { ...record.attempt, ...fields } };
}
