// Where workspaces lie, and how one says that it holds work.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { stateFolder } from '../support/user-folders.ts';

/** Present from the moment an agent may change the workspace until its work is on its branch. */
export const UNSAVED = 'unsaved.json';
export const Unsaved = z.object({ version: z.literal(1), branch: z.string(), commit: z.string() });

export function poolsFolder(): string {
  return join(stateFolder(), 'workspaces');
}

export function poolFolder(repo: string): string {
  const name = basename(repo)
    .replace(/[^\w.-]/g, '_')
    .slice(0, 30);
  return join(poolsFolder(), `${name}-${createHash('sha256').update(repo).digest('hex').slice(0, 10)}`);
}

export function entriesOf(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}
