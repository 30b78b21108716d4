// What a change means, whichever tracker stores it.
import { UsageError } from '../support/errors.ts';
import { isOrdering } from './readiness.ts';
import {
  type Bead,
  type BeadChange,
  DEFAULT_PRIORITY,
  type Dependency,
  type NewBead,
  PARENT_EDGE,
  noSuchBead,
} from './tracker.ts';

export interface EdgeChange {
  added: Dependency[];
  removed: Dependency[];
}

/** A new bead is a change to a blank one. */
export function asChange({ labels, dependencies, ...fields }: NewBead): BeadChange {
  const { status = 'open', priority = DEFAULT_PRIORITY, type = 'task' } = fields;
  return { ...fields, status, priority, type, addLabels: labels, addDependencies: dependencies };
}

export function touchesEdges({ parent, addDependencies = [], removeDependencies = [] }: BeadChange): boolean {
  return parent !== undefined || addDependencies.length > 0 || removeDependencies.length > 0;
}

/** As in br and bd, a bead has one parent and one edge to any other bead, so a new one replaces the old. */
export function changeEdges(before: Dependency[], change: BeadChange): EdgeChange {
  const wanted = new Map((change.addDependencies ?? []).map(({ id, type }) => [id, type]));
  const parent = change.parent ?? [...wanted].findLast(([, type]) => type === PARENT_EDGE)?.[0];
  if (parent) wanted.set(parent, PARENT_EDGE);
  const goes = ({ id, type }: Dependency): boolean => {
    if (wanted.has(id)) return wanted.get(id) !== type;
    return (type === PARENT_EDGE && parent !== undefined) || (change.removeDependencies?.includes(id) ?? false);
  };
  const isNew = (edge: Dependency): boolean => !before.some(({ id, type }) => id === edge.id && type === edge.type);
  return { added: [...wanted].map(([id, type]) => ({ id, type })).filter(isNew), removed: before.filter(goes) };
}

export function changeLabels(before: string[], { addLabels = [], removeLabels = [] }: BeadChange): string[] {
  return [...new Set([...before.filter((label) => !removeLabels.includes(label)), ...addLabels])];
}

/** Refuses values that would make the tracker unreadable. */
export function checkValues({ title, priority }: BeadChange): void {
  if (title?.trim() === '') throw new UsageError('A bead needs a title.');
  if (priority !== undefined && ![0, 1, 2, 3, 4].includes(priority)) {
    throw new UsageError(`A priority is 0 to 4, not ${priority}.`);
  }
}

/** Refuses an edge to a bead that does not exist, or one that would make `id` wait for itself. */
export function checkEdges(beads: ReadonlyMap<string, Bead>, id: string | undefined, added: Dependency[]): void {
  for (const edge of added) {
    if (!beads.has(edge.id)) throw noSuchBead(edge.id);
    if (edge.id === id) throw new UsageError(`${id} cannot depend on itself.`);
    const path = id !== undefined && isOrdering(edge.type) ? findPath(beads, edge.id, id) : undefined;
    if (path === undefined) continue;
    const shown = path.length > 8 ? [...path.slice(0, 4), '…', ...path.slice(-3)] : path;
    throw new UsageError(`That would make a cycle: ${[id, ...shown].join(' → ')}. Remove one of those edges first.`);
  }
}

function findPath(beads: ReadonlyMap<string, Bead>, from: string, to: string): string[] | undefined {
  const cameFrom = new Map<string, string | undefined>([[from, undefined]]);
  for (const id of cameFrom.keys()) {
    for (const edge of beads.get(id)?.dependencies ?? []) {
      if (isOrdering(edge.type) && !cameFrom.has(edge.id)) cameFrom.set(edge.id, id);
    }
  }
  if (!cameFrom.has(to)) return undefined;
  const path: string[] = [];
  for (let id: string | undefined = to; id !== undefined; id = cameFrom.get(id)) path.push(id);
  return path.reverse();
}
