import { randomUUID } from 'node:crypto';
import { stillInTheWay } from '../git/fast-forward.ts';
import { findMarkers } from '../git/merge.ts';
import type { Attempt } from './attempt.ts';
import type { BranchPosition } from './bead-branch.ts';
import type { Change } from './landing.ts';
import type { LandingResult } from '../landing/merge-queue.ts';
import { promptText } from './prompt.ts';
import { cutShort, type Next, unfinished } from './steps.ts';

/** Takes finished work through the recheck, if it needs one, and the merge queue. */
export async function landingStep(attempt: Attempt, { head, tip, hasWork }: BranchPosition): Promise<Next> {
  const { bead, record, progress, context } = attempt;
  const { repo, guard, config, state } = context;
  const said = progress.verdict?.text ?? progress.summary ?? '';
  const summary = guard.guards(bead) ? '' : said;
  if (!hasWork && progress.denials.length > 0)
    return unfinished(progress, 'failed', `The agent closed the bead without a change: ${said}`);
  if ((await findMarkers(repo.root, head, record.conflicts)).length > 0)
    return repair(attempt, '', 'Conflict markers remain.');
  record.conflicts = [];
  if (hasWork && record.head !== head) {
    record.head = head;
    await state.save();
  }
  const change = { bead, work: { head, base: hasWork ? record.base : tip }, summary };
  if (guard.guards(bead) && progress.rechecked !== head) {
    const objection = await recheck(attempt, change, tip);
    if (objection !== undefined) return objection;
    progress.rechecked = head;
    guard.keep(bead, said);
    await state.save();
  }
  attempt.view.phase = 'verifying';
  // A single worker waits, so that each bead starts from the one before, in the promised order.
  if (config.workers > 1) attempt.leaveSeat(true);
  const result = await attempt.shop.queue.submit(change, attempt.signal);
  attempt.holdsUpAll = result.kind === 'blocked' && result.files.length === 0;
  if (result.kind === 'blocked') return attempt.waitForUser(result.reason, () => stillInTheWay(repo, result.files));
  return result.kind === 'landed'
    ? { result: 'landed', commit: result.commit, summary }
    : afterRefusal(attempt, result);
}

function afterRefusal(attempt: Attempt, result: Exclude<LandingResult, { kind: 'landed' | 'blocked' }>): Next {
  switch (result.kind) {
    case 'conflict':
      return repair(attempt, '', `The work conflicts with ${attempt.context.repo.branch}.`);
    case 'forbidden':
      return repair(
        attempt,
        `Only a person may change ${result.files.join(', ')} while sandbox.enabled is true. Undo that part.`,
      );
    case 'failed':
      return repair(
        attempt,
        promptText('gate-failed', { Command: result.command, Output: result.output }),
        `The gate \`${result.command}\` failed:\n${result.output}`,
      );
    default:
      return cutShort(result);
  }
}

/** `problem` is for the agent, who also hears of any conflicts. `reason` is for the bead, when no repair is left. */
function repair(attempt: Attempt, problem: string, reason = problem): Next {
  const { progress } = attempt;
  if (progress.repairs >= attempt.context.config.verify.repair_attempts)
    return { result: 'failed', reason: [...progress.denials, reason].join('\n') };
  const summary = progress.verdict?.text ?? progress.summary ?? '';
  Object.assign(progress, { problem, summary, verdict: undefined, repairs: progress.repairs + 1, batches: 1 });
  return 'repair';
}

async function recheck(attempt: Attempt, change: Change, tip: string): Promise<Next | undefined> {
  const { guard, repo } = attempt.context;
  const built = await attempt.shop.landing.build(change, tip);
  if (built.kind !== 'candidate') return afterRefusal(attempt, built);
  const held = await attempt.waitToSpend();
  if (held !== undefined) return held;
  const id = attempt.progress.jobId;
  const verdict = await guard.check({
    bead: change.bead,
    repo: repo.root,
    base: tip,
    commit: built.commit,
    runSession: (job, check) => attempt.sessions.run({ ...job, id }, 'recheck', check),
  });
  attempt.progress.jobId = randomUUID();
  if (verdict.kind === 'passed') return undefined;
  return verdict.kind === 'rejected' ? repair(attempt, verdict.advice) : cutShort(verdict.outcome.end);
}
