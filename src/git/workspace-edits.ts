// What gates changed in a workspace.
import { isBuildOutput, isDependency, isLitter, isSource } from './file-kinds.ts';
import { noteCompiled } from './workspace-compiled.ts';
import { statInside, textInside } from './workspace-files.ts';
import { joinNul, type WorkspaceShell } from './workspace-shell.ts';

/** This index holds the files as set-up left them, whatever a gate did to git's own. */
const BEFORE = 'export GIT_INDEX_FILE=.git/index-before-gates';
const STATUS = `git diff-index --cached -z --name-only --diff-filter=A "$START" -- && printf '/\\0' &&
  ${BEFORE} && git diff -z --name-only --no-renames --ignore-submodules &&
  printf '/\\0' && git ls-files -oz --exclude-standard`;
const COMMIT = `set -e; export GIT_INDEX_FILE=.git/index-for-export; rm -f "$GIT_INDEX_FILE"; git read-tree "$START"
  git update-index --add --remove --replace -z --stdin
  git commit-tree "$(git write-tree)" -p "$START" -m "Keep the gates' edits"`;

/**
 * Commits the gates' changes to tracked files on top of `start`, with the new files that they staged, that belong to
 * those changes or that a later gate may have relied on. Gives undefined if there are none. `lastBegan` is when the last gate began.
 */
export async function commitGateEdits(
  shell: WorkspaceShell,
  start: string,
  lastBegan: number,
): Promise<string | undefined> {
  const env = { START: start };
  const [staged = [], edited = [], added = []] = await shell.lists(STATUS, { env });
  noteCompiled(shell.tree, added);
  const matters = (path: string): boolean => {
    const stats = statInside(shell.tree, path);
    if (stats === undefined || isLitter(path) || isBuildOutput(path) || isDependency(path)) return false;
    const isEarly = stats.ctimeMs < lastBegan;
    const wasRead = stats.atimeMs > stats.mtimeMs;
    const wanted = isSource(path) ? isEarly || edited.length > 0 : isEarly && wasRead;
    return wanted && textInside(shell.tree, path) !== undefined;
  };
  const paths = [...edited, ...staged.filter((path) => !isLitter(path)), ...added.filter(matters)];
  return paths.length === 0 ? undefined : shell.run(COMMIT, { env, input: joinNul(paths) });
}

/** A command that makes the files, as they are now, the ones that the gates' edits are measured from. */
export const RECORD_BEFORE_GATES = `(${BEFORE}; git add -u)`;
