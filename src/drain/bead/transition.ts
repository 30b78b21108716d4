// A bead's life. This is the only place that decides what a record becomes, and it reads nothing but its arguments.
import type { Config } from '../../config/schema.ts';
import type { FoundTicket, Landed } from '../../landing/lander.ts';
import { advanceAttempt, type AttemptEnd, newAttempt, type Rules } from './attempt.ts';
import { nextStep, type Step } from './next-step.ts';
import type { AttemptOutcome, BeadOutcome } from './outcome.ts';
import { type BeadRecord, type BeadStage, type BeadClaim, type Ending, newRecord } from './record.ts';

const FROM_LANDER = ['landed', 'needs_repair', 'pending', 'outdated'] as const;

/** What can come of each step of an attempt. */
const OUTCOMES: Partial<Record<Step, AttemptOutcome['kind'][]>> = {
  session: [
    'branch_deleted',
    'branch_in_use',
    'prepared',
    'session_started',
    'told',
    'heard',
    'decided',
    'session_ended',
    'cut_short',
  ],
  inspect: ['branch_deleted', 'outdated', 'inspected'],
  check: ['checked', 'needs_repair', 'cut_short'],
  land: [...FROM_LANDER, 'outage', 'cancelled'],
  wait: [...FROM_LANDER, 'cleared', 'approved', 'declined'],
};

/** An outcome that does not fit the record's stage, such as a late one, changes nothing. */
export function transition(record: BeadRecord, outcome: BeadOutcome, rules: Rules): BeadRecord {
  const { stage } = record;
  if (outcome.kind === 'spent') return { ...record, costUsd: record.costUsd + outcome.usd };
  if (!('claim' in stage)) return whileUnclaimed(record, outcome, rules);
  const { claim } = stage;
  const moveTo = (next: BeadStage): BeadRecord => ({ ...record, stage: next });
  if (stage.kind === 'settling') return outcome.kind === 'settled' ? settle(record, stage.ending, outcome) : record;
  if (stage.kind === 'interrupted') {
    if (outcome.kind !== 'searched') return record;
    const { commit } = outcome;
    const ending: Ending =
      commit === undefined
        ? { result: 'interrupted', reason: stage.reason }
        : { result: 'landed', commit, summary: '' };
    return moveTo({ kind: 'settling', claim, ending });
  }
  switch (outcome.kind) {
    case 'restarted':
      return stage.kind === 'waiting' && stage.ticket.waitsIn === 'any_run'
        ? record
        : moveTo({ kind: 'interrupted', claim, reason: 'atari was killed' });
    case 'interrupted':
      return stage.kind === 'waiting' && stage.ticket.waitsIn === 'this_run'
        ? moveTo({ kind: 'settling', claim, ending: { result: 'unlanded', reason: stage.ticket.reason } })
        : moveTo({ kind: 'interrupted', claim, reason: outcome.reason });
    case 'claimed':
      return stage.kind === 'claiming' ? moveTo({ kind: 'working', claim }) : record;
    case 'picked':
    case 'claim_found':
    case 'rolled_back':
    case 'searched':
    case 'settled':
    case 'retried':
    case 'stopped':
    case 'undone':
      return record;
    default:
      // No lander has work that waits for its branch.
      if (stage.kind === 'waiting' && stage.on === 'branch' && outcome.kind !== 'cleared') return record;
      return OUTCOMES[nextStep(record)]?.includes(outcome.kind) ? duringAttempt(record, claim, outcome, rules) : record;
  }
}

/** How long a bead waits after its `failures`-th failure, or undefined when it is to be abandoned. */
export function backoffDelay(
  failures: number,
  { initial, max, multiplier, max_failures }: Config['backoff'],
): number | undefined {
  if (max_failures > 0 && failures >= max_failures) return undefined;
  return initial === 0 ? 0 : Math.min(initial * multiplier ** (failures - 1), max);
}

function whileUnclaimed(record: BeadRecord, outcome: BeadOutcome, rules: Rules): BeadRecord {
  const { stage } = record;
  switch (outcome.kind) {
    case 'picked': {
      const { attempt, ...rest } = stage.kind === 'open' ? record : reopen(record);
      // The branch may have moved while the bead was handed back.
      const step = attempt?.step === 'check' || attempt?.step === 'land' ? 'inspect' : attempt?.step;
      return {
        ...rest,
        stage: { kind: 'claiming', claim: outcome.claim },
        attempts: rest.attempts + (attempt === undefined ? 1 : 0),
        attempt: attempt && step ? { ...attempt, step } : newAttempt(rules.newId),
      };
    }
    case 'claim_found': {
      const known = stage.kind === 'closed' ? newRecord(record.id) : record;
      if (outcome.found !== undefined) return takeOver(known, outcome.claim, outcome.found, rules);
      const interrupted = { kind: 'interrupted', claim: outcome.claim, reason: 'its claim was lost' } as const;
      return { ...known, head: known.head ?? outcome.head, stage: interrupted };
    }
    case 'rolled_back': {
      if (stage.kind !== 'closed') return record;
      const ending = { result: 'landed', commit: stage.commit, summary: '', again: true } as const;
      return { ...record, stage: { kind: 'settling', claim: outcome.claim, ending } };
    }
    case 'undone':
      return { ...record, lastError: outcome.reason, stage: { kind: 'parked', why: 'undone', text: outcome.reason } };
    case 'stopped':
      return stage.kind === 'open' ? { ...record, stage: { kind: 'parked', why: 'stopped', text: '' } } : record;
    case 'retried':
      return stage.kind === 'closed' ? record : reopen(record);
    default:
      return record;
  }
}

/** Goes on from what another run has submitted. */
function takeOver(record: BeadRecord, claim: BeadClaim, found: Landed | FoundTicket, { newId }: Rules): BeadRecord {
  if (found.kind === 'landed')
    return {
      ...record,
      stage: { kind: 'settling', claim, ending: { result: 'landed', commit: found.commit, summary: '' } },
    };
  const { costUsd, repairs, heard } = found.progress;
  return {
    ...record,
    attempts: Math.max(record.attempts, 1),
    costUsd: Math.max(record.costUsd, costUsd),
    attempt: { ...newAttempt(newId), step: 'land', repairs, heard },
    stage: { kind: 'waiting', claim, on: 'lander', ticket: found.ticket },
  };
}

/** A person has asked for the bead again. Its branch and its last error stay, for the next attempt to learn from. */
function reopen(record: BeadRecord): BeadRecord {
  const { stage } = record;
  if (stage.kind === 'closed') return newRecord(record.id);
  const costUsd = stage.kind === 'parked' && (stage.why === 'abandoned' || stage.why === 'undone') ? 0 : record.costUsd;
  return { ...record, stage: { kind: 'open' }, failures: 0, costUsd };
}

function duringAttempt(record: BeadRecord, claim: BeadClaim, outcome: AttemptOutcome, rules: Rules): BeadRecord {
  const attempt = record.attempt ?? newAttempt(rules.newId);
  if (outcome.kind === 'pending') {
    const { ticket } = outcome;
    const needsApproval = record.needsApproval || (ticket.approval && ticket.approval.heldBecause === undefined);
    return { ...record, needsApproval, stage: { kind: 'waiting', claim, on: 'lander', ticket } };
  }
  if (outcome.kind === 'branch_in_use') {
    const ticket = { reason: outcome.reason, waitsIn: 'this_run', holdsUpAll: false, data: null } as const;
    return { ...record, stage: { kind: 'waiting', claim, on: 'branch', ticket } };
  }
  const { end, ...advanced } = advanceAttempt({ ...record, attempt }, outcome, rules);
  return end === undefined ? { ...advanced, stage: { kind: 'working', claim } } : conclude(advanced, claim, end, rules);
}

function conclude(record: BeadRecord, claim: BeadClaim, end: AttemptEnd, { config, now }: Rules): BeadRecord {
  if (end.result === 'interrupted') return { ...record, stage: { kind: 'interrupted', claim, reason: end.reason } };
  if (end.result === 'landed' || end.result === 'asked')
    return { ...record, stage: { kind: 'settling', claim, ending: end } };
  const { result, reason, hopeless } = end;
  const failures = record.failures + 1;
  const delay = hopeless ? undefined : backoffDelay(failures, config.backoff);
  const ending = { result, reason, retryAt: delay === undefined ? undefined : now + delay };
  return { ...record, failures, lastError: reason, attempt: undefined, stage: { kind: 'settling', claim, ending } };
}

function settle(record: BeadRecord, ending: Ending, { at, identity }: { at: number; identity?: string }): BeadRecord {
  const { id, attempts, costUsd } = record;
  switch (ending.result) {
    case 'landed':
      return { ...newRecord(id), attempts, costUsd, stage: { kind: 'closed', commit: ending.commit, at, identity } };
    case 'asked':
      return { ...record, stage: { kind: 'parked', why: 'question', text: ending.reason } };
    case 'failed':
    case 'released':
      return ending.retryAt === undefined
        ? { ...record, stage: { kind: 'parked', why: 'abandoned', text: ending.reason } }
        : { ...record, stage: { kind: 'open', retryAt: ending.retryAt } };
    default:
      return { ...record, stage: { kind: 'open' } };
  }
}
