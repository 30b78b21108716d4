import { join, resolve } from 'node:path';
import { landingPath } from '../../support/paths.ts';
import type { Environment } from '../../support/process.ts';
import { stateFolder } from '../../support/user-folders.ts';

/** Holds the store, and each run's snapshot and transcripts. */
export function dataFolder(env: Environment): string {
  return landingPath(env.AUDIT_DATA_DIR ? resolve(env.AUDIT_DATA_DIR) : join(stateFolder(), 'audit'));
}

export function storePath(folder: string): string {
  return join(folder, 'audit.db');
}
