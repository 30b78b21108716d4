import { tryGit } from '../../git/git.ts';
import { UsageError } from '../../support/errors.ts';
import { findId } from '../../tracker/find-id.ts';
import { requireBead } from '../../tracker/tracker.ts';
import { unheard } from '../agent/bead-text.ts';
import { nextStep } from '../bead/next-step.ts';
import { type BeadRecord, claimOf } from '../bead/record.ts';
import type { ActionResult } from '../handle.ts';
import type { Publisher, TrackerReader } from '../publisher.ts';
import type { BeadDriver } from '../schedule/bead-driver.ts';
import type { StateStore } from '../state/store.ts';
import type { BeadBranches } from '../steps/branches.ts';

export interface ApprovalParts {
  tracker: TrackerReader;
  store: StateStore;
  branches: BeadBranches;
  driver: BeadDriver;
  publisher: Publisher;
}

/** Lands work that waits for approval, and resolves when that has worked or not. `shown` is the commit that was seen. */
export async function approveBead(parts: ApprovalParts, typed: string, shown?: string): Promise<ActionResult> {
  const { tracker, store, branches, driver, publisher } = parts;
  const id = findId(typed, await tracker.read());
  const record = store.record(id);
  const { stage } = record;
  const [bead, { head }] = await Promise.all([requireBead(tracker, id), branches.read(record)]);
  const approval = stage.kind === 'waiting' && bead.status === 'in_progress' ? stage.ticket.approval : undefined;
  if (approval === undefined || store.record(id).stage !== stage)
    throw new UsageError(`${id} is ${bead.status}, and does not wait for approval. \`atari inbox\` lists what does.`);
  const { root, branch } = branches.repo;
  const meant = claimOf(record)?.branch ?? branch;
  if (meant !== branch && (await tryGit(root, ['show-ref', '--verify', `refs/heads/${meant}`])).code === 0)
    throw new UsageError(
      `${id} was made for ${meant}, and would now land on ${branch}. Check out ${meant}, or name it in workspace.branch.`,
    );
  if (unheard(bead, record.attempt?.heard) !== '')
    throw new UsageError(
      `${id} was edited or commented on after its work was done, so the work goes back to its agent first.`,
    );
  if (head !== (shown ?? approval.head))
    throw new UsageError(
      `The work on ${id} has changed since it was shown. Read it with \`atari diff ${id}\`, and approve again.`,
    );

  driver.carryOn(id, { kind: 'approved', head });
  await driver.rested(id, (now) => nextStep(now) === 'session');
  const after = store.record(id);
  const message = `${id} ${outcomeOf(after, (text) => publisher.quote(id, text))}`;
  const ticket = after.stage.kind === 'waiting' ? after.stage.ticket : undefined;
  const isPushed = ticket?.waitsIn === 'any_run' && ticket.approval === undefined;
  return { id, done: after.stage.kind === 'closed' || isPushed, message };
}

function outcomeOf({ stage, attempt, lastError = '' }: BeadRecord, quote: (text: string) => string): string {
  if (stage.kind === 'closed')
    return stage.commit === undefined ? 'closed with no change.' : `landed as ${stage.commit.slice(0, 12)}.`;
  if (stage.kind === 'waiting') return `has not landed yet, because ${stage.ticket.reason}.`;
  if (attempt === undefined) return `did not land: ${quote(lastError)}`;
  if (attempt.decision !== undefined)
    return 'is approved, and lands when the drain can go on. `atari events` says what stopped it.';
  return 'no longer fits the landing branch or its gates. It goes back to its agent, and then needs a new approval.';
}
