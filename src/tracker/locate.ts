import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { gitFolderOf } from '../config/project-root.ts';
import { UsageError } from '../support/errors.ts';
import { readUserFile } from '../support/files.ts';
import type { Environment } from '../support/process.ts';

export const TRACKER_FILE = 'issues.jsonl';

/** A database that owns a `.beads` folder, and the programs that can open it, the likelier one first. */
export interface BeadsDatabase {
  path: string;
  programs: ('br' | 'bd')[];
}

const MAX_REDIRECTS = 10;

/** The `.beads` folder of a project, which need not exist yet. */
export function findBeadsFolder(root: string, env: Environment): string {
  let folder = resolve(root, env.BEADS_DIR || sharedDatabaseFolder(root) || '.beads');
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) {
    throw new UsageError(`${folder} must be a folder that holds ${TRACKER_FILE}, but it is a file.`);
  }
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const redirect = join(folder, 'redirect');
    const lines = (readUserFile(redirect, 'redirect') ?? '').split('\n').map((line) => line.trim());
    const target = lines.find((line) => line !== '' && !line.startsWith('#'));
    if (target === undefined) return folder;
    folder = resolve(dirname(folder), target);
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw new UsageError(`${redirect} points to ${folder}, which is not a folder. Correct it or delete it.`);
    }
  }
  throw new UsageError(`${join(folder, 'redirect')} leads round in a circle. Point it to a real .beads folder.`);
}

/** In a linked worktree that has no database of its own, bd uses the one in the main checkout. br does not. */
function sharedDatabaseFolder(root: string): string | undefined {
  const gitFolder = gitFolderOf(root);
  const common = gitFolder && readUserFile(join(gitFolder, 'commondir'), 'git file')?.trim();
  const hasOwn = ['redirect', 'dolt', 'embeddeddolt'].some((name) => existsSync(join(root, '.beads', name)));
  if (!gitFolder || !common || hasOwn) return undefined;
  const shared = resolve(gitFolder, common, '../.beads');
  return findDatabase(shared)?.programs[0] === 'bd' ? shared : undefined;
}

export function findDatabase(folder: string): BeadsDatabase | undefined {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  const dolt = names.find(
    (name) => name === 'dolt' || name === 'embeddeddolt' || (name === 'metadata.json' && namesDolt(join(folder, name))),
  );
  if (dolt !== undefined) return { path: join(folder, dolt), programs: ['bd'] };
  const sqlite = names.find((name) => name.endsWith('.db'));
  return sqlite === undefined ? undefined : { path: join(folder, sqlite), programs: ['br', 'bd'] };
}

/** Beside a database the file is only an export: it may be stale, and an edit to it would be lost. */
export function refuseDatabase(folder: string): void {
  const database = findDatabase(folder);
  if (database === undefined) return;
  throw new UsageError(
    `${database.path} shows that ${database.programs[0]} owns this tracker, so atari leaves ${TRACKER_FILE} alone. ` +
      'Start atari again with tracker.backend set to auto.',
  );
}

/** A pattern rather than a parse, so that a damaged file still keeps us from writing beside its database. */
function namesDolt(path: string): boolean {
  return /"backend"\s*:\s*"dolt"/i.test(readUserFile(path, 'tracker metadata') ?? '');
}

export class NoTrackerError extends UsageError {}

export function noTracker(folder: string): UsageError {
  const fix = 'Run `atari init`, or `atari bead add TITLE` to start one.';
  return new NoTrackerError(`No tracker: ${join(folder, TRACKER_FILE)} does not exist. ${fix}`);
}
