import { appendFileSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { LoadedConfig } from '../config/load.ts';
import type { Environment } from '../support/process.ts';
import { BuiltinTracker } from './builtin/builtin-tracker.ts';
import { findBeadsFolder, findDatabase, noTracker, refuseDatabase, TRACKER_FILE } from './locate.ts';
import type { Tracker } from './tracker.ts';

export interface TrackerOptions {
  /** The project's top folder. */
  root: string;
  backend: 'auto' | Exclude<Tracker['backend'], 'forge'>;
  env: Environment;
  /** Who signs comments and new beads. */
  actor?: string;
  /** Marks br's processes, so that a hung one ends with atari. Not bd's, which may start a server that others share. */
  mark?: () => Environment;
  /** Starts an empty built-in tracker where there is none. */
  create?: boolean;
  /** The longest wait for one call of br or bd, or for the built-in tracker's lock. */
  timeoutMs?: number;
}

/** Opens the tracker that the project's settings choose. */
export async function openProjectTracker(
  { root, config }: Pick<LoadedConfig, 'root' | 'config'>,
  options: Pick<TrackerOptions, 'actor' | 'mark' | 'create'> & { env?: Environment } = {},
): Promise<Tracker> {
  const { backend, timeout: timeoutMs } = config.tracker;
  const { env = process.env, actor = 'atari' } = options;
  if (backend !== 'forge') return openTracker({ ...options, root, backend, timeoutMs, env });
  const [{ openForge }, { ForgeTracker }] = await Promise.all([
    import('../forge/open.ts'),
    import('./forge/forge-tracker.ts'),
  ]);
  const { label } = config.workqueue;
  return new ForgeTracker(await openForge(root, config, env), { name: label || 'atari', isShown: label !== '' }, actor);
}

/** Opens a tracker in `.beads`: the program that owns a database there, or else the file. */
export async function openTracker(options: TrackerOptions): Promise<Tracker> {
  const { root, backend, env, actor = 'atari', create = false, timeoutMs = 30_000 } = options;
  const folder = findBeadsFolder(root, env);
  const database = findDatabase(folder);
  if (backend === 'br' || backend === 'bd' || (backend === 'auto' && database !== undefined)) {
    const { openExternal } = await import('./external/open-external.ts');
    return openExternal(backend, database, { root, folder, env, actor, timeoutMs }, options.mark);
  }
  refuseDatabase(folder);
  const file = join(folder, TRACKER_FILE);
  if (!existsSync(file)) {
    if (!create) throw noTracker(folder);
    mkdirSync(folder, { recursive: true });
    appendFileSync(file, '');
  }
  return new BuiltinTracker({ folder, actor, timeoutMs });
}
