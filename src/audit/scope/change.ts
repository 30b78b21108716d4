// What a change consists of, also where it leaves no text in the snapshot. Only the user's globs take a part of it out
// of scope, as the change itself could make any file look vendored or generated.
import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { isInTree, isLfsPointer, patchOf, removalOf, SUBMODULE_MODE, type Tree } from '../../git/snapshot-changes.ts';
import type { LeftOut } from '../../git/snapshot.ts';
import { inBatches } from '../pipeline/plan.ts';
import type { RunInputs } from '../runs/run.ts';
import { kindByName } from './kinds.ts';

/** Binary files that hold no code. Any other one that a change brings in, such as a library, could hold anything. */
const MEDIA =
  /\.(a?png|jpe?g|gif|webp|avif|heic|ico|icns|bmp|tiff?|psd|woff2?|[ot]tf|eot|mp[34]|m4a|wav|ogg|flac|webm|mov|pdf|docx|xlsx|pptx|od[tsp]|mo|bin|dat|db|sqlite3?|DS_Store)$/i;
const GIT_CALLS_AT_ONCE = 8;

export interface ChangeFacts {
  repo: string;
  snapshot: string;
  /** For the text of the base, which has not passed the snapshot's mask. */
  mask: (text: string) => string;
  base: Tree;
  head: Tree;
  /** The snapshot's files that differ from the base in content or mode, with their present mode. */
  edited: { path: string; mode: string }[];
  deleted: string[];
  leftOut: LeftOut[];
}

export async function describeChange(
  facts: ChangeFacts,
): Promise<Pick<RunInputs, 'changes' | 'removals' | 'unreviewable'>> {
  const { base, head, repo, mask } = facts;
  const removed = async (path: string): Promise<string> => mask(await removalOf(base, path));
  const changes = await mapInBatches(facts.edited, async ({ path, mode }) => {
    const before = base.get(path)?.mode ?? mode;
    const note = before === mode ? '' : `The file's mode changed from ${before} to ${mode}.\n`;
    const patch = note + mask((await patchOf(base, facts.snapshot, path)) ?? '');
    return { path, patch: patch || undefined };
  });

  const newPaths = new Map(facts.edited.flatMap(({ path }) => (base.has(path) ? [] : [[head.get(path)?.id, path]])));
  const deletions = await mapInBatches(facts.deleted, async (path) => {
    const renamed = newPaths.get(base.get(path)?.id);
    if (renamed !== undefined) return { path, patch: `Renamed to ${JSON.stringify(renamed)}, with the same content.` };
    return { path, patch: `Deleted.\n${kindByName(path) ? '' : await removed(path)}` };
  });

  const differs = await mapInBatches(facts.leftOut, (file) => hasChanged(file, facts));
  const others = facts.leftOut.filter((_file, at) => differs[at]);
  const isLink = ({ path, reason }: LeftOut): boolean => reason === 'link' && linkTarget(repo, path) !== undefined;
  const links = await mapInBatches(others.filter(isLink), async ({ path }) => ({
    path,
    patch: `Now a symbolic link to ${JSON.stringify(linkTarget(repo, path))}.\n${await removed(path)}`,
  }));
  return { changes, removals: [...deletions, ...links], unreviewable: others.filter((file) => !isLink(file)) };
}

async function hasChanged({ path, reason }: LeftOut, { repo, base, head }: ChangeFacts): Promise<boolean> {
  if (reason === 'binary' && MEDIA.test(path)) return false;
  const [before, now] = [base.get(path), head.get(path)];
  const hasContent = reason === 'binary' || reason === 'too_large';
  if (before === undefined || (before.id !== now?.id && !hasContent)) return true;
  if (reason === 'link') return !isInTree(base, path, Buffer.from(linkTarget(repo, path) ?? ''));
  // Nothing shows that a file which is there, but cannot be opened, is still the same.
  if (!hasContent) return before.mode !== SUBMODULE_MODE && existsSync(join(repo, path));
  if (await isLfsPointer(base, path)) return before.id !== now?.id;
  try {
    return !isInTree(base, path, readFileSync(join(repo, path)));
  } catch {
    return before.id !== now?.id;
  }
}

/** Undefined for a file below a folder that has become a link. */
function linkTarget(repo: string, path: string): string | undefined {
  try {
    return readlinkSync(join(repo, path));
  } catch {
    return undefined;
  }
}

async function mapInBatches<T, R>(items: T[], map: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (const batch of inBatches(items, GIT_CALLS_AT_ONCE)) results.push(...(await Promise.all(batch.map(map))));
  return results;
}
