import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };

/** Set by bin/bundle.mjs, and undefined where the source runs as it is. */
declare const ATARI_FOLDERS: { package: string; bundle: string } | undefined;

const folders = typeof ATARI_FOLDERS === 'undefined' ? undefined : ATARI_FOLDERS;

/**
 * The path of a file that ships with atari, such as `config/stages.yaml`. Those under `src/` and `config/` come from
 * the bundle's own copy, so that an upgrade does not change them under a running program.
 */
export function packagePath(relative: string): string {
  const folder = /^(src|config)\//.test(relative) ? folders?.bundle : folders?.package;
  return join(folder ?? join(import.meta.dirname, '../..'), relative);
}

export function readPackageFile(relative: string): string {
  return readFileSync(packagePath(relative), 'utf8');
}

export function packageVersion(): string {
  return manifest.version;
}
