import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../support/errors.ts';
import { removeAll } from '../support/remove.ts';
import { fetchOntoBranch } from './fetch-onto-branch.ts';
import { isBuildOutput, isLitter } from './file-kinds.ts';
import { commonGitFolder } from './filters.ts';
import { FETCH_HERE, GitError, git } from './git.ts';
import { fetchMissingFiles } from './partial-clone.ts';
import { commitGateEdits, RECORD_BEFORE_GATES } from './workspace-edits.ts';
import { type Exported, exportCommit } from './workspace-export.ts';
import { copyInside, statInside, textInside } from './workspace-files.ts';
import { KeptInstall, listUntracked } from './workspace-install.ts';
import { findUnlanded, LIST_UNLANDED, type Survey } from './workspace-unlanded.ts';
import {
  ignorePattern,
  type RepositorySettings,
  readRepositorySettings,
  writeWorkspaceSettings,
} from './workspace-settings.ts';
import { type ConfinedRunner, script, WorkspaceShell } from './workspace-shell.ts';

export interface Checkout {
  repo: string;
  commit: string;
  branch: string;
  base: { branch: string; commit: string };
  identity: { name: string; email: string };
  /** Untracked paths or globs to copy from `repo`. They are never committed. */
  bring: string[];
  /** Paths at which an agent's sandbox may leave empty files. They are never committed. */
  placeholders: string[];
}

export interface Saved extends Exported {
  /** Stashes and tips of other branches, whose changes are not in the commit. */
  aside: string[];
  unlanded: Survey['files'];
}

/** The untracked files that were there before an agent or a gate. */
const Given = z.object({
  version: z.literal(1),
  /** Each copied file, with a hash of its text. */
  brought: z.array(z.tuple([z.string(), z.string()])),
  /** What set-up made and git does not ignore. */
  made: z.array(z.string()),
  /** The ignored files that it made, and that could be taken for an agent's work. */
  built: z.array(z.string()).default([]),
  restored: z.array(z.string()),
});
type Given = z.infer<typeof Given>;
const NOTHING_GIVEN: Given = { version: 1, brought: [], made: [], built: [], restored: [] };

/** Trouble of the machine or of the user's repository. */
const NOT_THE_WORKSPACE = /No space left|quota exceeded|cannot lock ref|refusing to fetch|checked out|bwrap:/;

/**
 * A plain clone in `tree`. What atari knows about it lies beside it, where no agent can write. From a worktree, even a
 * sandboxed agent could move the user's branches.
 */
export class Workspace {
  readonly tree: string;
  readonly shell: WorkspaceShell;
  readonly install: KeptInstall;
  readonly #folder: string;
  #gitFolder: string | undefined;
  #settings: RepositorySettings | undefined;

  constructor(folder: string, runner: ConfinedRunner) {
    this.#folder = folder;
    this.tree = join(folder, 'tree');
    this.shell = new WorkspaceShell(this.tree, runner);
    this.install = new KeptInstall(folder, this.shell);
    mkdirSync(this.tree, { recursive: true, mode: 0o700 });
  }

  /** The copied files, each with a hash of its text. */
  get brought(): Map<string, string> {
    return new Map(this.#given().brought);
  }

  /**
   * Leaves what a fresh clone would hold, the copied files and the kept install. `credentials` matches the names of the
   * variables to leave out of a copied `.env`, as an extended regular expression.
   */
  async checkout(checkout: Checkout, credentials: string): Promise<void> {
    this.#settings = undefined;
    const settings = await this.#readSettings(checkout.repo);
    if (settings.partial) await fetchMissingFiles(checkout.repo, [checkout.commit, checkout.base.commit]);
    const rules = settings.config + settings.attributes;
    const run = async (): Promise<string[]> => {
      if (!this.#hasGit()) await this.#clone(checkout.repo, settings);
      this.#writeSettings(checkout, settings);
      const REWRITE = rules === this.#read('rules') ? '' : '1';
      const env = { ...variablesOf(checkout), CREDENTIALS: credentials, BRING: checkout.bring.join('\n'), REWRITE };
      return this.shell.list(script('checkout'), { env, input: this.install.made.map(ignorePattern).join('') });
    };
    // Version 0.1 made clones with the user's own format of refs, and noted its set-up in `stamp`.
    if (this.#read('stamp') !== '') await this.#empty();
    const brought = await run().catch(async (error: unknown) => {
      if (!messageOf(error).includes('remote missing object')) return this.#empty().then(run);
      throw new GitError(
        `${checkout.repo} lacks the content of a Git LFS file. Run \`git lfs fetch\` there. ${messageOf(error)}`,
      );
    });
    this.#write('rules', rules);
    const files = brought.map((path) => posix.normalize(path));
    this.#give({ ...NOTHING_GIVEN, brought: files.map((path) => [path, this.#hash(path)]) });
    if (files.length > 0) this.#writeSettings(checkout, settings);
  }

  async renameBranch(branch: string): Promise<void> {
    await this.shell.run('git branch -M "$BRANCH"', { env: { BRANCH: branch } });
  }

  /**
   * Notes what set-up made. Gates see its changes to tracked files, as they would in a fresh clone. An agent does not,
   * since they would land as its work.
   */
  async finishSetup(checkout: Checkout, forAgent: boolean): Promise<void> {
    const settings = await this.#readSettings(checkout.repo);
    this.#writeSettings(checkout, settings);
    const made = await listUntracked(
      this.shell,
      '--exclude-standard',
      forAgent ? 'git reset -q --hard' : RECORD_BEFORE_GATES,
    );
    const all = forAgent ? await listUntracked(this.shell, '-x /target/') : [];
    this.#give({ ...this.#given(), made, built: all.filter((path) => !isBuildOutput(path) && !isLitter(path)) });
    this.#writeSettings(checkout, settings);
  }

  /** Call before an agent starts here, as it runs git outside its sandbox. `kept` is what its last session left out. */
  async admitAgent(checkout: Checkout, kept: { folder: string; paths: string[] }): Promise<void> {
    this.#writeSettings(checkout, await this.#readSettings(checkout.repo), checkout.placeholders);
    for (const path of kept.paths) copyInside(kept.folder, this.tree, path);
    this.#give({ ...this.#given(), restored: kept.paths });
  }

  /** The files that the agent has made or changed and that will not land. */
  async survey(checkout: Checkout): Promise<Survey> {
    const command = `${script('side-work')}\nprintf '/%s\\0' "$(side_work)"; ${LIST_UNLANDED}`;
    const [side, ...entries] = await this.shell.list(command, { env: variablesOf(checkout) });
    return { files: this.#findUnlanded(checkout, entries, false), hasSideWork: side !== '/' };
  }

  /** The tree that the files would make. It leaves git's own index as it is, since the agent may be using that. */
  hashFiles(): Promise<string> {
    const index = '.git/index-for-hash';
    return this.shell.run(
      `cp -p .git/index ${index} && export GIT_INDEX_FILE=${index} && git add -A && git write-tree`,
    );
  }

  /** Commits all work and puts it on the branch in the repository. The agent of `unfinished` work did not close it. */
  async save(checkout: Checkout, unfinished: boolean): Promise<Saved> {
    const { repo, commit: start } = checkout;
    const settings = await this.#readSettings(repo);
    const saveWith = async (freshGit: boolean): Promise<Saved> => {
      if (freshGit) await this.#clone(repo, settings);
      this.#writeSettings(checkout, settings);
      const flags = { FRESH_GIT: freshGit ? '1' : '', UNFINISHED: unfinished ? '1' : '' };
      const env = { ...variablesOf(checkout), ...flags, PLACEHOLDERS: checkout.placeholders.join(' ') };
      const command = `${script('side-work')}\n${script('save')}\nset +e; printf '\\0'; ${LIST_UNLANDED}`;
      const [report = '', ...entries] = await this.shell.list(command, { env });
      const lines = report.split('\n');
      const said = (word: string): string[] =>
        lines.filter((line) => line.startsWith(`${word} `)).map((line) => line.slice(word.length + 1));
      const [head, ...aside] = [...said('head'), ...said('aside')].filter((text) => /^[0-9a-f]{40,64}$/.test(text));
      if (head === undefined) throw new GitError(`the workspace ${this.tree} has no commit`);
      const filtered = settings.namesFilter || lines.includes('filters');
      const withheld = [...this.brought.keys()];
      const unlanded = this.#findUnlanded(checkout, entries, head === start);
      const { commit, held } = await exportCommit(this.shell, {
        repo,
        settings,
        start,
        head,
        filtered,
        withheld,
        aside,
      });
      if (commit !== start)
        await fetchOntoBranch(checkout, (force, ref) => git(repo, [...FETCH_HERE, `${force}${commit}:${ref}`]));
      for (const path of said('refused')) held.set(path, 'Git refuses to add it; `git add` says why.');
      return { commit, held, aside, unlanded };
    };
    // If the agent broke its repository, the files are still there. Trouble that lies elsewhere is no reason to replace it.
    return saveWith(!this.#hasGit()).catch((error: unknown) => {
      if (NOT_THE_WORKSPACE.test(messageOf(error))) throw error;
      return saveWith(true);
    });
  }

  /** Gives a commit in the repository with what the gates changed, if they changed anything. */
  async saveGateEdits(checkout: Checkout, lastBegan: number): Promise<string | undefined> {
    const { repo, commit: start } = checkout;
    const settings = await this.#readSettings(repo);
    this.#writeSettings(checkout, settings);
    const head = await commitGateEdits(this.shell, start, lastBegan);
    if (head === undefined) return undefined;
    const work = { repo, settings, start, head, filtered: true, withheld: [], aside: [] };
    const { commit } = await exportCommit(this.shell, work);
    return commit === start ? undefined : commit;
  }

  #findUnlanded({ placeholders }: Checkout, entries: string[], deep: boolean): Survey['files'] {
    const { brought, made, built, restored } = this.#given();
    const time = statSync(join(this.#folder, 'given.json'), { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    const admission = { time, brought: new Map(brought), made: new Set([...made, ...built]), restored, placeholders };
    return findUnlanded(this.tree, entries, admission, { hash: (path) => this.#hash(path), deep });
  }

  async #readSettings(repo: string): Promise<RepositorySettings> {
    this.#gitFolder ??= await commonGitFolder(repo);
    return (this.#settings ??= await readRepositorySettings(repo, this.#gitFolder));
  }

  #hasGit(): boolean {
    return this.#read('config') !== '' && statInside(this.tree, '.git')?.isDirectory() === true;
  }

  async #clone(repo: string, { partial }: RepositorySettings): Promise<void> {
    const draft = join(this.#folder, 'draft');
    await removeAll([draft]);
    // With hard links, a write to the clone's objects would be a write to the user's. A partial clone's cannot be
    // copied, so they are borrowed.
    const objects = partial ? ['--shared'] : ['--no-hardlinks', '--dissociate'];
    const args = ['clone', '-q', '--no-checkout', '--template=', '--origin=origin', ...objects, '--', repo, draft];
    await git(this.#folder, args, { env: { GIT_DEFAULT_REF_FORMAT: 'files' } });
    this.#write('config', readFileSync(join(draft, '.git/config'), 'utf8'));
    await removeAll([join(this.tree, '.git')]);
    renameSync(join(draft, '.git'), join(this.tree, '.git'));
    rmSync(draft, { recursive: true });
  }

  #writeSettings({ identity, bring }: Checkout, settings: RepositorySettings, hidden: string[] = []): void {
    if (!this.#hasGit()) throw new GitError(`the workspace ${this.tree} has lost its repository`);
    const { brought, made } = this.#given();
    // The remote is named anew, since the project may have moved.
    const config = this.#read('config').replace(/^\[remote "origin"\]\n(\t.*\n)*/m, '');
    const excluded = [...brought.map(([path]) => path), ...made, ...hidden];
    // Unsaved work of version 0.1 has ignore patterns in `made`, and no list of the copied files.
    const old = this.#read('stamp') === '' ? [] : [this.#read('made'), ...bring.map((path) => `/${path}`)];
    const excludes = [settings.excludes, ...old].join('\n');
    writeWorkspaceSettings(this.tree, { ...settings, excludes }, { config, identity, excluded });
  }

  /** The folder itself stays, as an agent that was started ahead stands in it. */
  async #empty(): Promise<void> {
    this.install.forget();
    await removeAll([join(this.#folder, 'stamp'), ...readdirSync(this.tree).map((name) => join(this.tree, name))]);
  }

  #hash(path: string): string {
    const text = textInside(this.tree, path);
    return text === undefined ? '' : createHash('sha256').update(text).digest('hex');
  }

  #given(): Given {
    const text = this.#read('given.json');
    return text === '' ? NOTHING_GIVEN : Given.parse(JSON.parse(text));
  }

  #give(given: Given): void {
    this.#write('given.json', JSON.stringify(given));
  }

  #read(name: string): string {
    const path = join(this.#folder, name);
    return existsSync(path) ? readFileSync(path, 'utf8') : '';
  }

  #write(name: string, text: string): void {
    writeFileSync(join(this.#folder, `${name}.new`), text);
    renameSync(join(this.#folder, `${name}.new`), join(this.#folder, name));
  }
}

export function variablesOf({ repo, commit, branch, base }: Checkout): Record<string, string> {
  return { REPO: repo, COMMIT: commit, BRANCH: branch, BASE_BRANCH: base.branch, BASE_COMMIT: base.commit };
}
