import { posix } from 'node:path';
import type { Source } from '../source.ts';
import { globMatcher } from './globs.ts';

const MARK = /^([-!]?)linguist-(vendored|generated)(?:=(\w+))?$/;

type Mark = 'vendored' | 'generated' | 'own';

/** What `linguist-vendored` and `linguist-generated` in the snapshot's `.gitattributes` files say of a path. */
export function readMarks(paths: string[], source: Source): (path: string) => Mark | undefined {
  const rules = paths
    .filter((path) => posix.basename(path) === '.gitattributes')
    .sort((a, b) => a.length - b.length)
    .flatMap((file) => source.lines(file).flatMap((line) => rulesIn(line, file.slice(0, -'.gitattributes'.length))));
  return (path) => rules.findLast(({ matches }) => matches(path))?.mark;
}

function rulesIn(line: string, folder: string): { matches: (path: string) => boolean; mark: Mark }[] {
  const [pattern = '#', ...attributes] = line.trim().split(/\s+/);
  if (pattern.startsWith('#')) return [];
  return attributes.flatMap((attribute) => {
    const [, unset, kind, value] = MARK.exec(attribute) ?? [];
    if (kind === undefined) return [];
    const mark = unset || value === 'false' ? 'own' : (kind as Mark);
    // Projects mark all of a language, as in `*.js`, only to take it out of GitHub's statistics.
    if (mark !== 'own' && /^(\*\*\/)?\*+(\.\w+)?$/.test(pattern) && folder === '') return [];
    const matches = globMatcher(pattern.includes('/') ? `./${pattern}` : `**/${pattern}`);
    return [{ mark, matches: (path: string) => path.startsWith(folder) && matches(path.slice(folder.length)) }];
  });
}
