import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { UsageError } from '../support/errors.ts';
import type { Environment } from '../support/process.ts';
import { configFolder } from '../support/user-folders.ts';
import { type ConfigFlag, defaultLayer, environmentLayer, fileLayer, flagLayer, type Setting } from './layers.ts';
import { findProjectRoot, PROJECT_CONFIG } from './project-root.ts';
import type { Config } from './schema.ts';

export type { ConfigFlag };

export interface LoadOptions {
  cwd: string;
  env: Environment;
  /** The value of `--config`. */
  file?: string;
  flags?: ConfigFlag[];
  /** False leaves out the project's file and `ATARI_CONFIG`, for a checkout that is not trusted. */
  projectFile?: boolean;
}

export interface LoadedConfig {
  root: string;
  config: Config;
  /** The setting that won for each key, with its origin. */
  settings: Setting[];
}

/** Merges defaults, the global file, the project's file, the named file, the environment and flags, key by key. */
export function loadConfig({ cwd, env, file, flags = [], projectFile = true }: LoadOptions): LoadedConfig {
  const root = findProjectRoot(cwd);
  const named = file ?? ((projectFile && env.ATARI_CONFIG) || undefined);
  const layers = [
    defaultLayer(),
    fileLayer(join(configFolder(), 'config.yaml')) ?? [],
    (projectFile && fileLayer(join(root, PROJECT_CONFIG))) || [],
    named === undefined ? [] : namedLayer(absolute(named, cwd), file === undefined ? 'ATARI_CONFIG' : '--config'),
    environmentLayer(env),
  ].map((layer) => withAbsolutePaths(layer, root));
  refuseProviders(layers.slice(2).flat());
  layers.push(withAbsolutePaths(flagLayer(flags), cwd));
  const settings = [...new Map(layers.flatMap(withOnePrompt).map((setting) => [setting.key, setting])).values()];
  refuseSharedPaths(settings);
  return { root, config: nest(settings) as Config, settings };
}

/** Turns dotted keys into the file's shape. */
export function nest(settings: Pick<Setting, 'key' | 'value'>[]): Record<string, unknown> {
  const nested: Record<string, unknown> = {};
  for (const { key, value } of settings) {
    const [section = key, name] = key.split('.');
    nested[section] = name === undefined ? value : { ...(nested[section] as object | undefined), [name]: value };
  }
  return nested;
}

export function isPathKey(key: string): boolean {
  return key.startsWith('paths.') || key === 'prompt_file' || /^sandbox\.allow_(read|write)$/.test(key);
}

function namedLayer(path: string, origin: string): Setting[] {
  const layer = fileLayer(path);
  if (!layer) throw new UsageError(`${origin}: there is no config file ${path}.`);
  return layer;
}

function withAbsolutePaths(layer: Setting[], base: string): Setting[] {
  return layer.map((setting) => {
    if (!isPathKey(setting.key) || setting.value === '') return setting;
    const given = setting.value as string | string[];
    const value = Array.isArray(given) ? given.map((path) => absolute(path, base)) : absolute(given, base);
    return { ...setting, value };
  });
}

function absolute(path: string, base: string): string {
  return path === '~' || path.startsWith('~/') ? join(homedir(), path.slice(1)) : resolve(base, path);
}

/** `prompt` and `prompt_file` are two ways to set one thing, so a layer that sets one clears the other. */
function withOnePrompt(layer: Setting[]): Setting[] {
  const [chosen, rival] = layer.filter(({ key, value }) => key.startsWith('prompt') && value !== '');
  if (!chosen) return layer;
  if (rival)
    throw new UsageError(`${rival.origin}: ${rival.key} and ${chosen.key} (${chosen.origin}) are both set. Keep one.`);
  return [
    ...layer,
    { key: chosen.key === 'prompt' ? 'prompt_file' : 'prompt', value: '', written: '', origin: chosen.origin },
  ];
}

/** A file that comes with a project must not decide where code and keys are sent. */
function refuseProviders(settings: Setting[]): void {
  const found = settings.find(({ key, value }) => key === 'providers' && Object.keys(value ?? {}).length > 0);
  if (found)
    throw new UsageError(`${found.origin}: providers can be set only in ${join(configFolder(), 'config.yaml')}.`);
}

/** One runtime file would overwrite the other. */
function refuseSharedPaths(settings: Setting[]): void {
  const paths = settings.filter(({ key }) => key.startsWith('paths.'));
  for (const { key, value, origin } of paths.filter((setting) => setting.origin !== 'default')) {
    const twin = paths.find((other) => other.key !== key && other.value === value);
    if (twin) throw new UsageError(`${origin}: ${key} names the same file as ${twin.key}. Give each its own.`);
  }
}
