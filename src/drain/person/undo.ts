import { commitTree } from '../../git/merge.ts';
import type { Repository } from '../../git/repository.ts';
import { findLanded } from '../../landing/commit-message.ts';
import type { Lander, LandingOutcome } from '../../landing/lander.ts';
import { UsageError } from '../../support/errors.ts';
import { findId } from '../../tracker/find-id.ts';
import { type Backlog, type Bead, PARENT_EDGE, requireBead, type Tracker } from '../../tracker/tracker.ts';
import type { ActionResult } from '../handle.ts';
import type { Publisher } from '../publisher.ts';
import type { StateStore } from '../state/store.ts';

export interface UndoParts {
  repo: Repository;
  tracker: Tracker;
  store: StateStore;
  lander: Lander;
  publisher: Publisher;
}

/** Reverts a bead's commit through the gates, and parks the bead. If that is cut off, it can be asked for again. */
export async function undoBead(parts: UndoParts, typed: string, signal: AbortSignal): Promise<ActionResult> {
  const { repo, tracker, store, lander, publisher } = parts;
  const backlog = await tracker.read();
  const id = findId(typed, backlog);
  const bead = await requireBead(tracker, id);
  if (bead.status !== 'closed')
    throw new UsageError(`${id} is ${bead.status}. Only a bead that has landed and closed can be undone.`);
  const { stage } = store.record(id);
  const isEmpty = stage.kind === 'closed' && stage.commit === undefined;
  const commit = isEmpty ? undefined : await findCommit(parts, id);
  if (commit === undefined) throw new UsageError(`${id} has no commit on ${repo.branch}, so there is nothing to undo.`);

  const head = await commitTree(repo, `${commit}~^{tree}`, [commit], 'Revert\n');
  const outcome = await lander.submit(
    {
      id,
      title: publisher.mask(`Revert "${bead.title}"`),
      type: 'revert',
      summary: `This reverts commit ${commit}.`,
      confidential: publisher.isConfidential(id),
      work: { head, base: commit },
      isCurrent: async () => true,
      approved: head,
      reverts: true,
    },
    signal,
  );
  const dependents = landedDependents(backlog, id);
  const warning = dependents.length === 0 ? '' : `\nThese landed beads depend on it: ${dependents.join(', ')}.`;
  if (outcome.kind !== 'landed')
    return { id, done: false, message: `${id} is not undone. ${publisher.quote(id, obstacleOf(outcome))}${warning}` };

  const how =
    outcome.commit === undefined ? 'had been reverted already' : `is reverted by ${outcome.commit.slice(0, 12)}`;
  const text = `Its commit ${commit.slice(0, 12)} ${how} on ${repo.branch}.`;
  const next = `\`atari tell ${id} TEXT\` has it worked anew.`;
  await store.apply(id, { kind: 'undone', reason: `A person took back an earlier solution, the commit ${commit}.` });
  for (const epic of closedEpicsAbove(backlog, bead))
    await tracker.update(epic.id, { status: 'open' }, { status: 'closed' });
  await tracker.update(id, { status: 'blocked', comment: `Undone. ${text} ${next}` });
  publisher.emit({ type: 'bead.undone', bead_id: id, title: bead.title, branch: repo.branch, commit: outcome.commit });
  return { id, done: true, message: `${id} is undone and parked. ${text} ${next}${warning}` };
}

async function findCommit({ repo, lander }: UndoParts, id: string): Promise<string | undefined> {
  const found = await lander.remote?.find({ id });
  if (found?.kind === 'landed') return found.commit;
  return findLanded(repo.root, (await lander.remote?.repoFor({ id })) ?? repo, id);
}

function obstacleOf(outcome: LandingOutcome): string {
  if (outcome.kind === 'pending' && outcome.ticket.waitsIn === 'any_run')
    return `Its revert waits, because ${outcome.ticket.reason}. Undo it again after the merge, to park it.`;
  if (outcome.kind === 'needs_repair') return `Its revert cannot land. ${outcome.reason}`;
  if (outcome.kind === 'pending') return `Its revert cannot land, because ${outcome.ticket.reason}.`;
  return outcome.kind === 'outage' ? outcome.outage.message : 'It was stopped.';
}

function landedDependents({ beads }: Backlog, id: string): string[] {
  const edges = [...beads.values()]
    .filter(({ status }) => status === 'closed')
    .flatMap((bead) => bead.dependencies.map((edge) => ({ ...edge, from: bead.id })));
  const waitingOn = Map.groupBy(
    edges.filter(({ type }) => type === 'blocks'),
    (edge) => edge.id,
  );
  const found = new Set([id]);
  for (const each of found) for (const { from } of waitingOn.get(each) ?? []) found.add(from);
  return [...found].slice(1);
}

function closedEpicsAbove({ beads }: Backlog, bead: Bead): Bead[] {
  const above = new Set([bead]);
  for (const { dependencies } of above) {
    const parent = beads.get(dependencies.find(({ type }) => type === PARENT_EDGE)?.id ?? '');
    if (parent?.type === 'epic' && parent.status === 'closed') above.add(parent);
  }
  return [...above].slice(1);
}
