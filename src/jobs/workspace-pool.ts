import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gitFolderOf } from '../config/project-root.ts';
import { removeAll } from '../support/remove.ts';
import { tryFileLock } from '../support/file-lock.ts';
import type { WorkspacePlace } from './job.ts';
import { entriesOf, poolFolder, poolsFolder, UNSAVED } from './workspace-folders.ts';
import { LEFT_OUT } from './workspace-left-out.ts';
import { type Role, Slot } from './workspace-slot.ts';

/**
 * The workspaces of one repository. They outlive a run, so that installed dependencies do. Gates have their own, since
 * an agent can change what set-up made.
 */
export class WorkspacePool {
  readonly #folder: string;
  /** Ours, by the lock on each. The one that was used last comes last. */
  readonly #slots = new Set<Slot>();
  readonly #leased = new Set<Slot>();
  readonly #hasSpare: (tree: string) => boolean;
  #recovery: Promise<unknown> = Promise.resolve();

  /** `hasSpare` says whether an agent that was started ahead waits in a folder. */
  constructor(repo: string, hasSpare: (tree: string) => boolean) {
    this.#hasSpare = hasSpare;
    this.#folder = poolFolder(repo);
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    if (!existsSync(join(this.#folder, 'repo'))) writeFileSync(join(this.#folder, 'repo'), repo);
    const id = identifyCheckout(repo);
    if (id !== readLine(join(this.#folder, 'id'))) writeFileSync(join(this.#folder, 'id'), id);
    if (id !== '') takeOverMoved(this.#folder, id);
    for (const entry of readdirSync(this.#folder)) {
      const role = /^(session|gate)-\d+$/.exec(entry)?.[1];
      if (role !== undefined) this.#adopt(role as Role, entry);
    }
  }

  get slots(): Slot[] {
    return [...this.#slots];
  }

  /** Prefers the workspace in which `branch` was last worked, whose paths a resumed session remembers. */
  async lease<T>(role: Role, branch: string | undefined, use: (slot: Slot) => Promise<T>): Promise<T> {
    const free = this.slots.filter((slot) => slot.role === role && !this.#leased.has(slot) && !slot.hasUnsavedWork);
    let slot =
      free.find((each) => branch !== undefined && each.lastBranch === branch) ??
      free.findLast((each) => this.#hasSpare(each.tree)) ??
      free.at(-1);
    for (let number = 1; slot === undefined; number++) slot = this.#adopt(role, `${role}-${number}`);
    return this.#hold(slot, use);
  }

  /** Saves the work in every workspace whose lease was cut short. */
  recover(place: WorkspacePlace, branch?: string): Promise<unknown> {
    const saveAll = async (): Promise<void> => {
      const left = this.slots.filter((slot) => slot.hasUnsavedWork && !this.#leased.has(slot));
      const saves = left.map((slot) => this.#hold(slot, () => slot.recover(place, branch)));
      await Promise.allSettled(saves);
      await Promise.all(saves);
    };
    this.#recovery = this.#recovery.then(saveAll, saveAll);
    return this.#recovery;
  }

  close(): void {
    for (const slot of this.#slots) slot.close();
  }

  async #hold<T>(slot: Slot, use: (slot: Slot) => Promise<T>): Promise<T> {
    this.#leased.add(slot);
    try {
      return await use(slot);
    } finally {
      this.#leased.delete(slot);
      this.#slots.delete(slot);
      this.#slots.add(slot);
    }
  }

  #adopt(role: Role, name: string): Slot | undefined {
    const lock = tryFileLock(join(this.#folder, name, 'lock'));
    if (lock === undefined) return undefined;
    const slot = new Slot({ role, folder: join(this.#folder, name), cache: join(this.#folder, `${role}-cache`), lock });
    this.#slots.add(slot);
    return slot.hasUnsavedWork ? undefined : slot;
  }
}

/** Removes the workspaces of repositories that are gone, unless they hold work that was never saved. */
export async function pruneWorkspaces(): Promise<void> {
  for (const name of entriesOf(poolsFolder())) {
    const folder = join(poolsFolder(), name);
    const repo = readLine(join(folder, 'repo'));
    if (repo === '' || existsSync(repo)) continue;
    const entries = readdirSync(folder).filter((entry) => entry !== 'repo');
    if (entries.some((entry) => existsSync(join(folder, entry, UNSAVED)))) continue;
    if (entriesOf(join(folder, LEFT_OUT)).length > 0) continue;
    await removeAll(entries.map((entry) => join(folder, entry)));
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Moves the work that was left in the pool of a checkout's former path into `pool`. */
function takeOverMoved(pool: string, id: string): void {
  for (const old of entriesOf(poolsFolder()).map((name) => join(poolsFolder(), name))) {
    if (old === pool || readLine(join(old, 'id')) !== id) continue;
    // A copy of a checkout has its id too, and the work belongs to the original.
    if (readLine(idFile(readLine(join(old, 'repo')))) === id) continue;
    let number = 1;
    for (const slot of readdirSync(old).filter((name) => existsSync(join(old, name, UNSAVED)))) {
      while (existsSync(join(pool, `session-${number}`))) number++;
      renameSync(join(old, slot), join(pool, `session-${number}`));
    }
    if (existsSync(join(old, LEFT_OUT)) && !existsSync(join(pool, LEFT_OUT)))
      renameSync(join(old, LEFT_OUT), join(pool, LEFT_OUT));
  }
}

/** A name that stays with a checkout when its folder is renamed or moved. Empty if it has no git folder. */
function identifyCheckout(repo: string): string {
  const file = idFile(repo);
  if (!existsSync(file) && existsSync(dirname(file))) writeFileSync(file, randomUUID());
  return readLine(file);
}

function idFile(repo: string): string {
  return join(gitFolderOf(repo) ?? join(repo, '.git'), 'atari-id');
}

function readLine(path: string): string {
  return existsSync(path) ? readFileSync(path, 'utf8') : '';
}
