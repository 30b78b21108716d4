// Judges which of the files that will not land an agent's work needs.
import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isBuildOutput, isDependency, isLitter, isSource } from './file-kinds.ts';
import { textInside } from './workspace-files.ts';
import type { WorkspaceShell } from './workspace-shell.ts';
import { BASE, DISCARDED_FOLDERS, type WhyUnlanded } from './workspace-unlanded.ts';

const OUTSIDE = DISCARDED_FOLDERS.map((name) => `':!${name}'`).join(' ');
const GENERATED = /\b(auto-?)?generated\b|do not (edit|modify)|should not be edited|(^|\/)gen\//i;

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
export function mayBeNeeded(path: string, obstacle: WhyUnlanded): boolean {
  return !path.endsWith('/') && (obstacle === 'copied' || !isLitter(path));
}

/** Gives a test of whether the work in `tree` seems to need a file. `repo` is the user's checkout. */
export function judgeNeed(
  tree: string,
  repo: string,
  work: LandingWork,
): (path: string, obstacle: WhyUnlanded) => boolean {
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
      return (
        (isSource(path) || path.endsWith('.map') || posix.extname(path) === '') &&
        twins.some((twin) => posix.dirname(twin) === folder && !/[._](test|spec)\./.test(twin))
      );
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
    // What the user's own checkout has too, untracked, is made there by the same tools.
    const start = `${path}\n${textInside(tree, path)?.slice(0, 400) ?? ''}`;
    if (existsSync(join(repo, path)) || GENERATED.test(start)) return false;
    const isAmongSources = isSource(path) && path.includes('/') && !/^((?!src\/)[^/]+\/)*(build|bin)\//.test(path);
    return isAmongSources || isNamedIn(work.addedLines, path);
  };
}

function stemOf(path: string): string {
  return posix.basename(path).replace(/(_pb2(_grpc)?)?\..*$/, '');
}
