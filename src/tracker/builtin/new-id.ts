import { basename, dirname } from 'node:path';
import type { Bead } from '../tracker.ts';

const SAMPLE = 500;

/**
 * An unused id with the prefix that the tracker's beads have, as br refuses a file with mixed ones, or else with the
 * project's name. The rest is random, so that beads added on two branches do not collide.
 */
export function newId(beads: ReadonlyMap<string, Bead>, folder: string): string {
  const prefix = commonPrefix(beads) ?? projectPrefix(folder);
  const length = beads.size < 1000 ? 4 : 6;
  for (;;) {
    const suffix = Math.floor(Math.random() * 36 ** length).toString(36);
    const id = `${prefix}-${suffix.padStart(length, '0')}`;
    if (!beads.has(id)) return id;
  }
}

function commonPrefix(beads: ReadonlyMap<string, Bead>): string | undefined {
  const counts = new Map<string, number>();
  let seen = 0;
  for (const id of beads.keys()) {
    if (++seen > SAMPLE) break;
    const prefix = /^(\w[\w-]{0,63})-[^-]+$/.exec(id)?.[1];
    if (prefix !== undefined) counts.set(prefix, (counts.get(prefix) ?? 0) + 1);
  }
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}

function projectPrefix(folder: string): string {
  const words = basename(dirname(folder))
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['bead'];
  return words.slice(0, 2).join('-').slice(0, 20).replace(/-$/, '');
}
