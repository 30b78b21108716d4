import { UsageError } from '../../support/errors.ts';
import { findId } from '../../tracker/find-id.ts';
import { isFinished, requireBead, type Tracker } from '../../tracker/tracker.ts';
import { claimOf, type BeadRecord } from '../bead/record.ts';
import type { ActionResult } from '../handle.ts';
import { parkedFor } from '../schedule/selection.ts';

/**
 * Leaves a person's text on a bead as their comment, and reopens the bead if it was parked. The drain passes every such
 * comment on, so this needs no running drain. `tracker` must write in the person's name.
 */
export async function tellBead(
  tracker: Tracker,
  records: ReadonlyMap<string, BeadRecord>,
  { id: typed, text }: { id: string; text: string },
): Promise<ActionResult> {
  if (text.trim() === '') throw new UsageError('There is nothing to tell: the text is empty.');
  const id = findId(typed, await tracker.read());
  const bead = await requireBead(tracker, id);
  if (isFinished(bead))
    throw new UsageError(`${id} is closed, so no agent would read this. \`atari undo ${id}\` takes its work back.`);
  const record = records.get(id);
  const why = parkedFor(record, bead);
  const change = { comment: text.trim(), status: why && 'open' };
  if (!(await tracker.update(id, change, why && { status: bead.status })))
    throw new UsageError(`${id} changed just now, and nothing was written. Try again.`);
  const result = (what: string): ActionResult => ({ id, done: true, message: `${id} ${what}` });
  if (why === 'question') return result('has your answer, and its session goes on when its turn comes.');
  if (why === 'stopped') return result('is open again, and its work goes on with your text.');
  if (why !== undefined) return result('is open again, and its next attempt starts with your text.');
  if (record?.stage.kind === 'waiting') return result('goes back to its agent with your text.');
  return result(record && claimOf(record) ? 'gets your text before its next request.' : 'has your text as a comment.');
}
