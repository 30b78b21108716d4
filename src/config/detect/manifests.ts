import { spawnSync } from 'node:child_process';
import { existsSync, globSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UsageError } from '../../support/errors.ts';
import { readUserFile } from '../../support/files.ts';

/** The commands for one language of a project. */
export interface Detected {
  setup: string[];
  verify: string[];
  /** It has no tests, so its gates count only beside those of another language. */
  onlyBuilds?: boolean;
}

/** For a tool that passes when it runs no test. `found` is a command that fails in that case. */
export function requireTests(command: string, found: string): string {
  return `${command} && { ${found} || { echo 'Error: no test was run'; false; }; }`;
}

/** A project's files, by their path from its root. */
export class Manifests {
  readonly #root: string;
  #files: string[] | undefined;

  constructor(root: string) {
    this.#root = root;
  }

  has(name: string): boolean {
    return existsSync(join(this.#root, name));
  }

  /** The files whose paths match, of those that git does not ignore. */
  files(pattern: RegExp): string[] {
    return (this.#files ??= listFiles(this.#root)).filter((name) => pattern.test(name));
  }

  /** Empty for a missing file. */
  text(name: string): string {
    return readUserFile(join(this.#root, name), 'project file') ?? '';
  }

  /** For a look at code, which may be of any size or encoding. Empty if it cannot be read. */
  source(name: string): string {
    try {
      return readFileSync(join(this.#root, name), 'utf8');
    } catch {
      return '';
    }
  }

  /** Empty for a missing folder. */
  list(folder: string, recursive = false): string[] {
    const path = join(this.#root, folder);
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [];
    return readdirSync(path, { recursive, encoding: 'utf8' })
      .map((name) => join(folder, name))
      .sort();
  }

  parse<T>(name: string, parse: (text: string) => T): T {
    const text = this.text(name);
    try {
      return parse(text);
    } catch (error) {
      const cause =
        error instanceof Error && error.name === 'ZodError' ? 'a field has the wrong type' : messageOf(error);
      throw new UsageError(
        `Cannot detect commands from ${join(this.#root, name)}: ${cause}\n` +
          'Repair the file, or set workspace.setup and verify.commands in .atari/config.yaml.',
      );
    }
  }
}

function listFiles(cwd: string): string[] {
  const args = ['-c', 'core.fsmonitor=false', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const { status, stdout } = spawnSync('git', args, { cwd, encoding: 'utf8', maxBuffer: Infinity });
  return status === 0 ? stdout.split('\0') : globSync('**', { cwd, exclude: ['**/node_modules'] });
}
