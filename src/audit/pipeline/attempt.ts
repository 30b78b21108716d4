import type { SessionEnd, SessionEvent, SessionReply, SessionSpec } from '../../runners/session.ts';
import type { Executor } from '../../jobs/job.ts';
import type { BudgetReservation } from '../../jobs/ledger.ts';
import { questionFor } from '../stages/question.ts';
import { review, type Setting } from '../stages/review.ts';
import { messageFor } from '../stages/session.ts';
import { CoverageTracker } from './coverage-tracker.ts';
import type { Work } from './work.ts';

/** Where a run is recorded. When `save` returns, a crash cannot lose it. */
export interface Journal {
  save(works: Work[]): void;
  /** Appends to the transcript of the work's present attempt. */
  log(work: Work, entry: SessionEvent | { type: 'prompt'; text: string } | { type: 'end'; end: SessionEnd }): void;
  /** What that transcript holds from before a crash. */
  replay(work: Work): SessionEvent[];
}

export interface AttemptContext extends Setting {
  executor: Executor;
  journal: Journal;
  session: Omit<SessionSpec, 'prompt'>;
  reservation: BudgetReservation;
  signal: AbortSignal;
  onReply(): void;
  /** The answer is stored, so what follows from it need not wait for the session to close. */
  onAnswer(): void;
  /** The journal or the snapshot cannot be used. */
  onError(error: unknown): void;
}

export function jobId({ audit: { run } }: Pick<Setting, 'audit'>, work: Work): string {
  return `audit-${run.uid}-${work.id}-${work.attempt}`;
}

/** Runs one session for a work. An accepted answer makes the work done; any other end is the caller's to judge. */
export async function attempt(work: Work, context: AttemptContext): Promise<SessionEnd> {
  const { audit, source, journal, reservation } = context;
  const reading = new CoverageTracker(source);
  // A session on a worker may have outlived the program that started it, and does not repeat its events.
  for (const event of journal.replay(work)) reading.follow(event);
  const before = { reads: work.reads, searched: work.searched };
  const save = (): void => {
    // What an agent read counts only if something came of it.
    if (work.state === 'done' || work.result !== undefined) {
      work.reads = [...before.reads, ...reading.reads];
      work.searched = [...new Set([...before.searched, ...reading.searched])];
    }
    journal.save([work]);
  };
  const keep = (result: Work['result'], state: Work['state']): void => {
    const answers = audit.works.of(work.stage).filter(({ answerNumber }) => answerNumber !== undefined);
    const last = answers.reduce((most, { answerNumber = 0 }) => Math.max(most, answerNumber), 0);
    Object.assign(work, { result, state, answerNumber: work.answerNumber ?? last + 1 });
    save();
  };
  let sound: Work['result'];
  const answer = (value: unknown): SessionReply => {
    if (work.state === 'done') return { ok: true, text: '' };
    const { objection, result } = review(work, value, { ...context, sentBack: sound });
    sound = result ?? sound;
    if (objection !== undefined) return { ok: false, text: objection };
    keep(result, 'done');
    context.onAnswer();
    return { ok: true, text: '' };
  };
  const spend = (usd: number): SessionReply => {
    const ok = reservation.book(usd);
    work.costUsd += usd;
    if (usd > 0) save();
    return { ok, text: ok ? '' : 'The budget is spent.' };
  };
  const guarded = (action: () => SessionReply | void): SessionReply => {
    try {
      return action() ?? { ok: false, text: 'An audit session has no such request.' };
    } catch (error) {
      context.onError(error);
      return { ok: false, text: 'The audit is stopping.' };
    }
  };

  const prompt = messageFor(work.stage, questionFor(work, context));
  journal.log(work, { type: 'prompt', text: prompt });
  const place = { kind: 'snapshot', folder: source.folder } as const;
  const outcome = await context.executor.runSession(
    { kind: 'session', id: jobId(context, work), place, session: { ...context.session, prompt } },
    {
      signal: context.signal,
      onEvent: (event) =>
        void guarded(() => {
          reading.follow(event);
          journal.log(work, event);
          if (event.type === 'reply') context.onReply();
        }),
      ask: async (request) =>
        guarded(() => {
          if (request.type === 'answer') return answer(request.value);
          return request.type === 'spend' ? spend(request.usd) : undefined;
        }),
    },
  );

  // A worker may have finished the job while this program was down, so that only the outcome tells of it.
  let { end } = outcome;
  if (end.kind === 'finished') {
    const { ok, text } = answer(end.answer);
    if (!ok) end = { kind: 'no_answer', message: text, lastAnswer: end.answer };
  }
  if (end.kind === 'no_answer' && work.state !== 'done') sound ??= review(work, end.lastAnswer, context).result;
  // What is sound in a wrong answer is kept, however the session ended, and the work still counts as unanswered.
  if (work.state === 'done') save();
  else if (sound !== undefined) keep(sound, work.state);
  journal.log(work, { type: 'end', end });
  return end;
}
