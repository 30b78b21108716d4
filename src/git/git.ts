import { resolve } from 'node:path';
import { codeOf, UsageError } from '../support/errors.ts';
import type { Environment, ProcessOptions, ProcessResult } from '../support/process.ts';
import { runPooled } from '../support/shell-pool.ts';

export class GitError extends Error {
  override name = 'GitError';
}

/** A repository's hooks and monitor may be files that an agent wrote, and housekeeping is its owner's business. */
const SETTINGS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'gc.auto=0', 'maintenance.auto=false'];

/** Set when atari is started from a hook or an alias; they would point every call at one repository. */
const LOCATION_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY|NAMESPACE)$/;

/** Moves a branch by a refspec. Unlike update-ref, it refuses one that is checked out, being rebased or bisected. */
export const FETCH_HERE = ['fetch', '-q', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '.'];

/** Runs git in a folder and gives its output without the final newline. `options.env` adds to the environment. */
export async function git(folder: string, args: string[], options: ProcessOptions = {}): Promise<string> {
  const result = await tryGit(folder, args, options);
  if (result.code !== 0) throw gitFailure(args, result);
  return result.stdout.replace(/\n$/, '');
}

/** Like `git`, for calls whose exit code is an answer. */
export async function tryGit(folder: string, args: string[], options: ProcessOptions = {}): Promise<ProcessResult> {
  const env = { ...gitEnvironment(), ...options.env };
  const settings = SETTINGS.flatMap((setting) => ['-c', setting]);
  const missing = (): UsageError => new UsageError('git is not on PATH. Install git 2.38 or later.');
  const result = await runPooled('git', ['-C', resolve(folder), ...settings, ...args], { ...options, env }).catch(
    (error: unknown) => Promise.reject(codeOf(error) === 'ENOENT' ? missing() : error),
  );
  if (result.code === 127 && /exec: git: not found/.test(result.stderr)) throw missing();
  return result;
}

export function gitFailure(args: string[], result: ProcessResult): GitError {
  const command = args.find((arg) => /^[a-z][a-z-]*$/.test(arg));
  return new GitError(`git ${command} failed: ${result.timedOut ? 'it timed out' : result.stderr.trim()}`);
}

export function gitEnvironment(): Environment {
  return { ...withoutGitLocation(process.env), LC_ALL: 'C', GIT_TERMINAL_PROMPT: '0' };
}

export function withoutGitLocation(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATION_VARIABLES.test(name)));
}

/** Splits the output of a call with `-z`. */
export function splitNul(output: string): string[] {
  return output.split('\0').filter((entry) => entry !== '');
}

/** Variables that give settings to every git that inherits them. */
export function gitSettings(settings: Record<string, string>): Record<string, string> {
  const pairs = Object.entries(settings).flatMap(([key, value], index): [string, string][] => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return { GIT_CONFIG_COUNT: String(pairs.length / 2), ...Object.fromEntries(pairs) };
}
