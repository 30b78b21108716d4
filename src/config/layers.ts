import type * as z from 'zod';
import { UsageError } from '../support/errors.ts';
import type { Environment } from '../support/process.ts';
import { boolean, readValue } from './fields.ts';
import { nearestName, typosBetween } from './nearest-name.ts';
import { configSchema } from './schema.ts';
import { leavesOf } from './schema-keys.ts';
import { readYamlFile } from './yaml-file.ts';

/** One key's value from one source. */
export interface Setting {
  key: string;
  value: unknown;
  /** As it was typed. */
  written: unknown;
  /** `default`, `file:line`, a variable or a flag. */
  origin: string;
}

export interface ConfigFlag {
  /** Such as `workqueue.label`. */
  key: string;
  /** As typed, or parsed already. Undefined when the flag was not given. */
  value: unknown;
  flag: string;
}

const SCHEMAS = new Map(leavesOf(configSchema) as [string, z.ZodPrefault][]);

/** The short names come last, so they win. */
const VARIABLES = new Map([
  ...[...SCHEMAS.keys()].map((key) => [`ATARI_${key.replace('.', '_').toUpperCase()}`, key] as const),
  ['ATARI_LABEL', 'workqueue.label'],
  ['ATARI_LOG', 'paths.log'],
]);
const VARIABLE_NAMES = [...VARIABLES.keys(), 'ATARI_CONFIG', 'ATARI_DEBUG', 'ATARI_NO_TUI'];

export function defaultLayer(): Setting[] {
  return [...SCHEMAS].map(([key, schema]) => readSetting(key, schema.def.defaultValue, 'default'));
}

/** Undefined when there is no such file. */
export function fileLayer(path: string): Setting[] | undefined {
  const file = readYamlFile(path, configSchema, 'config file');
  return file && [...file.written].map(([key, written]) => readSetting(key, written, file.placeOf(key)));
}

/** An empty variable counts as unset, as CI systems define them that way. */
export function environmentLayer(env: Environment): Setting[] {
  for (const name of Object.keys(env)) refuseNearMiss(name);
  const settings = [...VARIABLES].flatMap(([name, key]) => (env[name] ? [readSetting(key, env[name], name)] : []));
  const debug = env.ATARI_DEBUG && readValue(boolean, env.ATARI_DEBUG, 'ATARI_DEBUG');
  return debug ? [...settings, readSetting('logging.level', 'debug', 'ATARI_DEBUG')] : settings;
}

export function flagLayer(flags: ConfigFlag[]): Setting[] {
  return flags.filter(({ value }) => value !== undefined).map(({ key, value, flag }) => readSetting(key, value, flag));
}

function readSetting(key: string, written: unknown, origin: string): Setting {
  const schema = SCHEMAS.get(key);
  if (!schema) throw new Error(`${origin} sets ${key}, which is not a setting.`);
  return { key, value: readValue(schema, written, `${origin}: ${key}`), written, origin };
}

/** Other programs, and atari in its children, use the prefix too. Only what looks like a typo is refused. */
function refuseNearMiss(name: string): void {
  if (!name.startsWith('ATARI_') || VARIABLE_NAMES.includes(name)) return;
  const nearest = nearestName(name, VARIABLE_NAMES) ?? '';
  const allowed = Math.min(2, Math.floor((nearest.length - 'ATARI_'.length) / 5));
  const letters = (word: string): string => word.split('').sort().join('');
  if (typosBetween(name, nearest) <= allowed || letters(name) === letters(nearest)) {
    throw new UsageError(`Unknown variable ${name}. Did you mean ${nearest}?`);
  }
}
