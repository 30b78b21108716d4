import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * The path of a file that ships with atari, such as `config/stages.yaml`. The source runs bundled, and the bundler
 * fixes `import.meta.dirname` to this folder, so no other module may use `import.meta`.
 */
export function packagePath(relative: string): string {
  return join(import.meta.dirname, '../..', relative);
}

export function readPackageFile(relative: string): string {
  return readFileSync(packagePath(relative), 'utf8');
}

export function packageVersion(): string {
  return (JSON.parse(readPackageFile('package.json')) as { version: string }).version;
}
