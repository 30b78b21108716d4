// Brings a commit from a workspace into the user's repository, as their own git would have stored its files.
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { copyFile, mkdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { copyCommits } from './copy-commits.ts';
import { GitError } from './git.ts';
import { statInside } from './workspace-files.ts';
import type { RepositorySettings } from './workspace-settings.ts';
import { joinNul, type WorkspaceShell } from './workspace-shell.ts';

export interface Export {
  repo: string;
  settings: RepositorySettings;
  /** The commit that the workspace began with. */
  start: string;
  /** Holds the workspace's files. */
  head: string;
  /** A filter may apply to some file. */
  filtered: boolean;
  /** Untracked files that must stay so, also if the agent forced them into a commit. */
  withheld: string[];
  /** Commits that are to be reachable from the result, without their changes. */
  aside: string[];
}

export interface Exported {
  commit: string;
  /** Why each of these files is not in the commit as the workspace has it. */
  held: Map<string, string>;
}

const ENCRYPTS = /crypt|sops|secret|vault|\bage\b/i;
const CHANGED = 'git diff-tree -r -z --name-only --no-renames --diff-filter=d "$START" "$HEAD"';
const OWN_INDEX = 'set -e; export GIT_INDEX_FILE=.git/index-for-export; rm -f "$GIT_INDEX_FILE"';

export async function exportCommit(shell: WorkspaceShell, work: Export): Promise<Exported> {
  const { repo, start, head, aside, withheld } = work;
  const env = { START: start, HEAD: head };
  const everAdded = 'git log -z --format= --name-only --no-renames --diff-filter=A "$HEAD" $ASIDE "^$START"';
  const added = withheld.length === 0 ? [] : await shell.list(everAdded, { env: { ...env, ASIDE: aside.join(' ') } });
  const forced = [...new Set(added).intersection(new Set(withheld))];
  let exported: Exported = { commit: head, held: new Map() };
  if (work.filtered || forced.length > 0) exported = await rebuild(shell, work, forced);
  else if (aside.length > 0) {
    const parents = [head, ...aside].map((commit) => `-p ${commit}`).join(' ');
    const keep = `git commit-tree ${head}^{tree} ${parents} -m 'Keep work that was put aside, without its changes'`;
    exported.commit = await shell.run(keep);
  }
  const { commit } = exported;
  if (!/^[0-9a-f]{40,64}$/.test(commit)) throw new GitError(`the workspace ${shell.tree} has no commit`);
  if (commit !== start) await copyCommits(repo, { clone: shell.tree, head: commit, since: start });
  return exported;
}

/**
 * Makes one commit from the files, each put through its filter again. The agent's own commits stay behind, as any of
 * them may hold a file unfiltered.
 */
async function rebuild(shell: WorkspaceShell, work: Export, forced: string[]): Promise<Exported> {
  const { settings, start, head } = work;
  const env = { START: start, HEAD: head };
  const changed = await shell.list(CHANGED, { env });
  const filtersAt = async (commit: string): Promise<string[]> => {
    const check = `${OWN_INDEX}; git read-tree ${commit}; git check-attr --cached -z --stdin filter`;
    const fields = (await shell.run(check, { input: joinNul(changed) })).split('\0');
    return changed.map((_, index) => fields[3 * index + 2] ?? '');
  };
  const before = await filtersAt(start);
  const after = await filtersAt(head);
  const held = new Map<string, string>();
  const filtered = new Map<string, string>();
  for (const [index, path] of changed.entries()) {
    const [old = '', now = ''] = [before[index], after[index]];
    if (old !== now && old !== 'lfs' && (settings.filters.has(old) || ENCRYPTS.test(old)))
      held.set(path, `The change takes it out of the git filter ${old}, which only a person may do.`);
    else if (settings.filters.has(now)) filtered.set(path, now);
    else if (ENCRYPTS.test(now))
      held.set(path, `Its git filter ${now} is not set up in the repository, so it would be stored as plain text.`);
  }

  const refilter = `${OWN_INDEX}; git read-tree "$HEAD"
    xargs -0 sh -c 'for path; do git update-index -- "$path" 2>/dev/null || printf "%s\\0" "$path"; done' sh`;
  for (const path of await shell.list(refilter, { env, input: joinNul([...filtered.keys()]) }))
    held.set(path, `Its git filter ${filtered.get(path)} fails on it.`);

  const withIndex = 'export GIT_INDEX_FILE=.git/index-for-export GIT_LITERAL_PATHSPECS=1';
  const large = [...filtered.keys()].filter((path) => filtered.get(path) === 'lfs' && !held.has(path));
  if (large.length > 0) {
    const grep = `${withIndex}; xargs -0 git grep --cached --no-color --no-line-number -azE '^oid sha256:[0-9a-f]{64}$' -- || true`;
    const pointers = await shell.run(grep, { input: joinNul(large) });
    for (const [, path = '', id = ''] of pointers.matchAll(/([^\0]+)\0oid sha256:([0-9a-f]{64})\n?/g)) {
      if (!(await copyLfsObject(shell.tree, settings.lfsFolder, id)))
        held.set(path, 'It is a Git LFS pointer whose content is nowhere to be found.');
    }
  }

  const undone = [...held.keys(), ...forced];
  const finish = `set -e; ${withIndex}
    ${undone.length === 0 ? '' : 'git reset -q --no-refresh "$START" --pathspec-from-file=- --pathspec-file-nul'}
    if git diff-index --cached --quiet "$START" --; then echo "$START"; exit; fi
    git commit-tree "$(git write-tree)" -p "$START" -m 'Save the work'`;
  return { commit: await shell.run(finish, { env, input: joinNul(undone) }), held };
}

/** Says whether the user's store has the content now. */
async function copyLfsObject(tree: string, store: string, id: string): Promise<boolean> {
  const name = `objects/${id.slice(0, 2)}/${id.slice(2, 4)}/${id}`;
  const [source, target] = [join(tree, '.git/lfs', name), join(store, name)];
  if (existsSync(target)) return true;
  if (!statInside(tree, `.git/lfs/${name}`)?.isFile()) return false;
  const hash = createHash('sha256');
  await pipeline(createReadStream(source), hash);
  if (hash.digest('hex') !== id) return false;
  const draft = join(store, 'tmp', randomUUID());
  for (const path of [draft, target]) await mkdir(dirname(path), { recursive: true });
  await copyFile(source, draft);
  await rename(draft, target);
  return true;
}
