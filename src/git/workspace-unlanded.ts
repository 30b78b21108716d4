// Finds the files that an agent made or changed and that will not land.
import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { isBuildOutput, isDependency, isLitter } from './file-kinds.ts';
import { statInside } from './workspace-files.ts';

/** Why a file will not land. `made` is by set-up, and `discarded` is under one of atari's own folders. */
export type WhyUnlanded = 'ignored' | 'copied' | 'made' | 'discarded';

/** The state of a workspace when its agent was let in. */
export interface Admission {
  time: number;
  /** The text of each copied file, as a hash; empty if it is no text. */
  brought: Map<string, string>;
  made: Set<string>;
  /** What an earlier session left out. */
  restored: string[];
  placeholders: string[];
}

export interface Survey {
  files: Map<string, WhyUnlanded>;
  /** There is a stash, or work on another branch. */
  hasSideWork: boolean;
}

export const DISCARDED_FOLDERS = ['.atari', '.beads'];

/** More changes than this in a dependency folder are an install, not an edit. */
const MOST_PATCHED = 10;
/** Where the bead's own changes begin, for a shell. */
export const BASE = '$(git merge-base "$COMMIT" "$BASE_COMMIT" 2>/dev/null || echo "$COMMIT")';
const OWN = DISCARDED_FOLDERS.join(' ');
/** A command that prints the entries for `findUnlanded`. */
export const LIST_UNLANDED = `git ls-files -oiz --directory --exclude-standard
  if [ -e .atari ] || [ -e .beads ]; then
    git --no-optional-locks diff -z --name-only --no-renames "${BASE}" -- ${OWN}; git ls-files -oz -- ${OWN}
  fi`;

/** With `deep`, it also looks into the folders of dependencies. */
export function findUnlanded(
  tree: string,
  entries: string[],
  admission: Admission,
  { hash, deep }: { hash: (path: string) => string; deep: boolean },
): Survey['files'] {
  const isDiscarded = (path: string): boolean => DISCARDED_FOLDERS.includes(path.split('/')[0] ?? '');
  const changedIn = (path: string, stats: Stats | undefined): string[] => {
    if (stats === undefined) return [];
    const isNew = stats.ctimeMs > admission.time || admission.restored.includes(path);
    if (!stats.isDirectory()) {
      const copied = admission.brought.get(path);
      const isPlaceholder = admission.placeholders.includes(path) && stats.size === 0;
      return (copied ? hash(path) !== copied : isNew && !isPlaceholder) ? [path] : [];
    }
    const folder = `${path}/`;
    const isOpaque = isLitter(folder) || path === 'target' || (!deep && (isDependency(path) || isBuildOutput(folder)));
    const isReadable = (stats.mode & 0o500) === 0o500;
    if (!isReadable || (isOpaque && !admission.brought.keys().some((file) => file.startsWith(folder))))
      return isNew ? [folder] : [];
    const inside = readdirSync(join(tree, path)).flatMap((name) =>
      changedIn(folder + name, lstatSync(join(tree, path, name), { throwIfNoEntry: false })),
    );
    return isDependency(path) && inside.length > MOST_PATCHED ? [`${path}/`] : inside;
  };
  // Git names a folder that holds only ignored files, as well as those files.
  const paths = entries.flatMap((entry) => {
    const path = entry.replace(/\/$/, '');
    return isDiscarded(entry) && entry === path ? [path] : changedIn(path, statInside(tree, path));
  });
  const obstacle = (path: string): WhyUnlanded => {
    if (admission.brought.has(path)) return 'copied';
    if (isDiscarded(path)) return 'discarded';
    return admission.made.has(path) || isDependency(path) ? 'made' : 'ignored';
  };
  const left = paths.filter((path) => !(isDiscarded(path) && admission.brought.get(path) === hash(path)));
  return new Map(left.map((path) => [path, obstacle(path)]));
}
