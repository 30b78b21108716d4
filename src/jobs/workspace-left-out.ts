// Tells an agent which of its files will not land, and keeps those that its work needs.
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isBuildOutput, isDependency, isLitter } from '../git/file-kinds.ts';
import { type Checkout, type Saved, variablesOf, type Workspace } from '../git/workspace.ts';
import { copyInside } from '../git/workspace-files.ts';
import { judgeNeed, mayBeNeeded, readLandingWork } from '../git/workspace-needs.ts';
import type { WhyUnlanded, Survey } from '../git/workspace-unlanded.ts';
import { oneLine } from '../support/text.ts';
import type { LeftOutFile } from './job.ts';

/** The folder, in a pool, of the files that are kept. */
export const LEFT_OUT = 'left-out';
const MOST_NAMED = 20;
/** Where a session finds the stashes and branches that an earlier one left. Nothing lands from there. */
const PATCHES = '.atari/side-work/';
const PATCH_ADVICE =
  'It holds a stash or a branch that was left. Apply what the work needs of it with `git apply -3`, and delete it.';
const ADVICE: Record<WhyUnlanded, string> = {
  ignored: 'Git ignores it. If the work needs it, change the ignore rule or use `git add -f`; if not, delete it.',
  copied:
    "It is a copy of an untracked file in the user's checkout. Undo the edit, or release the bead for a person to make it.",
  made: 'Set-up makes it. Change what it is made from and delete the file, or use `git add -f` if it is to be tracked.',
  discarded:
    'Changes under .atari/ and .beads/ are discarded. Undo the change, or release the bead for a person to make it.',
};

/** For the reply to a close. The text is empty if all lands. */
export function describeSurvey({ files, hasSideWork }: Survey): { text: string; needsAction: boolean } {
  const isOutput = (path: string): boolean =>
    files.get(path) !== 'copied' && (isLitter(path) || isBuildOutput(path) || isDependency(path));
  const some = (paths: string[]): string =>
    paths
      .slice(0, MOST_NAMED)
      .map((path) => oneLine(path, 200))
      .join(', ') + (paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : '');
  const groups = Map.groupBy(files, ([path, why]) => (isOutput(path) ? undefined : adviceFor(path, why)));
  const output = new Set(
    groups.get(undefined)?.map(([path]) => (isBuildOutput(path) ? path.replace(/[^/]*$/, '') : path)),
  );
  const lines = [
    ...[...groups].flatMap(([advice, group]) =>
      advice ? [`Will not land: ${some(group.map(([path]) => path))}. For each: ${advice}`] : [],
    ),
    ...(output.size > 0 ? [`Build output, dependencies and caches do not land, as usual: ${some([...output])}.`] : []),
    ...(hasSideWork
      ? [
          'You left a stash, or commits on another branch, which will not land beside your other changes. Apply or drop them.',
        ]
      : []),
  ];
  return { text: lines.join('\n'), needsAction: hasSideWork || groups.keys().some(Boolean) };
}

function adviceFor(path: string, why: WhyUnlanded): string {
  return path.startsWith(PATCHES) ? PATCH_ADVICE : ADVICE[why];
}

/** The files of one branch that will not land. They lie outside any repository, as they may hold secrets. */
export class LeftOutStore {
  readonly folder: string;

  constructor(pool: string, branch: string) {
    this.folder = join(pool, LEFT_OUT, encodeURIComponent(branch.replace(/^atari\//, '')));
  }

  get paths(): string[] {
    const entries = existsSync(this.folder) ? readdirSync(this.folder, { recursive: true, withFileTypes: true }) : [];
    return entries
      .filter((entry) => !entry.isDirectory())
      .map(({ parentPath, name }) => relative(this.folder, join(parentPath, name)));
  }

  /** Keeps the files that the saved work seems to need, in place of the earlier ones. */
  async keep(workspace: Workspace, checkout: Checkout, saved: Saved): Promise<LeftOutFile[]> {
    const reasons = new Map(saved.held);
    const candidates = [...saved.unlanded].filter(([path, obstacle]) => mayBeNeeded(path, obstacle));
    if (candidates.length > 0) {
      const isNeeded = judgeNeed(
        workspace.tree,
        checkout.repo,
        await readLandingWork(workspace.shell, variablesOf(checkout)),
      );
      for (const [path, obstacle] of candidates)
        if (path.startsWith(PATCHES) || isNeeded(path, obstacle)) reasons.set(path, adviceFor(path, obstacle));
    }
    for (const [patch, paths] of await putAside(workspace, checkout, saved))
      reasons.set(patch, `${PATCH_ADVICE} Only there is the change to ${oneLine(paths.join(', '), 500)}.`);
    this.#replace(workspace.tree, [...reasons.keys()]);
    const kept = [...reasons].map(([path, reason]) => ({ path, note: `${reason} It is kept in ${this.folder}.` }));
    return kept.slice(0, MOST_NAMED);
  }

  #replace(tree: string, paths: string[]): void {
    const draft = `${this.folder}.new`;
    rmSync(draft, { recursive: true, force: true });
    if (paths.length > 0) mkdirSync(draft, { recursive: true, mode: 0o700 });
    for (const path of paths) copyInside(tree, draft, path);
    rmSync(this.folder, { recursive: true, force: true });
    if (paths.length > 0) renameSync(draft, this.folder);
  }
}

/**
 * Writes a patch for each stash or branch, since the next session may get another workspace, and gives the files that
 * only it changes. Where the work changes a file too, it has replaced that try.
 */
async function putAside({ shell }: Workspace, { commit }: Checkout, saved: Saved): Promise<Map<string, string[]>> {
  const patches = new Map<string, string[]>();
  if (saved.aside.length === 0) return patches;
  const names = 'git diff -z --name-only --no-renames';
  const replaced = new Set(await shell.list(`${names} ${commit} HEAD --`));
  for (const tip of saved.aside) {
    const paths = await shell.list(
      `${names} ${commit}...${tip} --; git ls-tree -rz --name-only ${tip}^3 2>/dev/null || true`,
    );
    const missing = paths.filter((path) => !replaced.has(path));
    if (missing.length === 0) continue;
    const patch = `${PATCHES}${tip.slice(0, 12)}.patch`;
    await shell.run(
      `mkdir -p ${PATCHES} && git diff-tree -p --binary "$(git merge-base ${commit} ${tip})" ${tip} >${patch} &&
      { git diff-tree -p --binary --root --no-commit-id ${tip}^3 -- >>${patch} 2>/dev/null || true; }`,
    );
    patches.set(patch, missing);
  }
  return patches;
}
