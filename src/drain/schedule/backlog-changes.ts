import type { EventBody } from '../../events/event.ts';
import type { Backlog, Bead } from '../../tracker/tracker.ts';

/** A `bead.changed` event for each bead that is new, gone or different, unless our own `written` explains that. */
export function* backlogChanges(
  before: Backlog,
  after: Backlog,
  written: ReadonlyMap<string, string | undefined>,
): Generator<EventBody> {
  let added = 0;
  for (const bead of after.beads.values()) {
    const old = before.beads.get(bead.id);
    if (old === undefined) added++;
    if (old !== undefined && written.has(bead.id) && isEcho(old, bead, written.get(bead.id))) continue;
    if (old !== bead && JSON.stringify(old) !== JSON.stringify(bead)) yield changed(bead, bead.status, old?.status);
  }
  if (before.beads.size + added === after.beads.size) return;
  for (const old of before.beads.values()) {
    if (!after.beads.has(old.id)) yield changed(old, 'deleted', old.status);
  }
}

function isEcho(old: Bead, bead: Bead, status = old.status): boolean {
  return bead.status === status && bead.title === old.title && bead.priority === old.priority;
}

function changed({ id, title }: Bead, status: string, oldStatus: string | undefined): EventBody {
  return { type: 'bead.changed', bead_id: id, title, status, old_status: oldStatus };
}
