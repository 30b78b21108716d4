import { UsageError } from '../support/errors.ts';
import type { Tracker } from '../tracker/tracker.ts';
import type { BeadRecord } from './state-format.ts';
import type { State } from './state.ts';

/** Reopens one abandoned or backing-off bead, or all of them, and gives their ids. */
export async function retryBeads(state: State, tracker: Tracker, id: string | undefined): Promise<string[]> {
  const { beads } = await tracker.read();
  const canRetry = (record: BeadRecord): boolean => {
    const status = beads.get(record.id)?.status;
    return (
      record.claim === undefined &&
      (status === 'open' ? record.failures > 0 : status === 'blocked' && record.abandoned === true)
    );
  };
  const chosen = [...state.records.values()].filter(
    (record) => (id === undefined || record.id === id) && canRetry(record),
  );
  if (id !== undefined && chosen.length === 0) {
    const status = beads.get(id)?.status;
    throw new UsageError(
      status === undefined ? `There is no bead ${id}.` : `${id} is ${status}, and neither abandoned nor backing off.`,
    );
  }
  for (const record of chosen) {
    // The tracker goes first: an abandoned bead that is open starts afresh in any case.
    if (record.abandoned) await tracker.update(record.id, { status: 'open' }, { status: 'blocked' });
    startAfresh(record);
  }
  if (chosen.length > 0) await state.save();
  return chosen.map((record) => record.id);
}

/** A person has asked for the bead again. Its branch and its last error stay, for the next attempt to learn from. */
export function startAfresh(record: BeadRecord): void {
  if (record.abandoned) record.costUsd = 0;
  record.abandoned = undefined;
  record.retryAt = undefined;
  record.failures = 0;
}
