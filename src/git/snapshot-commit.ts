import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { clip } from '../support/text.ts';
import { git, splitNul } from './git.ts';
import { NO_CONFIG } from './snapshot-changes.ts';
import { walk } from './snapshot-listing.ts';
import { type Manifest, takeSnapshot } from './snapshot.ts';

const DIFF_BUDGET = 100_000;

export interface CommitSnapshot {
  folder: string;
  manifest: Manifest;
  /** By path, the hunks that lead from the base to the commit. Deleted files are among them. */
  patches: Map<string, string>;
}

/**
 * Takes a snapshot of a commit inside `scratch`, a real path that the caller removes. The work is done in an empty
 * repository that borrows the objects, so that neither the commit's attributes nor anyone's config take part.
 */
export async function snapshotCommit(
  change: { repo: string; base: string; commit: string },
  scratch: string,
): Promise<CommitSnapshot> {
  const { repo, base, commit } = change;
  const tree = join(scratch, 'tree');
  const objects = await git(repo, ['rev-parse', '--path-format=absolute', '--git-path', 'objects']);
  const format = await git(repo, ['rev-parse', '--show-object-format']);
  const run = (...args: string[]): Promise<string> =>
    git(tree, args, { env: { ...NO_CONFIG, GIT_LITERAL_PATHSPECS: '1' } });
  mkdirSync(tree);
  await run('init', '--quiet', `--object-format=${format}`);
  writeFileSync(join(tree, '.git/objects/info/alternates'), `${objects}\n`);

  // Before the checkout, after which a `.gitattributes` could call any file binary.
  const patches = new Map<string, string>();
  for (const path of splitNul(await run('diff-tree', '-r', '-z', '--name-only', base, commit))) {
    const patch = await run('diff-tree', '-p', base, commit, '--', path);
    patches.set(path, patch.includes('\n@@') ? patch.slice(patch.indexOf('\n@@') + 1) : '');
  }
  await run('read-tree', '--reset', '-u', commit);
  const paths: string[] = [];
  walk(tree, '', (path) => paths.push(path));
  const folder = join(scratch, 'snapshot');
  return { folder, manifest: takeSnapshot(tree, paths, folder), patches };
}

/** As much of the patches as a reader is given in its question. */
export function showPatches(patches: Map<string, string>): { path: string; diff: string }[] {
  const room = Math.max(200, Math.floor(DIFF_BUDGET / patches.size));
  return [...patches].slice(0, 500).map(([path, patch]) => ({ path, diff: clip(patch, room) }));
}

/** The lines of the new file that a patch added, and those on either side of each place where it removed some. */
export function changedLines(patch: string): number[] {
  const changed: number[] = [];
  let line = 0;
  for (const text of patch.split('\n')) {
    const start = /^@@ -\S+ \+(\d+)/.exec(text)?.[1];
    if (start !== undefined) line = Number(start);
    else if (text.startsWith('+')) changed.push(line++);
    else if (text.startsWith('-')) changed.push(line - 1, line);
    else if (text.startsWith(' ')) line++;
  }
  return changed;
}
