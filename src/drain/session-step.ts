import { randomUUID } from 'node:crypto';
import { findMarkers } from '../git/merge.ts';
import type { SessionJobOutcome } from '../jobs/job.ts';
import type { Attempt } from './attempt.ts';
import { type BranchPosition, catchUp } from './bead-branch.ts';
import { BeadDesk } from './bead-desk.ts';
import { branchOf, placeAt } from './context.ts';
import { sessionPrompts } from './session-prompts.ts';
import { coderSession } from './sessions.ts';
import type { Progress } from './state-format.ts';
import { afterSession, type Next } from './steps.ts';

const KEPT_DENIALS = 10;

/** Runs one session on the bead's branch, and says what follows from it. */
export async function sessionStep(
  attempt: Attempt,
  step: Exclude<Progress['step'], 'land'>,
  from: BranchPosition,
): Promise<Next> {
  const { context, bead, record, progress } = attempt;
  const { config, state, executor } = context;
  const held = await attempt.waitToSpend();
  if (held !== undefined) return held;
  attempt.view.phase = 'preparing';
  // A job that a remote worker may still have must stay on the commits that it started from.
  const stays = (progress.sentId === progress.jobId && executor.workers() !== undefined) || step === 'follow_up';
  const position = stays
    ? { ...from, head: from.hasWork ? from.head : (record.base ?? from.head) }
    : await catchUp(context, record, from);
  const prompts = await sessionPrompts(context, record, { progress, hasWork: position.hasWork });
  progress.sentId = progress.jobId;
  await state.save();

  const desk = new BeadDesk(context, bead, (verdict) => {
    progress.verdict = verdict;
    return state.save();
  });
  const place = { ...placeAt(context, position.head, record.base), branch: branchOf(bead.id) };
  const session = {
    ...coderSession(context, step === 'follow_up' ? config.follow_up.max_turns : undefined),
    ...prompts,
  };
  const outcome = await attempt.sessions.run({ kind: 'session', id: progress.jobId, place, session }, step, (request) =>
    desk.answer(request),
  );

  const changed = outcome.commit !== undefined && outcome.commit !== position.head;
  if (outcome.commit !== undefined && (position.hasWork || changed)) record.head = outcome.commit;
  await takeNote(attempt, outcome);
  const next = afterSession(progress, outcome.end, changed, config);
  if (next === 'continue') progress.batches++;
  return next;
}

async function takeNote(
  { context, bead, record, progress }: Attempt,
  { end, commit, denials }: SessionJobOutcome,
): Promise<void> {
  const { outages, guard, bus, repo } = context;
  const advice = new Set(denials.map((denial) => denial.advice));
  progress.jobId = randomUUID();
  progress.denials = [...new Set([...progress.denials, ...advice])].slice(0, KEPT_DENIALS);
  for (const message of guard.guards(bead) ? [] : advice) bus.emit({ type: 'error', bead_id: bead.id, message });
  if (end.kind === 'outage') outages.report(end.outage, Date.now());
  if (end.kind !== 'finished') return;
  if (end.text.trim() !== '') progress.lastWords = [...new Set([...progress.lastWords, end.text])].slice(-2);
  // The agent has heard of every conflict now, so only those that still show remain.
  if (commit !== undefined) record.conflicts = await findMarkers(repo.root, commit, record.conflicts);
}
