// Makes git in a workspace treat files as it does in the user's checkout.
import { lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { shellQuote } from '../support/text.ts';
import { readInfoFile } from './file-rules.ts';
import { FILTERS_ALLOWED, type Filters, filtersIn, readGitConfig, untrackedAttributes } from './filters.ts';
import { readCompiled } from './workspace-compiled.ts';
import { script } from './workspace-shell.ts';

/** What the user's repository says about files, outside its commits. */
export interface RepositorySettings {
  gitFolder: string;
  filters: Filters;
  /** An attributes file that no commit holds names a filter. */
  namesFilter: boolean;
  /** It fetches objects only when they are needed. */
  partial: boolean;
  lfsFolder: string;
  /** The lines of a config file. */
  config: string;
  attributes: string;
  excludes: string;
}

const CARRIED = [
  'core\\.(autocrlf|eol|safecrlf|checkroundtripencoding|attributesfile|excludesfile)',
  'lfs\\.fetch(in|ex)clude',
].join('|');
const READ = `^(${CARRIED}|filter\\..*|lfs\\.storage|remote\\..*\\.promisor|extensions\\.partialclone)$`;

export async function readRepositorySettings(repo: string, gitFolder: string): Promise<RepositorySettings> {
  const config = await readGitConfig(repo, READ);
  const filters = filtersIn(config);
  const partial = config.keys().some((key) => /\.(promisor|partialclone)$/.test(key));
  const guarded = (command: string): string => `test -n "$${Object.keys(FILTERS_ALLOWED)[0]}" || exit 1; ${command}`;
  const entries = [
    ...[...config].filter(([key]) => new RegExp(`^(${CARRIED})$`).test(key)),
    // Unless a filter is required, git stores a file as it is when the filter fails.
    ...[...filters].flatMap(([name, commands]) =>
      Object.entries({ clean: 'cat', smudge: 'cat', ...commands })
        .map(([kind, command]) => [`filter.${name}.${kind}`, guarded(withoutKey(name, kind, gitFolder, command))])
        .concat([[`filter.${name}.required`, 'true']]),
    ),
    ['lfs.url', pathToFileURL(gitFolder).href],
    ['remote.origin.url', repo],
    ['remote.origin.fetch', '+refs/heads/*:refs/remotes/origin/*'],
    ...(partial ? [['remote.origin.promisor', 'true']] : []),
  ];
  return {
    gitFolder,
    filters,
    namesFilter: untrackedAttributes(gitFolder, config).includes('filter='),
    partial,
    lfsFolder: join(config.get('lfs.storage')?.startsWith('/') ? '' : gitFolder, config.get('lfs.storage') ?? 'lfs'),
    config: configText(entries),
    attributes: readInfoFile(gitFolder, 'attributes'),
    excludes: readInfoFile(gitFolder, 'exclude'),
  };
}

/** Touches only direct children of a real `.git`, and follows no link: anything below may be the agent's. */
export function writeWorkspaceSettings(
  tree: string,
  settings: RepositorySettings,
  own: { config: string; identity: { name: string; email: string }; excluded: string[] },
): void {
  const inGit = (name: string): string => join(tree, '.git', name);
  for (const name of ['config', 'config.worktree', 'commondir', 'git-crypt'])
    rmSync(inGit(name), { recursive: true, force: true });
  for (const name of ['hooks', 'info']) makeEmptyFolder(inGit(name));
  const fixed = configText([
    ['user.name', own.identity.name],
    ['user.email', own.identity.email],
    // Signing keys are out of reach, and nothing may run on after a command.
    ['commit.gpgSign', 'false'],
    ['gc.autoDetach', 'false'],
    ['remote.origin.pushurl', '/dev/null'],
  ]);
  const write = (name: string, text: string): void => writeFileSync(inGit(name), text, { flag: 'wx' });
  write('config', own.config + settings.config + fixed);
  write(
    'info/exclude',
    `${settings.excludes}\n${[...own.excluded, ...readCompiled(tree)].map(ignorePattern).join('')}`,
  );
  if (settings.attributes !== '') write('info/attributes', settings.attributes);
}

/** git-crypt's key opens every version of every secret, so it stays in the user's repository. */
function withoutKey(name: string, kind: string, gitFolder: string, command: string): string {
  if (!/^git-crypt(-|$)/.test(name)) return command;
  return ['sh', '-c', script('crypt'), 'sh', name, kind, gitFolder.replaceAll('%', '%%'), command]
    .map(shellQuote)
    .join(' ');
}

/** A line of an ignore file that matches exactly one path. */
export function ignorePattern(path: string): string {
  return `/${path.replace(/[*?[\\ ]/g, '\\$&').replace(/[\r\n]/g, '?')}\n`;
}

function configText(entries: string[][]): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = entries.map(([key = '', value = '']) => {
    const [, section, subsection, name] = /^([^.]+)(?:\.(.+))?\.([^.]+)$/.exec(key) ?? [];
    return `[${section}${subsection === undefined ? '' : ` ${quote(subsection)}`}]\n${name} = ${quote(value)}\n`;
  });
  return lines.join('');
}

/** A sound folder is kept, as removing one waits for the disk. */
function makeEmptyFolder(path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory() === true && (stats.mode & 0o700) === 0o700) {
    for (const name of readdirSync(path)) rmSync(join(path, name), { recursive: true, force: true });
  } else {
    rmSync(path, { recursive: true, force: true });
    mkdirSync(path);
  }
}
