import { UsageError } from '../../support/errors.ts';
import { findId } from '../../tracker/find-id.ts';
import type { Tracker } from '../../tracker/tracker.ts';
import type { BeadRecord } from '../bead/record.ts';
import { parkedFor } from '../schedule/selection.ts';
import type { StateStore } from '../state/store.ts';

/** Reopens one abandoned or backing-off bead, or all of them, and gives their ids. */
export async function retryBeads(store: StateStore, tracker: Tracker, typed: string | undefined): Promise<string[]> {
  const backlog = await tracker.read();
  const { beads } = backlog;
  const id = typed === undefined ? undefined : findId(typed, backlog);
  const canRetry = (record: BeadRecord): boolean => {
    const bead = beads.get(record.id);
    if (bead?.status === 'open') return record.failures > 0 && !('claim' in record.stage);
    const why = parkedFor(record, bead);
    return why === 'abandoned' || (id !== undefined && (why === 'undone' || why === 'stopped'));
  };
  const chosen = [...store.records.values()].filter((record) => (id ?? record.id) === record.id && canRetry(record));
  if (id !== undefined && chosen.length === 0)
    throw new UsageError(`${id} is ${beads.get(id)?.status}, and neither abandoned nor backing off.`);
  for (const record of chosen) {
    // The tracker goes first: an abandoned bead that is open starts afresh in any case.
    if (record.stage.kind === 'parked') await tracker.update(record.id, { status: 'open' }, { status: 'blocked' });
    await store.apply(record.id, { kind: 'retried' });
  }
  return chosen.map((record) => record.id);
}
