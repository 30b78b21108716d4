import { existsSync } from 'node:fs';
import { UsageError } from '../../support/errors.ts';
import { findOnPath } from '../../support/paths.ts';
import type { Environment } from '../../support/process.ts';
import { type BeadsDatabase, TRACKER_FILE } from '../locate.ts';
import type { Tracker } from '../tracker.ts';
import { ExternalTracker } from './external-tracker.ts';
import { TrackerProgram, type ProgramSettings } from './program.ts';

/** Picks the program for a database, or the one that the config asks for. It never starts a database. */
export function openExternal(
  backend: 'auto' | 'br' | 'bd',
  database: BeadsDatabase | undefined,
  settings: Omit<ProgramSettings, 'name' | 'path'>,
  mark?: () => Environment,
): Tracker {
  const { folder, env } = settings;
  const able = database?.programs ?? ['br', 'bd'];
  const wanted = able.filter((name) => backend === 'auto' || name === backend);
  if (wanted.length === 0) {
    throw new UsageError(`tracker.backend is ${backend}, but ${database?.path} belongs to ${able[0]}. Set it to auto.`);
  }
  if (!existsSync(folder)) throw new UsageError(`No tracker: ${folder} does not exist. Run \`${backend} init\`.`);
  for (const name of wanted) {
    const path = findOnPath(name, env);
    if (path !== undefined)
      return new ExternalTracker(
        new TrackerProgram({ ...settings, name, path, env: { ...env, ...(name === 'br' && mark?.()) } }),
      );
  }
  const [name] = wanted;
  if (database === undefined) throw new UsageError(`tracker.backend is ${name}, which is not on PATH. Install it.`);
  throw new UsageError(
    `${database.path} shows that ${name} owns this tracker, but ${name} is not on PATH. Install it. To do without it, ` +
      `export the beads to ${TRACKER_FILE} where it is installed, and move the database out of ${folder}.`,
  );
}
