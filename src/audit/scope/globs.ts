// The globs of `--path` and `--exclude`, and of `.gitattributes`.
import { isAbsolute, posix, relative } from 'node:path';

/**
 * A glob names files, or folders with all that is in them, from the top of the audited folder. One with a wildcard and
 * no slash, such as `*.test.js`, applies at any depth. A name such as `app/[id]` also stands for itself.
 */
export function globMatcher(glob: string): (path: string) => boolean {
  const anywhere = /[*?]/.test(glob) && !glob.includes('/');
  const tidied = posix.normalize(glob).replace(/\/$/, '');
  if (tidied === '.') return () => true;
  const pattern = hideDots(anywhere ? `**/${tidied}` : tidied);
  const fixedStart = anywhere ? '' : (/^[^*?[{(!+@\\]*/.exec(tidied)?.[0] ?? '');
  const fits = (path: string): boolean => posix.matchesGlob(path, pattern) || posix.matchesGlob(path, `${pattern}/**`);
  return (path) =>
    path.startsWith(fixedStart) &&
    (`${path}/`.startsWith(`${tidied}/`) || (fixedStart !== tidied && fits(hideDots(path))));
}

/** A shell completes a path to its absolute form as readily as to its relative one. */
export function withinRepo(glob: string, repo: string): string {
  return isAbsolute(glob) && `${glob}/`.startsWith(`${repo}/`) ? `./${relative(repo, glob)}` : glob;
}

/** Node's wildcards pass over names that start with a dot, such as `.github`, and it has no option against that. */
function hideDots(text: string): string {
  return text.replaceAll('.', '\u0001');
}
