// One bead, from its claim until it has landed or is handed back. Each step is recorded, so it can be continued.
import { messageOf } from '../support/errors.ts';
import { formatUsd } from '../support/text.ts';
import { type Attempt, newProgress } from './attempt.ts';
import { type BranchPosition, readPosition } from './bead-branch.ts';
import { claimBead } from './claims.ts';
import { concludeAttempt } from './conclusion.ts';
import { branchOf, placeAt } from './context.ts';
import { landingStep } from './landing-step.ts';
import { sessionStep } from './session-step.ts';
import { afterSession, cutShort, type Ending, type Next } from './steps.ts';

/** Never rejects. Gives undefined when the bead turned out not to be ours to work. */
export async function runAttempt(attempt: Attempt): Promise<Ending | undefined> {
  let ending = await work(attempt).catch((error: unknown) =>
    cutShort({ kind: 'outage', outage: { cause: 'machine', message: messageOf(error) } }),
  );
  if (ending?.result === 'interrupted' && attempt.signal.aborted) {
    ending = { ...ending, reason: String(attempt.signal.reason) };
  } else if (ending?.result === 'interrupted' && attempt.sessions.overBeadBudget && ending.outage === undefined) {
    const [cost, limit] = [attempt.record.costUsd, attempt.context.config.budget.bead_max_usd].map(formatUsd);
    ending = { result: 'failed', hopeless: true, reason: `It has cost ${cost}, and budget.bead_max_usd is ${limit}.` };
  }
  attempt.holdsClaim = false;
  await concludeAttempt(attempt, ending);
  attempt.leaveSeat(ending?.result !== 'interrupted');
  return ending;
}

async function work(attempt: Attempt): Promise<Ending | undefined> {
  const { context, bead, record, progress } = attempt;
  const { executor, state, bus } = context;
  const { id, title, priority } = bead;
  let position = await readPosition(context, id);
  if (!(await claimBead(context, bead, position.tip))) return undefined;
  attempt.holdsClaim = true;
  bus.emit({ type: 'iteration.start', bead_id: id, title, priority, attempt: record.attempts });
  if (record.base !== undefined) {
    const left = position.inUse ? await waitForBranch(attempt) : undefined;
    if (typeof left === 'object') return left;
    await executor.recover?.(placeAt(context, position.tip), branchOf(id));
    position = await readPosition(context, id);
  }
  for (; ; position = await readPosition(context, id)) {
    const { jobId } = progress;
    const next = await step(attempt, position);
    if (typeof next === 'string') progress.step = next;
    if (jobId !== progress.jobId || typeof next === 'string') await state.save();
    if (jobId !== progress.jobId) executor.forget(jobId);
    if (typeof next !== 'string') return next;
  }
}

async function step(attempt: Attempt, position: BranchPosition): Promise<Next> {
  const { context, record, progress } = attempt;
  if (record.head !== undefined && !position.hasWork) {
    // The user has deleted the branch, and with it all that the agent spoke of.
    Object.assign(record, { head: undefined, conflicts: [] });
    Object.assign(progress, newProgress());
    return progress.step;
  }
  if (progress.step === 'land') return landingStep(attempt, position);
  if (position.inUse) return waitForBranch(attempt);
  // The agent had decided when it was cut off. A job on another machine may still be running, and is taken over.
  if (progress.verdict !== undefined && context.executor.workers() === undefined) {
    return afterSession(progress, { kind: 'finished', text: '' }, false, context.config);
  }
  return sessionStep(attempt, progress.step, position);
}

function waitForBranch(attempt: Attempt): Promise<Next> {
  const { context, bead } = attempt;
  return attempt.waitForUser(
    `its branch ${branchOf(bead.id)} is checked out`,
    async () => (await readPosition(context, bead.id)).inUse,
  );
}
