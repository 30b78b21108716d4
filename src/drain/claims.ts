// Taking a bead in the tracker and handing it back, such that a crash at any point can be put right.
import { tryGit } from '../git/git.ts';
import { findByTrailer, isAncestor, readBranches } from '../git/repository.ts';
import { oneLine } from '../support/text.ts';
import { type Backlog, type Bead, isFinished, meets } from '../tracker/tracker.ts';
import { branchOf, type DrainContext } from './context.ts';
import { filterFor } from './selection.ts';
import type { BeadRecord, ClaimEnding } from './state-format.ts';

export const TRAILER = 'Bead';
const OURS = { status: 'in_progress', assignee: 'atari' };

export function isOurs(bead: Bead | undefined): boolean {
  return bead !== undefined && meets(bead, OURS);
}

/** False when somebody else changed the bead first, or it has landed already. Either way, `settleClaim` must follow. */
export async function claimBead(context: DrainContext, bead: Bead, tip: string): Promise<boolean> {
  const { state, tracker, repo } = context;
  const ending = await closedBefore(context, bead.id);
  state.record(bead.id).claim = { assignee: bead.assignee, branch: repo.branch, since: tip, ending };
  await state.save();
  return ending === undefined && tracker.update(bead.id, OURS, { status: 'open', assignee: bead.assignee });
}

/** Tells the tracker how a claim ended. Without a recorded ending, the landing branch says whether the work landed. */
export async function settleClaim(context: DrainContext, record: BeadRecord): Promise<void> {
  const { state, tracker, repo } = context;
  const { id, claim } = record;
  if (claim === undefined) return;
  if (claim.ending === undefined) {
    const commit = await findByTrailer(repo.root, claim, TRAILER, oneLine(id));
    claim.ending = commit === undefined ? { status: 'open' } : closing(context, commit, '');
  }
  const { ending, assignee } = claim;
  const settledAt = Date.now();
  const tidied = ending.status === 'closed' ? deleteBranch(context, record) : undefined;
  const change = ending.status === 'closed' ? { status: ending.status, closeReason: ending.closeReason } : ending;
  if (!(await tracker.update(id, { ...change, assignee }, OURS))) {
    // A person's change stands. But landed work is closed, and our name is not left on the bead.
    const bead = await tracker.show(id);
    const closes = ending.status === 'closed' && bead?.status === 'open';
    const mended = { ...(closes && change), ...(bead?.assignee === OURS.assignee && { assignee }) };
    if (bead !== undefined && Object.keys(mended).length > 0)
      await tracker.update(id, mended, { status: bead.status, assignee: bead.assignee });
  }
  await tidied;
  if (ending.status === 'closed') await finishLanding(context, record, ending.commit, settledAt);
  else record.claim = undefined;
  await state.save();
}

/** How a bead is closed once its work is on the landing branch. */
export function closing({ repo, commands }: DrainContext, commit: string | undefined, summary: string): ClaimEnding {
  const outcome =
    commit === undefined ? 'Closed with no change.' : `Landed as ${commit.slice(0, 12)} on ${repo.branch}.`;
  const gates = commands.verify.length === 0 ? ' It was ungated: verify.commands is empty.' : '';
  return { status: 'closed', commit, closeReason: `${outcome}${gates} ${summary}`.trim() };
}

/** Takes back claims that the state does not know of: it was lost, or git put an older tracker file in place. */
export async function adoptLostClaims(context: DrainContext, beads: Bead[]): Promise<void> {
  const { state, repo } = context;
  for (const { id } of beads) {
    const head = (await readBranches(repo.root, [branchOf(id)])).get(branchOf(id))?.commit;
    // A trailer from before the bead's branch began is that of an earlier time that it was worked.
    const since =
      head && ((await tryGit(repo.root, ['merge-base', head, `refs/heads/${repo.branch}`])).stdout.trim() || undefined);
    const commit = await findByTrailer(repo.root, { branch: repo.branch, since }, TRAILER, oneLine(id));
    const known = state.problem !== undefined || state.records.has(id) || state.landings.has(id);
    // Without any trace here, it is the claim of an instance in another clone that shares the tracker.
    if (!known && head === undefined && commit === undefined) continue;
    const ending = commit === undefined ? await closedBefore(context, id) : closing(context, commit, '');
    const record = state.record(id);
    record.head ??= head;
    record.claim ??= {
      assignee: '',
      branch: repo.branch,
      ending: ending ?? { status: 'open' },
    };
  }
}

/**
 * How a bead was closed, if it is unfinished only because git put an older tracker file in place, as a stash or a switch
 * of branch does. A bead that a person reopened was changed after its landing.
 */
async function closedBefore(context: DrainContext, id: string): Promise<ClaimEnding | undefined> {
  const { state, tracker, repo } = context;
  const landing = state.landings.get(id);
  if (landing === undefined || ((await tracker.show(id))?.updatedAt ?? Infinity) >= landing.at) return undefined;
  const stands =
    landing.commit === undefined || (await isAncestor(repo.root, landing.commit, `refs/heads/${repo.branch}`));
  return stands ? closing(context, landing.commit, '') : undefined;
}

async function finishLanding(
  context: DrainContext,
  record: BeadRecord,
  commit: string | undefined,
  settledAt: number,
): Promise<void> {
  const { state, tracker, repo, bus, commands } = context;
  const { id } = record;
  const [backlog, closed] = await Promise.all([tracker.read(), tracker.show(id)]);
  const epics = await closeEpics(context, backlog, id);
  // A bead that git rolled back is closed again without an attempt.
  const again =
    state.landings.has(id) &&
    state.landings.get(id)?.commit === commit &&
    (commit !== undefined || record.base === undefined);
  state.recordLanding(
    again ? { ...record, ...state.landings.get(id) } : record,
    commit,
    (closed?.status === 'closed' && closed.updatedAt) || settledAt,
  );
  if (again) return;
  if (state.run !== undefined) state.run.landed++;
  bus.emit({
    type: 'bead.landed',
    bead_id: id,
    title: closed?.title ?? '',
    branch: repo.branch,
    commit,
    gated: commands.verify.length > 0,
  });
  for (const epic of epics) bus.emit({ type: 'epic.closed', bead_id: epic.id, title: epic.title });
}

/** A branch that the user has checked out or added to stays. So does one that git cannot delete now. */
async function deleteBranch({ repo }: DrainContext, { id, head }: BeadRecord): Promise<void> {
  const branch = (await readBranches(repo.root, [branchOf(id)]).catch(() => undefined))?.get(branchOf(id));
  if (branch === undefined || branch.commit !== head || branch.worktree !== '') return;
  await tryGit(repo.root, ['update-ref', '-d', `refs/heads/${branchOf(id)}`, head]).catch(() => {});
}

/** Closes the epics above a bead that have nothing left to do. An epic need not carry `workqueue.label` itself. */
async function closeEpics({ tracker, config }: DrainContext, backlog: Backlog, id: string): Promise<Bead[]> {
  const outOfScope = filterFor(backlog, { ...config.workqueue, label: '' });
  const parentOf = (child: string): Bead | undefined => backlog.beads.get(backlog.beads.get(child)?.parent ?? '');
  const closed: Bead[] = [];
  const seen = new Set<Bead>();
  const isDone = (bead: Bead): boolean => isFinished(bead) || closed.includes(bead);
  for (let epic = parentOf(id); epic !== undefined && !seen.has(epic); epic = parentOf(epic.id)) {
    seen.add(epic);
    if (!backlog.children(epic.id).every(isDone)) break;
    if (isFinished(epic)) continue;
    if (epic.type !== 'epic' || epic.reference || outOfScope(epic) || !['open', 'in_progress'].includes(epic.status))
      break;
    const change = { status: 'closed', closeReason: 'All its beads are closed.' };
    if (!(await tracker.update(epic.id, change, { status: epic.status }))) break;
    closed.push(epic);
  }
  return closed;
}
