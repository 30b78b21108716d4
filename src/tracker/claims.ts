// How a claim of atari's shows in a tracker.
import { type Bead, meets, type Tracker } from './tracker.ts';

/** The assignee of a claimed bead, and the author of all that atari and its agents write. */
export const ATARI = 'atari';
const CLAIMED = { status: 'in_progress', assignee: ATARI };

export interface HandBack {
  status: 'closed' | 'open' | 'blocked';
  /** Who had the bead before the claim. */
  assignee: string;
  /** The close reason, or else a comment. */
  note?: string;
}

/** The name under which the user writes. It is never atari's, as only other people's comments steer an agent. */
export function personName(): string {
  const { BEADS_ACTOR, BD_ACTOR, USER, LOGNAME } = process.env;
  return [BEADS_ACTOR, BD_ACTOR, USER, LOGNAME].find((name) => name && name !== ATARI) ?? 'user';
}

export function isClaimed(bead: Bead | undefined): boolean {
  return bead !== undefined && meets(bead, CLAIMED);
}

/** False when somebody else changed the bead first. */
export function claim(tracker: Tracker, id: string, assignee: string): Promise<boolean> {
  return tracker.update(id, CLAIMED, { status: 'open', assignee });
}

/** A person's change stands. But landed work is closed, and our name is not left on the bead. It may be repeated. */
export async function handBack(tracker: Tracker, id: string, { status, assignee, note }: HandBack): Promise<void> {
  const change = status === 'closed' ? { status, closeReason: note } : { status, comment: note };
  if (await tracker.update(id, { ...change, assignee }, CLAIMED)) return;
  const bead = await tracker.show(id);
  if (bead === undefined) return;
  const closes = status === 'closed' && bead.status === 'open';
  const mended = { ...(closes && change), ...(bead.assignee === ATARI && { assignee }) };
  if (Object.keys(mended).length > 0)
    await tracker.update(id, mended, { status: bead.status, assignee: bead.assignee });
}
