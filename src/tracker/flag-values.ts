// The values of flags, spelled as for br and bd. `atari bead` and the agent's shims read them alike.
import { UsageError } from '../support/errors.ts';
import { parsePriority } from './record.ts';
import type { Dependency } from './tracker.ts';

const EDGE_TYPES =
  /^(blocks|parent-child|conditional-blocks|waits-for|related|relates-to|discovered-from|replies-to|duplicates|supersedes|caused-by):(.+)$/i;

/** A flag may be repeated, and each value may be a list with commas. */
export function splitList(values: string[]): string[] {
  return values.flatMap((value) => value.split(',').map((entry) => entry.trim())).filter((entry) => entry !== '');
}

export function readPriority(value: string): number {
  const priority = parsePriority(value);
  if (priority === undefined) throw new UsageError(`--priority ${value}: use 0 (most urgent) to 4, or P0 to P4.`);
  return priority;
}

/** `ID`, which blocks, or `TYPE:ID`. */
export function readDependency(value: string): Dependency {
  const [, type = 'blocks', id = value] = EDGE_TYPES.exec(value) ?? [];
  return { id: id.trim(), type: type.toLowerCase() };
}

export function readLimit(value: string): number {
  if (!/^\d+$/.test(value)) throw new UsageError(`--limit ${value}: use a whole number, or 0 for no limit.`);
  return Number(value);
}
