// Finds the files that an agent made or changed and that will not land, and judges which of them its work needs.
import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { join, posix } from 'node:path';
import { isBuildOutput, isDependency, isLitter, isSource } from './file-kinds.ts';
import { statInside, textInside } from './workspace-files.ts';
import { script, type WorkspaceShell } from './workspace-shell.ts';

/** Why a file will not land. `made` is by set-up, and `discarded` is under one of atari's own folders. */
export type Obstacle = 'ignored' | 'copied' | 'made' | 'discarded';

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
  files: Map<string, Obstacle>;
  /** There is a stash, or work on another branch. */
  hasSideWork: boolean;
}

export const DISCARDED_FOLDERS = ['.atari', '.beads'];

/** More changes than this in a dependency folder are an install, not an edit. */
const MOST_PATCHED = 10;
const BASE = '$(git merge-base "$COMMIT" "$BASE_COMMIT" 2>/dev/null || echo "$COMMIT")';
const OWN = DISCARDED_FOLDERS.join(' ');
const SURVEY = `printf '/%s\\0' "$(side_work)"
  git ls-files -oiz --directory --exclude-standard
  if [ -e .atari ] || [ -e .beads ]; then
    git --no-optional-locks diff -z --name-only --no-renames "${BASE}" -- ${OWN}; git ls-files -oz -- ${OWN}
  fi`;
const OUTSIDE = DISCARDED_FOLDERS.map((name) => `':!${name}'`).join(' ');

/** With `deep`, it also looks into the folders of dependencies. */
export async function surveyWorkspace(
  shell: WorkspaceShell,
  env: Record<string, string>,
  admission: Admission,
  { hash, deep }: { hash: (path: string) => string; deep: boolean },
): Promise<Survey> {
  const { tree } = shell;
  const [side = '', ...entries] = await shell.list(`${script('side-work')}\n${SURVEY}`, { env });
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
  const obstacle = (path: string): Obstacle => {
    if (admission.brought.has(path)) return 'copied';
    if (isDiscarded(path)) return 'discarded';
    return admission.made.has(path) || isDependency(path) ? 'made' : 'ignored';
  };
  const left = paths.filter((path) => !(isDiscarded(path) && admission.brought.get(path) === hash(path)));
  return { files: new Map(left.map((path) => [path, obstacle(path)])), hasSideWork: side !== '/' };
}

/** What lands of a bead's work. */
export interface LandingWork {
  isEmpty: boolean;
  addedLines: string;
  /** What it adds to ignore files. */
  addedRules: string;
  tracked: string[];
}

export async function readLandingWork(shell: WorkspaceShell, env: Record<string, string>): Promise<LandingWork> {
  const diff = `git diff --no-ext-diff --no-textconv --no-color -U0 "$base" HEAD --`;
  const [changed = '', addedLines = '', addedRules = '', ...tracked] = (
    await shell.run(
      `base=${BASE}; added() { grep -a '^+' | grep -av '^+++ ' | tr -d '\\000' | head -c 4000000; printf '\\0'; }
      git diff-tree -r --name-only "$base" HEAD -- . ${OUTSIDE} | head -n 1; printf '\\0'
      ${diff} . ${OUTSIDE} ':!*.gitignore' | added; ${diff} '*.gitignore' | added; git ls-files -z`,
      { env },
    )
  ).split('\0');
  return { isEmpty: changed === '', addedLines, addedRules, tracked };
}

/** Whether a file is worth the cost of `readLandingWork`. */
export function mayBeNeeded(path: string, obstacle: Obstacle): boolean {
  return !path.endsWith('/') && (obstacle === 'copied' || !isLitter(path));
}

/** Gives a test of whether the work seems to need a file that will not land. */
export function judgeNeed(tree: string, work: LandingWork): (path: string, obstacle: Obstacle) => boolean {
  const sources = Map.groupBy(work.tracked, stemOf);
  const folders = new Set(work.tracked.map((path) => posix.dirname(path)));
  const isPackage = (folder: string): boolean => folder === '.' || work.tracked.includes(`${folder}/package.json`);
  const nearestTracked = (path: string): string =>
    path === '.' || folders.has(path) ? path : nearestTracked(posix.dirname(path));
  // A build writes its files beside their sources under another ending, or into a folder at the top of a package.
  const isBuilt = (path: string): boolean => {
    const twins = sources.get(stemOf(path)) ?? [];
    const folder = posix.dirname(path);
    if (folders.has(folder))
      return twins.some((twin) => posix.dirname(twin) === folder && !/[._](test|spec)\./.test(twin));
    return (
      twins.some((twin) => !/(^|\/)(tests?|__tests__)\/|[._](test|spec)\./.test(twin) && isSource(twin)) &&
      isPackage(nearestTracked(folder)) &&
      !/^(src|app)\//.test(path)
    );
  };
  const isNamedIn = (text: string, path: string): boolean => {
    const parts = path
      .replace(/\.[^./]+$/, '')
      .replace(/\/(index|__init__|mod)$/, '')
      .split('/');
    const [name, parent] = [parts.at(-1) ?? '', parts.at(-2) ?? '\0'].map((part) => RegExp.escape(part));
    const forms = [RegExp.escape(posix.basename(path)), `(${parent}|\\.)(/|\\.|::| import )${name}`];
    if (isSource(path)) forms.push(`(import|from|mod|use) ${name}`);
    return new RegExp(`(?<![\\w-])(${forms.join('|')})(?![\\w-])`).test(text);
  };
  const isIgnoredOnPurpose = (path: string): boolean =>
    work.addedRules.split('\n').some((line) => {
      const rule = line
        .slice(1)
        .trim()
        .replace(/^\/|\/$/g, '');
      return /^[^#!]/.test(rule) && [`**/${rule}`, `**/${rule}/**`].some((glob) => posix.matchesGlob(path, glob));
    });
  return (path, obstacle) => {
    if (obstacle === 'copied') return textInside(tree, path) !== undefined;
    if (obstacle === 'discarded') return work.isEmpty || isNamedIn(work.addedLines, path);
    if (isDependency(path)) return work.isEmpty;
    if (isBuilt(path)) return false;
    if (work.isEmpty) return true;
    if (obstacle === 'made' || isBuildOutput(path) || isIgnoredOnPurpose(path)) return false;
    return isNamedIn(work.addedLines, path) || (isSource(path) && !/^(build|bin)\//.test(path) && path.includes('/'));
  };
}

function stemOf(path: string): string {
  return posix.basename(path).replace(/(_pb2(_grpc)?)?\..*$/, '');
}
