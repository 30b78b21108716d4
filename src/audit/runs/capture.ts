import { relative } from 'node:path';
import { findMergeBase, isInTree, patchOf, readTree, resolveCommit, type Tree } from '../../git/snapshot-changes.ts';
import { listFiles } from '../../git/snapshot-listing.ts';
import { takeSnapshot } from '../../git/snapshot.ts';
import { UsageError } from '../../support/errors.ts';
import { clip, countOf } from '../../support/text.ts';
import { inBatches } from '../pipeline/plan.ts';
import type { RunInputs, Run } from './run.ts';

/** Past this many changed files, hunters get the files without their diffs. */
const PATCHED_FILES = 400;
const PATCH_LIMIT = 30_000;

export type Capture = Pick<Run, 'subfolder' | 'commit' | 'dirty' | 'base'> & Omit<RunInputs, 'earlier' | 'focus'>;

/** Takes the snapshot, and works out how it differs from HEAD and from the merge base with `baseRef`. */
export async function capture(repo: string, baseRef: string | undefined, folder: string): Promise<Capture> {
  const { paths, top } = await listFiles(repo);
  const inGit = top !== undefined;
  if (baseRef !== undefined && !inGit)
    throw new UsageError(`--base needs a git checkout, and ${repo} is a plain folder.`);
  const commit = inGit ? await resolveCommit(repo, 'HEAD') : undefined;
  const base = baseRef === undefined ? null : { ref: baseRef, mergeBase: await findMergeBase(repo, baseRef) };
  const treeOf = async (id?: string): Promise<Tree> => (id === undefined ? new Map() : readTree(repo, id));
  const [headTree, baseTree] = await Promise.all([treeOf(commit), treeOf(base?.mergeBase)]);

  let dirty = false;
  const changed: string[] = [];
  const { files, leftOut } = takeSnapshot(repo, paths, folder, (path, content) => {
    dirty ||= inGit && !isInTree(headTree, path, content);
    if (base && !isInTree(baseTree, path, content)) changed.push(path);
  });
  if (files.length === 0) {
    const others = leftOut
      .map(({ path, reason }) => `${path}: ${reason}`)
      .slice(0, 5)
      .join('; ');
    const detail = others && ` (${countOf(leftOut.length, 'file')} left out; ${others})`;
    throw new UsageError(`There is nothing to audit in ${repo}: it holds no text file${detail}. Check --repo.`);
  }
  const present = new Set([...files, ...leftOut].map(({ path }) => path));
  const deletedFrom = (tree: Tree): string[] => [...tree.keys()].filter((path) => !present.has(path));

  const changes: NonNullable<RunInputs['changes']> = changed.map((path) => ({ path }));
  for (const batch of inBatches(changes.slice(0, PATCHED_FILES), 8)) {
    const addPatch = async (change: (typeof changes)[number]): Promise<void> => {
      const patch = await patchOf(baseTree, folder, change.path);
      change.patch = patch && clip(patch, PATCH_LIMIT);
    };
    await Promise.all(batch.map(addPatch));
  }
  return {
    subfolder: relative(top ?? repo, repo),
    commit: commit ?? null,
    dirty: dirty || deletedFrom(headTree).length > 0,
    base,
    files,
    leftOut,
    changes: base && changes,
    deleted: deletedFrom(baseTree),
  };
}
