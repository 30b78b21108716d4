import { isDeepStrictEqual } from 'node:util';
import type { SessionEnd, SessionEvent, SessionReply, SessionSpec } from '../../runners/session.ts';
import type { Executor } from '../../jobs/job.ts';
import type { BudgetReservation } from '../../jobs/ledger.ts';
import { sendBack } from '../stages/answers.ts';
import { promptFor } from '../stages/question.ts';
import { review, type ReviewInputs } from '../stages/review.ts';
import { CoverageTracker } from './coverage-tracker.ts';
import type { StageTask } from './stage-task.ts';

const FINDINGS_LOST = sendBack(['findings: it is empty, but the answer before held findings that could not be read.']);

/** Where a run is recorded. When `save` returns, a crash cannot lose it. */
export interface Journal {
  save(tasks: StageTask[]): void;
  /** Appends to the transcript of the task's present attempt. */
  log(task: StageTask, entry: SessionEvent | { type: 'prompt'; text: string } | { type: 'end'; end: SessionEnd }): void;
  /** What that transcript holds from before a crash. */
  replay(task: StageTask): SessionEvent[];
}

export interface AttemptContext extends ReviewInputs {
  executor: Executor;
  journal: Journal;
  session: Omit<SessionSpec, 'prompt'>;
  reservation: BudgetReservation;
  signal: AbortSignal;
  onReply(): void;
  onWait(message: string, until: number): void;
  /** The answer is stored, so what follows from it need not wait for the session to close. */
  onAnswer(): void;
  /** The journal or the snapshot cannot be used. */
  onError(error: unknown): void;
}

export function jobId({ audit: { run } }: Pick<ReviewInputs, 'audit'>, task: StageTask): string {
  return `audit-${run.uid}-${task.id}-${task.attempt}`;
}

/** Runs one session for a task. An accepted answer makes the task done; any other end is the caller's to judge. */
export async function attempt(task: StageTask, context: AttemptContext): Promise<SessionEnd> {
  const { audit, source, journal, reservation } = context;
  const reading = new CoverageTracker(source);
  // A session on a worker may have outlived the program that started it, and does not repeat its events.
  for (const event of journal.replay(task)) reading.follow(event);
  const before = { reads: task.reads, searched: task.searched };
  const seen = (): number => reading.reads.length + reading.searched.size;
  let seenAtSave = 0;
  const save = (): void => {
    seenAtSave = seen();
    // What an agent read counts only if something came of it.
    if (task.state === 'done' || task.result !== undefined) {
      task.reads = [...before.reads, ...reading.reads];
      task.searched = [...new Set([...before.searched, ...reading.searched])];
    }
    journal.save([task]);
  };
  const keep = (result: StageTask['result'], state: StageTask['state']): void => {
    const answers = audit.tasks.of(task.stage).filter(({ answerNumber }) => answerNumber !== undefined);
    const last = answers.reduce((most, { answerNumber = 0 }) => Math.max(most, answerNumber), 0);
    Object.assign(task, { result, state, answerNumber: task.answerNumber ?? last + 1 });
    save();
  };
  let sound: StageTask['result'];
  let owesFindings = false;
  const answer = (value: unknown): SessionReply => {
    if (task.state === 'done') return { ok: true, text: '' };
    const { objection, result } = review(task, value, { ...context, sentBack: sound });
    // Nothing can be kept of an answer that cannot be read, so its repair must not pass for "nothing found".
    if (owesFindings && result && 'claims' in result && result.claims.length === 0)
      return { ok: false, text: FINDINGS_LOST };
    owesFindings = result === undefined && (owesFindings || /severity/i.test(JSON.stringify(value)));
    sound = result ?? sound;
    // A hunter's sound findings are checked, and safe from a crash, while it corrects the others.
    if (objection !== undefined && task.stage === 'hunt' && result !== undefined) {
      keep(result, 'pending');
      context.onAnswer();
    }
    if (objection !== undefined) return { ok: false, text: objection };
    keep(result, 'done');
    context.onAnswer();
    return { ok: true, text: '' };
  };
  const spend = ({ usd, guessed }: { usd: number; guessed: boolean }): SessionReply => {
    const ok = reservation.book(usd);
    task.costUsd += usd;
    if (guessed) task.costGuessed = true;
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

  const prompt = promptFor(task, context);
  journal.log(task, { type: 'prompt', text: prompt });
  const place = { kind: 'snapshot', folder: source.folder } as const;
  const outcome = await context.executor.runSession(
    { kind: 'session', id: jobId(context, task), place, session: { ...context.session, prompt } },
    {
      signal: context.signal,
      onEvent: (event) =>
        void guarded(() => {
          reading.follow(event);
          journal.log(task, event);
          if (
            event.type === 'started' &&
            event.sentTo &&
            !task.sentTo?.some((known) => isDeepStrictEqual(known, event.sentTo))
          ) {
            task.sentTo = [...(task.sentTo ?? []), event.sentTo];
          }
          if (event.type === 'reply') context.onReply();
          if (event.type === 'waiting') context.onWait(event.message, event.until);
        }),
      ask: async (request) =>
        guarded(() => {
          if (request.type === 'answer') return answer(request.value);
          return request.type === 'spend' ? spend(request) : undefined;
        }),
    },
  );

  // A worker may have finished the job while this program was down, so that only the outcome tells of it.
  let { end } = outcome;
  if (end.kind === 'finished') {
    const { ok, text } = answer(end.answer);
    if (!ok) end = { kind: 'no_answer', message: text, lastAnswer: end.answer };
  }
  if (end.kind === 'no_answer' && task.state !== 'done') sound ??= review(task, end.lastAnswer, context).result;
  // What is sound in a wrong answer is kept, however the session ended, and the task still counts as unanswered.
  if (task.state !== 'done' && sound !== undefined) keep(sound, task.state);
  // Each save waits for the disk.
  if (task.state === 'done' && seen() !== seenAtSave) save();
  journal.log(task, { type: 'end', end });
  return end;
}
