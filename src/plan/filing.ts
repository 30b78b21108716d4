// Files a plan so that none of it can start before all of it is there. No tracker has transactions, so its beads are
// made deferred, and opened at the end. Each carries a reference, by which a filing that was cut off is finished.
import type { Backlog, NewBead, Tracker } from '../tracker/tracker.ts';
import { inRounds, type Plan } from './plan.ts';

export interface FiledPlan {
  epic: string;
  /** By key. */
  beads: Record<string, string>;
}

/** The epic of the specification with this digest, if its plan was filed whole. */
export function findFiledEpic({ beads }: Backlog, digest: string): string | undefined {
  return beads.values().find(({ externalRef, status }) => externalRef === referenceOf(digest) && status !== 'tombstone')
    ?.id;
}

/** `labels` go on every bead. */
export async function filePlan(
  tracker: Tracker,
  plan: Plan,
  { digest, labels }: { digest: string; labels: string[] },
): Promise<FiledPlan> {
  const left = (await tracker.read()).beads.values().filter(({ status }) => status !== 'tombstone');
  const known = new Map(left.map(({ externalRef, id }) => [externalRef, id]));
  const make = async (part: string, bead: NewBead): Promise<string> => {
    const externalRef = `${referenceOf(digest)}/${part}`;
    const id = known.get(externalRef);
    if (id === undefined) return tracker.create({ ...bead, labels, externalRef, status: 'deferred' });
    // br and bd make a bead in several calls, and the last filing may have ended between them.
    const { dependencies: addDependencies, ...fields } = bead;
    await tracker.update(id, { ...fields, addDependencies, addLabels: labels });
    return id;
  };
  const epic = await make('epic', { ...plan.epic, type: 'epic' });
  const ids = new Map<string, string>();
  for (const round of inRounds(plan.beads)) {
    for (const bead of round) {
      const { key, title, description, acceptance_criteria: acceptanceCriteria, type, priority, blockers } = bead;
      const dependencies = [...new Set(blockers)].map((each) => ({ id: ids.get(each) ?? each, type: 'blocks' }));
      const fields = { title, description, acceptanceCriteria, type, priority, parent: epic, dependencies };
      ids.set(key, await make(String(plan.beads.indexOf(bead) + 1), fields));
    }
  }
  const open = { status: 'open', deferUntil: null };
  const { beads } = await tracker.read();
  const held = ids
    .values()
    .filter((id) => beads.get(id)?.status === 'deferred' || beads.get(id)?.deferUntil !== undefined);
  await Promise.all(held.map((id) => tracker.update(id, open)));
  await tracker.update(epic, { ...open, externalRef: referenceOf(digest) });
  return { epic, beads: Object.fromEntries(ids) };
}

function referenceOf(digest: string): string {
  return `atari-plan:${digest}`;
}
