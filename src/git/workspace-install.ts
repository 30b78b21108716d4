// Keeps a workspace's installed dependencies between trees, for as long as a new install could not differ from them.
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import * as z from 'zod';
import { runProcess } from '../support/process.ts';
import { removeAll } from '../support/remove.ts';
import { DEPENDENCY_FOLDERS, isDependency } from './file-kinds.ts';
import { git, splitNul } from './git.ts';
import { statInside } from './workspace-files.ts';
import type { WorkspaceShell } from './workspace-shell.ts';

/** The mode and object of each file of a commit, by its path. */
export type TrackedFiles = Map<string, string>;

/** What an install is known to depend on. The files that it is seen to read are added. */
export interface InstallInputs {
  tracked: TrackedFiles;
  /** All that it depends on outside the commit, such as its commands. */
  recipe: string;
  dependsOnContent(path: string): boolean;
  dependsOnName(path: string): boolean;
}

const Record = z.object({
  version: z.literal(1),
  key: z.string(),
  /** The files and dependency folders that it made. A folder ends in a slash. */
  made: z.array(z.string()),
  /** The other tracked files that it read. */
  read: z.array(z.string()),
});

/** With such an old time of last access, also a file system that is mounted with `relatime` notes the next read. */
const FORGET_READS = 'git ls-files -z | xargs -0 touch -hac -t 200001010000 --';
const LONG_AGO = Date.UTC(2001, 0);
const FOLDERS = DEPENDENCY_FOLDERS.map((name) => `-x ${name}/`).join(' ');
/** Package managers rewrite these notes to themselves whenever they run a script. */
const BOOKKEEPING = /\/(\.pnpm-workspace-state[^/]*\.json|\.yarn\/install-state\.gz)$/;

export class KeptInstall {
  readonly #shell: WorkspaceShell;
  readonly #recordFile: string;
  /** Names every path that the install made. Whatever has changed after this file was not made by it. */
  readonly #listFile: string;

  constructor(folder: string, shell: WorkspaceShell) {
    this.#shell = shell;
    this.#recordFile = join(folder, 'install.json');
    this.#listFile = join(folder, 'install-paths');
  }

  get made(): string[] {
    return this.#record()?.made ?? [];
  }

  /** Removes what has been added to the install, and says whether it is then what a new one would be. */
  async restore(inputs: InstallInputs): Promise<boolean> {
    const record = this.#record();
    if (record === undefined || record.key !== keyOf(inputs, record)) return false;
    const changed = await this.#find(record.made, ['-cnewer', this.#listFile]);
    if (changed === undefined) return false;
    if (changed.length === 0) return true;
    const known = new Set(splitNul(readFileSync(this.#listFile, 'utf8')));
    const installed = statSync(this.#listFile).mtimeMs;
    const folders = new Set<string>();
    for (const path of changed.filter((each) => known.has(each) && !BOOKKEEPING.test(each))) {
      const stats = lstatSync(path);
      if (stats.isDirectory()) folders.add(path);
      // A file that is shared with a package store also counts as changed when another install links to it.
      else if (stats.nlink === 1 || stats.mtimeMs > installed) return false;
    }
    const isGone = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) === undefined;
    if (known.values().some((path) => folders.has(posix.dirname(path)) && isGone(path))) return false;
    await removeInBatches(changed.filter((path) => !known.has(path) && known.has(posix.dirname(path))));
    return true;
  }

  async remove(): Promise<void> {
    const { tree } = this.#shell;
    const made = this.made.map(withoutSlash).filter((path) => statInside(tree, path) !== undefined);
    this.forget();
    if (made.length === 0) return;
    await removeInBatches(made.map((path) => join(tree, path)));
    // The commit may have come to track some of them.
    await this.#shell.run('git reset -q --hard');
  }

  forget(): void {
    rmSync(this.#recordFile, { force: true });
  }

  /** Call before an install that is to be kept. */
  async begin(): Promise<void> {
    await this.#shell.run(FORGET_READS);
  }

  /** Notes what the install read and made. `brought` was there before. */
  async keep(inputs: InstallInputs, brought: string[]): Promise<void> {
    const { tree } = this.#shell;
    const files = [...inputs.tracked].filter(([, entry]) => entry.startsWith('100')).map(([path]) => path);
    const seen = files.filter(
      (path) => (lstatSync(join(tree, path), { throwIfNoEntry: false })?.atimeMs ?? 0) > LONG_AGO,
    );
    // Every install reads a manifest, so this file system does not note reads, and any file may have mattered.
    const read = (seen.length === 0 ? files : seen).filter((path) => !inputs.dependsOnContent(path));
    // Changes to tracked files and to submodules are undone by the next checkout.
    const undone = await this.#shell.run(`git status --porcelain -uno --ignore-submodules=none
      git ls-files -s | sed -n 's/^160000 [^ ]* 0.//p' | while IFS= read -r path; do
        [ ! -e "$path/.git" ] || git -C "$path" ls-files -o --directory; done`);
    if (undone !== '') return;
    // The checkout keeps Cargo's builds of dependencies by itself.
    const untracked = await listUntracked(this.#shell, inputs.tracked.has('Cargo.toml') ? '-x /target/' : '');
    const made = [...new Set(untracked).difference(new Set(brought))];
    const paths = await this.#find(made, []);
    if (paths === undefined) return;
    writeFileSync(this.#listFile, paths.join('\0'));
    writeFileSync(this.#recordFile, JSON.stringify({ version: 1, key: keyOf(inputs, { made, read }), made, read }));
  }

  /** Gives undefined if one of `made` is gone or cannot be read. */
  async #find(made: string[], tests: string[]): Promise<string[] | undefined> {
    const { tree } = this.#shell;
    const isThere = (path: string): boolean =>
      statInside(tree, withoutSlash(path))?.isDirectory() === path.endsWith('/');
    if (!made.every(isThere)) return undefined;
    const found: string[][] = [];
    for (const batch of inBatches(made.map((path) => join(tree, withoutSlash(path))))) {
      const { code, stdout } = await runProcess('find', [...batch, ...tests, '-print0']);
      if (code !== 0) return undefined;
      found.push(splitNul(stdout));
    }
    return found.flat();
  }

  #record(): z.infer<typeof Record> | undefined {
    if (!existsSync(this.#recordFile)) return undefined;
    try {
      return Record.parse(JSON.parse(readFileSync(this.#recordFile, 'utf8')));
    } catch {
      // A crash cut it short, which only costs an install.
      return undefined;
    }
  }
}

export async function readTrackedFiles(repo: string, commit: string): Promise<TrackedFiles> {
  const entries = splitNul(await git(repo, ['ls-tree', '-rz', commit]));
  return new Map(entries.map((entry) => [entry.slice(entry.indexOf('\t') + 1), entry.slice(0, entry.indexOf('\t'))]));
}

/** Names files one by one, so that a new file beside them is told apart, but a dependency folder as a whole. */
export async function listUntracked(shell: WorkspaceShell, options: string, before = 'true'): Promise<string[]> {
  const [files = [], folders = []] = await shell.lists(`${before} && git ls-files -oz ${options} ${FOLDERS} &&
    printf '/\\0' && git ls-files -oiz --directory ${FOLDERS}`);
  return [...files, ...folders.filter(isDependency)];
}

/** A generator that read one file of a folder may also read the next that is added there. */
function keyOf(inputs: InstallInputs, { made, read }: { made: string[]; read: string[] }): string {
  const wasRead = new Set(read);
  const watched = new Set([...read.map((path) => posix.dirname(path)), ...made.map(withoutSlash)]);
  const isWatched = (path: string): boolean => path !== '.' && (watched.has(path) || isWatched(posix.dirname(path)));
  const hash = createHash('sha256').update(inputs.recipe);
  for (const [path, entry] of inputs.tracked) {
    if (wasRead.has(path) || !entry.startsWith('100') || inputs.dependsOnContent(path))
      hash.update(`${path}\0${entry}\0`);
    else if (isWatched(path) || inputs.dependsOnName(path)) hash.update(`${path}\0`);
  }
  return hash.digest('hex');
}

function withoutSlash(path: string): string {
  return path.replace(/\/$/, '');
}

/** Keeps a command line short. */
function* inBatches(paths: string[]): Generator<string[]> {
  for (let index = 0; index < paths.length; index += 500) yield paths.slice(index, index + 500);
}

async function removeInBatches(paths: string[]): Promise<void> {
  for (const batch of inBatches(paths)) await removeAll(batch);
}
