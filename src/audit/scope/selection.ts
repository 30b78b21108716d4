// Gives each file its place: in scope, or left out with a reason.
import { UsageError } from '../../support/errors.ts';
import type { RunInputs } from '../runs/run.ts';
import type { Source } from '../source.ts';
import { readMarks } from './attributes.ts';
import { globMatcher, withinRepo } from './globs.ts';
import { kindOf } from './kinds.ts';

/** The globs of `--path` and `--exclude`. */
export interface Globs {
  paths: string[];
  exclude: string[];
}

export interface Selection {
  excludes(path: string): boolean;
  /** For each `--path`, the files that it matches. */
  named: string[][];
}

/** A glob that matches nothing is a slip, by which the user would pay for another audit than they meant. */
export function selectFiles(all: string[], globs: Globs, repo: string): Selection {
  const matchesOf = (flag: string, glob: string): string[] => {
    const matches = glob === '' ? [] : all.filter(globMatcher(withinRepo(glob, repo)));
    if (matches.length > 0) return matches;
    const deeper = glob !== '' && all.some(globMatcher(`**/${glob}`));
    const advice = deeper ? `For that name at any depth, write '**/${glob}'.` : 'Globs start at that folder.';
    throw new UsageError(`${flag} '${glob}' matches no file in ${repo}. ${advice}`);
  };
  const named = globs.paths.map((glob) => matchesOf('--path', glob));
  const included = new Set(named.flat());
  const excluded = new Set(globs.exclude.flatMap((glob) => matchesOf('--exclude', glob)));
  return { named, excludes: (path) => excluded.has(path) || (named.length > 0 && !included.has(path)) };
}

/** The files of a full audit that stay in the snapshot as context only. */
export function findContext(paths: string[], selection: Selection, source: Source): RunInputs['context'] {
  const markOf = readMarks(paths, source);
  const reasons = new Map<string, RunInputs['context'][number]['reason']>();
  for (const path of paths) {
    const reason = selection.excludes(path) ? 'excluded' : (markOf(path) ?? kindOf(path, source));
    if (reason !== undefined && reason !== 'own') reasons.set(path, reason);
  }
  // A `--path` that would select nothing otherwise, such as `vendor`, asks for just these files.
  const asked = selection.named.filter((matches) => matches.every((path) => reasons.has(path) || !source.file(path)));
  for (const path of asked.flat()) if (!selection.excludes(path)) reasons.delete(path);
  return [...reasons].map(([path, reason]) => ({ path, reason }));
}
