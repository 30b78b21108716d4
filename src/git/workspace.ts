import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../support/errors.ts';
import { packagePath } from '../support/package-files.ts';
import type { Environment, ProcessResult } from '../support/process.ts';
import { removeAll } from '../support/remove.ts';
import { shellQuote } from '../support/text.ts';
import { copyCommits } from './copy-commits.ts';
import { fetchOntoBranch } from './fetch-onto-branch.ts';
import { FETCH_HERE, GitError, git, gitSettings, splitNul } from './git.ts';

/** Runs a shell command in the workspace, inside the sandbox: an agent's settings could make git run anything. */
export type WorkspaceShell = (command: string, env: Environment) => Promise<ProcessResult>;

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

export interface SetupInputs {
  commands: string[];
  /** Pathspecs of the files that the result of set-up depends on. */
  manifests: string[];
  /** Names of variables to leave out of a copied `.env`, as an extended regular expression. */
  credentials: string;
}

const NOT_THE_WORKSPACE = /No space left|quota exceeded|cannot lock ref|refusing to fetch|checked out|bwrap:/;
const SCRIPT_SETTINGS = gitSettings({
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'maintenance.auto': 'false',
  'advice.addEmbeddedRepo': 'false',
});

/**
 * A plain clone in `tree`. What atari knows about it lies beside it, where no agent can write. From a worktree, even a
 * sandboxed agent could move the user's branches.
 */
export class Workspace {
  readonly tree: string;
  readonly #folder: string;
  readonly #shell: WorkspaceShell;

  constructor(folder: string, shell: WorkspaceShell) {
    this.#folder = folder;
    this.tree = join(folder, 'tree');
    this.#shell = shell;
    mkdirSync(this.tree, { recursive: true, mode: 0o700 });
  }

  /** Gives the function to call when set-up has run, or undefined when what it made before is still good. */
  async checkout(checkout: Checkout, setup: SetupInputs): Promise<(() => Promise<void>) | undefined> {
    const run = async (): Promise<string> => {
      if (!this.#hasGit()) await this.#clone(checkout.repo);
      this.#restoreSettings(checkout);
      return this.#script('checkout', checkout, {
        SETUP: setup.commands.join('\n'),
        MANIFESTS: setup.manifests.join('\n'),
        CREDENTIALS: setup.credentials,
        BRING: checkout.bring.join('\n'),
        STAMP: this.#read('stamp'),
        MADE: join(this.#folder, 'made'),
      });
    };
    const stamp = await run().catch(() => this.#empty().then(run));
    if (stamp === this.#read('stamp')) return undefined;
    for (const name of ['stamp', 'made']) rmSync(join(this.#folder, name), { force: true });
    return async () => {
      this.#restoreSettings(checkout);
      // Set-up may have changed tracked files, such as a lockfile, and gates must see the committed ones.
      const made =
        setup.commands.length === 0 ? '' : await this.#run('git reset -q --hard && git ls-files -oz --directory');
      const brought = (path: string): boolean =>
        checkout.bring.some((entry) => path.replace(/\/$/, '') === entry.replace(/\/$/, ''));
      writeFileSync(
        join(this.#folder, 'made'),
        splitNul(made)
          .filter((path) => !brought(path))
          .map(ignorePattern)
          .join(''),
      );
      writeFileSync(join(this.#folder, 'stamp'), stamp);
    };
  }

  /** Call before an agent starts here, as it runs git outside its sandbox. */
  admitAgent(checkout: Checkout): void {
    this.#restoreSettings(checkout, checkout.placeholders);
  }

  /** Commits all work and puts it on the branch in the repository. `cutOff` says that the agent was interrupted. */
  async save(checkout: Checkout, cutOff: boolean): Promise<string> {
    const saveWith = async (freshGit: boolean): Promise<string> => {
      if (freshGit) await this.#clone(checkout.repo);
      this.#restoreSettings(checkout);
      const flags = { FRESH_GIT: freshGit ? '1' : '', CUT_OFF: cutOff ? '1' : '' };
      const head = await this.#script('save', checkout, { ...flags, PLACEHOLDERS: checkout.placeholders.join(' ') });
      if (!/^[0-9a-f]{40,64}$/.test(head)) throw new GitError(`the workspace ${this.tree} has no commit`);
      if (head === checkout.commit) return head;
      await copyCommits(checkout.repo, { clone: this.tree, head, since: checkout.commit });
      await fetchOntoBranch(checkout, (force, ref) => git(checkout.repo, [...FETCH_HERE, `${force}${head}:${ref}`]));
      return head;
    };
    // If the agent broke its repository, the files are still there. Trouble that lies elsewhere is no reason to replace it.
    return saveWith(!this.#hasGit()).catch((error: unknown) => {
      if (NOT_THE_WORKSPACE.test(messageOf(error))) throw error;
      return saveWith(true);
    });
  }

  #hasGit(): boolean {
    return (
      this.#read('config') !== '' &&
      lstatSync(join(this.tree, '.git'), { throwIfNoEntry: false })?.isDirectory() === true
    );
  }

  async #clone(repo: string): Promise<void> {
    const draft = join(this.#folder, 'draft');
    await removeAll([draft]);
    // With hard links, a write to the clone's objects would be a write to the user's.
    await git(this.#folder, [
      'clone',
      '-q',
      '--no-checkout',
      '--no-hardlinks',
      '--dissociate',
      '--template=',
      '--',
      repo,
      draft,
    ]);
    const excludes = await git(repo, ['rev-parse', '--path-format=absolute', '--git-path', 'info/exclude']);
    writeFileSync(join(this.#folder, 'excludes-path'), excludes);
    writeFileSync(join(this.#folder, 'config'), readFileSync(join(draft, '.git/config')));
    await removeAll([join(this.tree, '.git')]);
    renameSync(join(draft, '.git'), join(this.tree, '.git'));
    rmSync(draft, { recursive: true });
  }

  /** Touches only direct children of a real `.git`, and follows no link: anything below may be the agent's. */
  #restoreSettings({ identity, bring }: Checkout, hidden: string[] = []): void {
    if (!this.#hasGit()) throw new GitError(`the workspace ${this.tree} has lost its repository`);
    const inGit = (name: string): string => join(this.tree, '.git', name);
    for (const name of ['config', 'config.worktree', 'commondir'])
      rmSync(inGit(name), { recursive: true, force: true });
    for (const name of ['hooks', 'info']) makeEmptyFolder(inGit(name));
    const quote = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', ' ')}"`;
    const settings = [
      `[user]\nname = ${quote(identity.name)}\nemail = ${quote(identity.email)}`,
      // Signing keys are out of reach, and nothing may run on after a command.
      '[commit]\ngpgSign = false\n[gc]\nautoDetach = false\n[remote "origin"]\npushurl = /dev/null\n',
    ];
    writeFileSync(inGit('config'), this.#read('config') + settings.join('\n'), { flag: 'wx' });
    const excludesPath = this.#read('excludes-path');
    const own = existsSync(excludesPath) ? readFileSync(excludesPath, 'utf8') : '';
    const patterns = [...bring, ...hidden].map((path) => `/${path}\n`).join('');
    writeFileSync(inGit('info/exclude'), `${own}\n${patterns}${this.#read('made')}`, { flag: 'wx' });
  }

  /** The folder itself stays, as an agent that was started ahead stands in it. */
  async #empty(): Promise<void> {
    await removeAll([join(this.#folder, 'stamp'), ...readdirSync(this.tree).map((name) => join(this.tree, name))]);
  }

  #script(name: string, { repo, commit, branch, base }: Checkout, env: Environment): Promise<string> {
    const place = { REPO: repo, COMMIT: commit, BRANCH: branch, BASE_BRANCH: base.branch, BASE_COMMIT: base.commit };
    return this.#run(`. ${shellQuote(packagePath(`src/git/workspace-${name}.sh`))}`, { ...place, ...env });
  }

  async #run(command: string, env: Environment = {}): Promise<string> {
    const { code, stdout, stderr } = await this.#shell(command, { ...SCRIPT_SETTINGS, LC_ALL: 'C', ...env });
    if (code !== 0) throw new GitError(`git failed in the workspace ${this.tree}: ${stderr.trim()}`);
    return stdout.replace(/\n$/, '');
  }

  #read(name: string): string {
    const path = join(this.#folder, name);
    return existsSync(path) ? readFileSync(path, 'utf8') : '';
  }
}

/** A line of an ignore file that matches exactly one path. */
function ignorePattern(path: string): string {
  return `/${path.replace(/[*?[\\ ]/g, '\\$&').replaceAll('\n', '?')}\n`;
}

/** A sound folder is kept, as removing one waits for the disk. */
function makeEmptyFolder(path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory() === true && (stats.mode & 0o700) === 0o700) {
    for (const name of readdirSync(path)) rmSync(join(path, name), { recursive: true, force: true });
  } else {
    rmSync(path, { recursive: true, force: true });
    mkdirSync(path);
  }
}
