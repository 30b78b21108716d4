// Which state of a bead's work the command line last showed, since an approval is for that and no other.
import { writeFileSync } from 'node:fs';
import * as z from 'zod';
import { readUserFile } from '../../support/files.ts';
import { matchingIds } from '../../tracker/find-id.ts';

const Shown = z.object({ version: z.literal(1), heads: z.array(z.tuple([z.string(), z.string()])) });
const KEPT = 500;

/** `typed` may be part of the id. */
export function shownHead(statePath: string, typed: string): string | undefined {
  const shown = readShown(statePath);
  return shown.get(matchingIds(typed, shown)[0] ?? '');
}

/** Showing works also where nothing can be written. */
export function noteShown(statePath: string, items: { id: string; head?: string }[]): void {
  const shown = readShown(statePath);
  const news = items.filter(({ id, head }) => head !== undefined && shown.get(id) !== head);
  if (news.length === 0) return;
  const heads = [...shown, ...news.map(({ id, head }) => [id, head])].slice(-KEPT - news.length);
  try {
    writeFileSync(`${statePath}.shown`, JSON.stringify({ version: 1, heads }));
  } catch {
    // Then an approval cannot be stored either.
  }
}

function readShown(statePath: string): Map<string, string> {
  try {
    return new Map(Shown.parse(JSON.parse(readUserFile(`${statePath}.shown`, 'file') ?? '')).heads);
  } catch {
    return new Map();
  }
}
