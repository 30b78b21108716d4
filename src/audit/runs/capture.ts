import { relative } from 'node:path';
import {
  findMergeBase,
  isInTree,
  modeReader,
  readTree,
  resolveCommit,
  SUBMODULE_MODE,
  type Tree,
} from '../../git/snapshot-changes.ts';
import { listFiles, sparseFiles } from '../../git/snapshot-listing.ts';
import { takeSnapshot } from '../../git/snapshot.ts';
import { snapshotMask } from '../../sandbox/snapshot-mask.ts';
import { UsageError } from '../../support/errors.ts';
import { countOf } from '../../support/text.ts';
import { type ChangeFacts, describeChange } from '../scope/change.ts';
import { findContext, type Globs, selectFiles } from '../scope/selection.ts';
import { Source } from '../source.ts';
import type { Run, RunInputs } from './run.ts';

export type Capture = Pick<Run, 'subfolder' | 'commit' | 'dirty' | 'base'> &
  Pick<RunInputs, 'files' | 'leftOut' | 'context' | 'changes' | 'deleted' | 'removals' | 'unreviewable'>;

/** Takes the snapshot, gives each file its place, and works out how they differ from HEAD and from the merge base. */
export async function capture(
  { repo, baseRef, globs }: { repo: string; baseRef?: string; globs: Globs },
  folder: string,
): Promise<Capture> {
  const { paths, top } = await listFiles(repo);
  const inGit = top !== undefined;
  if (baseRef !== undefined && !inGit)
    throw new UsageError(`--base needs a git checkout, and ${repo} is a plain folder.`);
  const commit = inGit ? await resolveCommit(repo, 'HEAD') : undefined;
  const base = baseRef === undefined ? null : { ref: baseRef, mergeBase: await findMergeBase(repo, baseRef) };
  const treeOf = async (id?: string): Promise<Tree> => (id === undefined ? new Map() : readTree(repo, id));
  const [headTree, baseTree, absent] = await Promise.all([
    treeOf(commit),
    treeOf(base?.mergeBase),
    inGit ? sparseFiles(repo) : [],
  ]);
  const selection = selectFiles([...new Set([...paths, ...baseTree.keys()])], globs, repo);
  const selected = ({ path }: { path: string }): boolean => !selection.excludes(path);

  let dirty = false;
  const modeOf = base && (await modeReader(repo, headTree));
  const edited: ChangeFacts['edited'] = [];
  const onFile = (path: string, content: Buffer): void => {
    dirty ||= inGit && !isInTree(headTree, path, content);
    const mode = modeOf?.(path);
    if (mode && !(mode === baseTree.get(path)?.mode && isInTree(baseTree, path, content))) edited.push({ path, mode });
  };
  const mask = await snapshotMask(repo);
  const { files, leftOut: skipped } = takeSnapshot(repo, paths, folder, { mask, onFile });
  const leftOut = [...skipped, ...absent.map((path) => ({ path, reason: 'unreadable' as const }))];
  const filePaths = files.map(({ path }) => path);
  const context: RunInputs['context'] = base
    ? filePaths.flatMap((path) => (selection.excludes(path) ? { path, reason: 'excluded' } : []))
    : findContext(filePaths, selection, new Source(folder, files));
  if (!base && context.length === files.length) throw nothingToAudit(repo, context, leftOut);

  const present = new Set([...files, ...leftOut].map(({ path }) => path));
  const deletedFrom = (tree: Tree): string[] =>
    [...tree].flatMap(([path, { mode }]) =>
      present.has(path) || (mode === SUBMODULE_MODE && headTree.has(path)) ? [] : path,
    );
  const deleted = deletedFrom(baseTree).filter((path) => selected({ path }));
  const change = base
    ? await describeChange({
        repo,
        snapshot: folder,
        mask: (text) => mask('', Buffer.from(text)).toString(),
        base: baseTree,
        head: headTree,
        edited: edited.filter(selected),
        deleted,
        leftOut: leftOut.filter(selected),
      })
    : { changes: null, removals: [], unreviewable: [] };
  return {
    subfolder: relative(top ?? repo, repo),
    commit: commit ?? null,
    dirty: dirty || deletedFrom(headTree).length > 0,
    base,
    files,
    leftOut,
    context,
    deleted,
    ...change,
  };
}

function nothingToAudit(repo: string, context: RunInputs['context'], leftOut: RunInputs['leftOut']): UsageError {
  const others = [...context, ...leftOut];
  const cause = context.length > 0 ? 'no file is in scope' : 'it holds no text file';
  const examples = others.slice(0, 5).map(({ path, reason }) => `${path}: ${reason}`);
  const detail = others.length > 0 ? ` (${countOf(others.length, 'file')} left out; ${examples.join('; ')})` : '';
  return new UsageError(`There is nothing to audit in ${repo}: ${cause}${detail}. Check --repo, --path and --exclude.`);
}
