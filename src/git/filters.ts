// A repository's clean and smudge filters, such as git-crypt and Git LFS.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { UsageError } from '../support/errors.ts';
import { isWithin } from '../support/paths.ts';
import { git, splitNul, tryGit } from './git.ts';

/** Only a git with this variable runs a workspace's filters. An agent's program runs git outside its sandbox too. */
export const FILTERS_ALLOWED = { ATARI_FILTERS: '1' };

/** The commands of each filter, by its name. */
export type Filters = Map<string, { clean?: string; smudge?: string; process?: string }>;

/** The settings that apply in a repository and whose keys match, the last of each. */
export async function readGitConfig(repo: string, keys: string): Promise<Map<string, string>> {
  const { stdout } = await tryGit(repo, ['config', '-z', '--get-regexp', keys]);
  return new Map(
    splitNul(stdout).map((entry) => {
      const [key = '', ...value] = entry.split('\n');
      return [key, value.length === 0 ? 'true' : value.join('\n')];
    }),
  );
}

export function filtersIn(config: Map<string, string>): Filters {
  const filters: Filters = new Map();
  for (const [key, command] of config) {
    const [, name, kind = ''] = /^filter\.(.+)\.(clean|smudge|process)$/.exec(key) ?? [];
    if (name !== undefined && command !== '') filters.set(name, { ...filters.get(name), [kind]: command });
  }
  return filters;
}

/** The lines of the attributes files that no commit holds: the repository's own, and the user's. */
export function untrackedAttributes(gitFolder: string, config: Map<string, string>): string {
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/attributes');
  const users = config.get('core.attributesfile')?.replace(/^~/, homedir()) ?? usual;
  return [join(gitFolder, 'info/attributes'), users]
    .map((path) => (existsSync(path) ? readFileSync(path, 'utf8') : ''))
    .join('\n');
}

/** The folder that a repository shares with its linked worktrees. */
export function commonGitFolder(repo: string): Promise<string> {
  return git(repo, ['rev-parse', '--path-format=absolute', '--git-common-dir']);
}

/** The filters that are configured, and that the attributes at a commit name. */
export async function filtersInUse(repo: string, commit: string): Promise<Filters> {
  const config = await readGitConfig(repo, '^(filter\\.|core\\.attributesfile$)');
  const filters = filtersIn(config);
  if (filters.size === 0) return filters;
  const { stdout } = await tryGit(repo, ['grep', '-h', '--no-color', 'filter=', commit, '--', '*.gitattributes']);
  const text = `${stdout}\n${untrackedAttributes(await commonGitFolder(repo), config)}`.replace(/^\s*#.*/gm, '');
  const named = new Set(text.matchAll(/\sfilter=(\S+)/g).map(([, name]) => name));
  return new Map([...filters].filter(([name]) => named.has(name)));
}

/** Landing runs the filters in the user's checkout, outside the sandbox, so an agent must not be able to edit one. */
export async function refuseTrackedFilters(repo: string, commit: string): Promise<void> {
  for (const [name, commands] of await filtersInUse(repo, commit)) {
    const words = Object.values(commands).flatMap((command) =>
      command.replace(/\$\(git rev-parse --show-toplevel\)|\$PWD/g, '.').split(/[\s"'|;&<>()=]+/),
    );
    const paths = words.map((word) => resolve(repo, word)).filter((path) => path !== repo && isWithin(path, repo));
    const names = paths.map((path) => relative(repo, path));
    if (names.length === 0) continue;
    const listed = await git(repo, ['--literal-pathspecs', 'ls-tree', '-rz', '--name-only', commit, '--', ...names]);
    const tracked = splitNul(listed).find((path) => names.includes(path));
    if (tracked === undefined) continue;
    throw new UsageError(
      `The git filter ${name} runs ${tracked}, which an agent could rewrite and git would then run outside the sandbox. ` +
        `Copy it to a folder outside ${repo}, and name that copy in git's settings filter.${name}.*.`,
    );
  }
}
