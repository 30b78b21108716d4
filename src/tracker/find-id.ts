import { UsageError } from '../support/errors.ts';
import { type Backlog, noSuchBead } from './tracker.ts';

export function findId(typed: string, { beads }: Backlog): string {
  const [id, ...others] = matchingIds(typed, beads);
  if (id === undefined) throw noSuchBead(typed);
  if (others.length > 0) throw new UsageError(`${typed} may mean ${id} or ${others[0]}. Give the whole id.`);
  return id;
}

/** An id may be typed in any letter case, and without its prefix. */
export function matchingIds(typed: string, known: ReadonlyMap<string, unknown>): string[] {
  if (known.has(typed)) return [typed];
  const suffix = `-${typed.trim().toLowerCase()}`;
  return [...known.keys()].filter((candidate) => `-${candidate.toLowerCase()}`.endsWith(suffix));
}
