import { readPackageFile } from '../support/package-files.ts';
import type { Environment, ProcessResult } from '../support/process.ts';
import { FILTERS_ALLOWED } from './filters.ts';
import { GitError, gitSettings, splitNul } from './git.ts';

export interface ShellOptions {
  env?: Environment;
  input?: string;
}

/** Runs a shell command in the workspace, inside the sandbox: an agent's settings could make git run anything. */
export type ConfinedRunner = (command: string, options: ShellOptions) => Promise<ProcessResult>;

const ENVIRONMENT = {
  ...gitSettings({
    'core.hooksPath': '/dev/null',
    'core.fsmonitor': 'false',
    'core.quotePath': 'false',
    'core.splitIndex': 'false',
    'maintenance.auto': 'false',
    'advice.addEmbeddedRepo': 'false',
  }),
  ...FILTERS_ALLOWED,
  ATARI_OWN_GIT: '1',
  GIT_DEFAULT_REF_FORMAT: 'files',
  LC_ALL: 'C',
};

/** atari's own commands in a workspace. */
export class WorkspaceShell {
  readonly tree: string;
  readonly #runner: ConfinedRunner;

  constructor(tree: string, runner: ConfinedRunner) {
    this.tree = tree;
    this.#runner = runner;
  }

  /** Gives the output without the final newline. */
  async run(command: string, { env, input }: ShellOptions = {}): Promise<string> {
    const { code, stdout, stderr } = await this.#runner(command, { env: { ...ENVIRONMENT, ...env }, input });
    if (code !== 0) throw new GitError(`git failed in the workspace ${this.tree}: ${stderr.trim()}`);
    return stdout.replace(/\n$/, '');
  }

  /** For commands that print entries which end in NUL. */
  async list(command: string, options?: ShellOptions): Promise<string[]> {
    return splitNul(await this.run(command, options));
  }

  /** For several such lists, with an entry `/` between them. */
  async lists(command: string, options?: ShellOptions): Promise<string[][]> {
    return (await this.run(command, options)).split(/(?<=^|\0)\/\0/).map(splitNul);
  }
}

/** The text of `workspace-NAME.sh`. */
export function script(name: string): string {
  return readPackageFile(`src/git/workspace-${name}.sh`);
}

export function joinNul(entries: string[]): string {
  return entries.map((entry) => `${entry}\0`).join('');
}
