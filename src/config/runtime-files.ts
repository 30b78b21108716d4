import { existsSync } from 'node:fs';
import { appendFile, mkdir, readFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { codeOf } from '../support/errors.ts';
import { isWithin, landingPath } from '../support/paths.ts';
import { PROJECT_CONFIG } from './project-root.ts';
import type { Config } from './schema.ts';

const HEADING = '# Runtime files of atari';
/** Rotated logs and the temporary files of atomic writes. */
const NUMBERED = '.[0-9]*';

/**
 * Keeps the state, the logs, the socket and the pid file out of `git status`, wherever `paths` puts them. It does
 * nothing outside a repository or in one that cannot be written to: a tidy `git status` is no reason to refuse work.
 */
export async function hideRuntimeFiles(root: string, config: Pick<Config, 'paths' | 'prompt_file'>): Promise<void> {
  try {
    if (existsSync(join(root, '.git'))) await excludeFromGit(root, runtimePatterns(root, config));
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
  }
}

function runtimePatterns(root: string, config: Pick<Config, 'paths' | 'prompt_file'>): string[] {
  const { state, log, socket, pid } = config.paths;
  const family = (path: string, suffixes: string[]): string[] =>
    patternsFor(root, path).flatMap((pattern) => ['', ...suffixes].map((suffix) => pattern + suffix));
  const lookAlikes = [join(root, PROJECT_CONFIG), config.prompt_file].filter((path) =>
    [state, log, socket, pid].some((runtimeFile) => path.startsWith(`${runtimeFile}.`)),
  );
  return [
    ...family(state, ['.*']),
    ...family(log, ['.daemon', NUMBERED]),
    ...family(socket, []),
    ...family(pid, ['.lock', NUMBERED]),
    ...lookAlikes.flatMap((path) => patternsFor(root, path)).map((pattern) => `!${pattern}`),
  ];
}

/** Adds gitignore patterns to the repository's `info/exclude`, which is never committed. */
async function excludeFromGit(root: string, patterns: string[]): Promise<void> {
  const file = join(await commonGitFolder(root), 'info', 'exclude');
  const present = existsSync(file) ? await readFile(file, 'utf8') : '';
  const lines = new Set(present.split(/\r?\n/));
  if (patterns.every((pattern) => lines.has(pattern))) return;
  const missing = [HEADING, ...patterns].filter((line) => !lines.has(line));
  if (!existsSync(dirname(file))) await mkdir(dirname(file));
  await appendFile(file, `${present === '' || present.endsWith('\n') ? '' : '\n'}${missing.join('\n')}\n`);
}

/** The gitignore patterns for a path and, if it is a link, for its target: those of them that are in the checkout. */
function patternsFor(root: string, path: string): string[] {
  // Git sees a file where it really is, not behind a linked folder.
  const places = new Set([join(landingPath(dirname(path)), basename(path)), landingPath(path)]);
  return [...places]
    .filter((place) => place !== root && isWithin(place, root))
    .map(
      (place) =>
        `/${relative(root, place)
          .replace(/[\\*?[ ]/g, '\\$&')
          .replace(/[\r\n]/g, '?')}`,
    );
}

/** In a submodule or a linked worktree `.git` is a file that names the folder, and worktrees share one `info`. */
async function commonGitFolder(root: string): Promise<string> {
  const dotGit = join(root, '.git');
  if (existsSync(`${dotGit}/`)) return dotGit;
  const own = resolve(root, (await readFile(dotGit, 'utf8')).replace(/^gitdir: /, '').trimEnd());
  const pointer = join(own, 'commondir');
  return existsSync(pointer) ? resolve(own, (await readFile(pointer, 'utf8')).trimEnd()) : own;
}
