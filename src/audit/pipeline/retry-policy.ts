import type { Outage, SessionEnd } from '../../runners/session.ts';
import { OutageHold } from '../../jobs/outage-hold.ts';
import { formatDuration, oneLine } from '../../support/text.ts';
import { withoutRequest } from '../stages/answers.ts';
import type { StageTask } from './stage-task.ts';

/** For a session that died or went silent. A wrong answer has had its repair attempts. */
const TRIES = 2;
/** After this many tries against an overloaded provider a task fails, and after this many such tasks the run stops. */
const OVERLOADS = 3;
/** A limit that ends this soon is a rate limit, and is sat out unasked, so often in a row while no answer comes. */
const SHORT_LIMIT_MS = 15 * 60_000;
const SHORT_LIMITS = 5;
/** Sessions meet a limit together, so a wait is told only if it ends this long after the last one told, and after now. */
const NOTICEABLE_WAIT_MS = 3000;

interface Options {
  wait: boolean;
  stages: Record<StageTask['stage'], { model: string; max_turns: number }>;
  clock: { now(): number };
  onNotice: (text: string) => void;
}

/** Decides what follows from a session without an answer: another try, a failed task, a wait, or the end of the run. */
export class RetryPolicy {
  /** Once set, nothing more is started. */
  halt: Outage | undefined;
  /** The most sessions at once. A rate limit halves it, and each answer adds one again. */
  pace = Infinity;
  readonly #options: Options;
  readonly #gate = new OutageHold();
  readonly #tries = new Map<string, number>();
  #givenUpInARow = 0;
  #limitsInARow = 0;
  #toldUntil = 0;

  constructor(options: Options) {
    this.#options = options;
  }

  heldUntil(): number | undefined {
    return this.#gate.holdAt(this.#options.clock.now())?.until;
  }

  /** `running` counts the sessions at that moment, with this one. */
  judge(task: StageTask, end: SessionEnd, running: number): void {
    if (task.state === 'done') {
      this.#gate.recovered();
      this.#givenUpInARow = 0;
      this.#limitsInARow = 0;
      this.pace++;
      return;
    }
    // Sessions that ran at the same time meet the same limit.
    if (end.kind === 'outage' && this.#isRateLimit(end.outage) && this.heldUntil() === undefined) {
      this.#limitsInARow++;
      this.pace = Math.ceil(Math.min(this.pace, running) / 2);
    }
    task.attempt++;
    const reason = this.#reasonToFail(task, end);
    if (reason === undefined) return;
    task.state = 'failed';
    task.failure = { reason: oneLine(reason, 1000), refused: end.kind === 'refused' };
  }

  /** A session waits by itself, and has not ended. */
  noteWait(message: string, until: number): void {
    if (until - Math.max(this.#toldUntil, this.#options.clock.now()) >= NOTICEABLE_WAIT_MS)
      this.#tellWait(message, until);
  }

  #tellWait(message: string, until: number): void {
    const { clock, onNotice } = this.#options;
    this.#toldUntil = until;
    onNotice(`${message} Waiting ${formatDuration(until - clock.now())}, until ${new Date(until).toISOString()}.`);
  }

  #reasonToFail(task: StageTask, end: SessionEnd): string | undefined {
    switch (end.kind) {
      case 'budget':
      case 'cancelled':
        return this.#isLastTry(task, 'stopped', TRIES) ? 'The session was stopped twice.' : undefined;
      case 'outage':
        return this.#sitOut(task, end.outage);
      case 'failed':
        return this.#isLastTry(task, 'died', TRIES) ? end.message : undefined;
      case 'timeout':
        return this.#isLastTry(task, 'died', TRIES) ? 'The session went silent.' : undefined;
      case 'max_turns': {
        const turns = this.#options.stages[task.stage].max_turns;
        return `No answer came within ${turns} turns. Raise stages.${task.stage}.max_turns.`;
      }
      case 'refused':
        return end.message;
      case 'no_answer':
        return withoutRequest(end.message);
      case 'finished':
        return 'The session ended without an answer.';
    }
  }

  #sitOut(task: StageTask, outage: Outage): string | undefined {
    const { wait, clock, stages } = this.#options;
    const passes = outage.cause === 'overloaded' || outage.cause === 'usage_limit';
    const isBrief = this.#isRateLimit(outage) && this.#limitsInARow <= SHORT_LIMITS;
    if (!passes || (outage.cause === 'usage_limit' && !wait && !isBrief)) {
      const message = `The ${task.stage} stage (model ${stages[task.stage].model}) cannot go on. ${outage.message}`;
      this.halt ??= { ...outage, message };
      return undefined;
    }
    if (!wait && !isBrief && this.#isLastTry(task, 'overloaded', OVERLOADS)) {
      if (++this.#givenUpInARow >= OVERLOADS) this.halt ??= outage;
      return outage.message;
    }
    const before = this.heldUntil();
    this.#gate.report(outage, clock.now());
    const until = this.heldUntil();
    if (until !== undefined && until !== before) this.#tellWait(outage.message, until);
    return undefined;
  }

  #isRateLimit({ cause, resetsAt = Infinity }: Outage): boolean {
    return cause === 'usage_limit' && resetsAt - this.#options.clock.now() <= SHORT_LIMIT_MS;
  }

  #isLastTry(task: StageTask, kind: string, limit: number): boolean {
    const key = `${task.id} ${kind}`;
    const tries = (this.#tries.get(key) ?? 0) + 1;
    this.#tries.set(key, tries);
    return tries >= limit;
  }
}
