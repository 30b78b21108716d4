import { branchOf } from '../../landing/bead-branch.ts';
import { UsageError } from '../../support/errors.ts';
import { isClaimed } from '../../tracker/claims.ts';
import { findId } from '../../tracker/find-id.ts';
import { requireBead, type Tracker } from '../../tracker/tracker.ts';
import { claimOf } from '../bead/record.ts';
import type { ActionResult } from '../handle.ts';
import type { BeadDriver } from '../schedule/bead-driver.ts';
import type { StateStore } from '../state/store.ts';

export const STOPPED_BY_PERSON = 'a person stopped it';

export interface StopParts {
  /** It writes in the person's name. */
  tracker: Tracker;
  store: StateStore;
  driver: BeadDriver;
}

/** Ends the work on one bead, keeps it, and parks the bead. No attempt is spent. */
export async function stopBead({ tracker, store, driver }: StopParts, typed: string): Promise<ActionResult> {
  const id = findId(typed, await tracker.read());
  const bead = await requireBead(tracker, id);
  if (bead.type === 'epic') throw new UsageError(`${id} is an epic. Stop its beads one by one, or pause the drain.`);
  if (bead.status !== 'open' && !isClaimed(bead))
    throw new UsageError(`${id} is ${bead.status}, so atari is not working on it and will not start it.`);
  // The tracker goes first, or the bead would be picked again the moment that it is handed back.
  if (!(await tracker.update(id, { status: 'blocked' }, { status: bead.status })))
    throw new UsageError(`${id} changed just now, and nothing was written. Try again.`);
  if (driver.runs.has(id) || claimOf(store.record(id))) {
    driver.interrupt(id, STOPPED_BY_PERSON);
    await driver.rested(id);
  }
  const { stage } = store.record(id);
  if (stage.kind === 'closed' && bead.status !== 'open') {
    const closeReason =
      stage.commit === undefined ? 'Closed with no change.' : `Landed as ${stage.commit.slice(0, 12)}.`;
    await tracker.update(id, { status: 'closed', closeReason }, { status: 'blocked' });
    return { id, done: false, message: `${id} landed before it could be stopped. \`atari undo ${id}\` takes it back.` };
  }
  await store.apply(id, { kind: 'stopped' });
  const message = `${id} is stopped, and any work is kept on ${branchOf(id)}. \`atari retry ${id}\` or \`atari tell ${id} TEXT\` goes on with it.`;
  return { id, done: true, message };
}
