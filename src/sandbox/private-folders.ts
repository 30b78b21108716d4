// The folders that a project's code has no need to read, and the parts of them that it does need.
import { existsSync, globSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { packagePath } from '../support/package-files.ts';
import { isWithin } from '../support/paths.ts';
import { stateFolder } from '../support/user-folders.ts';

/** Like the dot folders beside them, these hold programs and their settings. */
const PROGRAM_FOLDERS = ['Library', 'Applications', 'snap', 'bin', 'lib', 'sdk', 'opt'];
const TOOL_VARIABLE = /(_HOME|ROOT|_DIR|_PREFIX|PATH|_BIN|CERTS?|CERT_FILE|CA_BUNDLE|CAINFO|cafile)$/;

/** What a partial clone borrows, and the user's hooks. */
const GIT_PARTS = ['objects', 'lfs', 'hooks'];
const CHECKOUT_SECRETS = ['.env', '.atari', '.git/config', '.claude/settings.local.json'];

/**
 * Hides the user's checkout, the checkouts beside it, all workspaces, and the user's own folders in their home.
 * Toolchains that are installed in one of these stay visible, as do the targets of linked dot files.
 */
export function privateFolders(checkout: string): { hidden: string[]; visible: string[] } {
  const home = realPath(homedir()) ?? homedir();
  const own = foldersIn(home).filter((name) => !name.startsWith('.') && !PROGRAM_FOLDERS.includes(name));
  const beside = foldersIn(dirname(checkout))
    .map((name) => join(dirname(checkout), name))
    .filter((folder) => existsSync(join(folder, '.git')) && !/\/\.[^/]*$/.test(folder));
  const all = [...new Set([...own.map((name) => join(home, name)), ...beside, checkout, stateFolder()])].filter(
    (folder) => !isWithin(home, folder),
  );
  const folders = all.filter((folder) => !all.some((other) => other !== folder && isWithin(folder, other)));

  const isBelowPrivate = (path: string): boolean => folders.some((folder) => isWithin(path, folder));
  const isApart = (path: string): boolean =>
    [checkout, stateFolder()].every((folder) => !isWithin(folder, path) && !isWithin(path, folder));
  const tools = [...toolPaths(home), ...linkTargets(home, '{.*,.config/*}')].filter(isApart);
  const needed = [
    ...tools,
    atariLibraries(),
    ...GIT_PARTS.map((name) => join(gitFolder(checkout), name)),
    join(checkout, '.claude'),
  ];
  const visible = [...new Set(needed)].filter((path) => isBelowPrivate(path) && path !== checkout && existsSync(path));
  return {
    hidden: [
      ...folders.filter((folder) => !visible.includes(folder)),
      ...CHECKOUT_SECRETS.map((name) => join(checkout, name)),
    ],
    visible: visible.filter((path) => !folders.includes(path)),
  };
}

/** The folders on PATH with the installations that they and their links belong to, and what JAVA_HOME and its like name. */
function toolPaths(home: string): string[] {
  const named = Object.entries(process.env)
    .flatMap(([name, value = '']) => (TOOL_VARIABLE.test(name) ? value.split(delimiter) : []))
    .filter(isAbsolute)
    .flatMap((path) => realPath(path) ?? []);
  const bins = named.filter((path) => /\/(s?bin|shims)$/.test(path));
  const linked = bins.filter((bin) => isWithin(bin, home)).flatMap((bin) => linkTargets(bin, '*'));
  const programFolders = [...bins, ...[process.execPath, ...linked].map(dirname)];
  return [...named, ...programFolders.map((folder) => (/\/(s?bin|shims)$/.test(folder) ? dirname(folder) : folder))];
}

function linkTargets(cwd: string, pattern: string): string[] {
  const links = globSync(pattern, { cwd, withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
  return links.flatMap((link) => realPath(resolve(cwd, link.parentPath, link.name)) ?? []);
}

/** The sandbox's own helpers run inside it, also when atari is installed in the project. */
function atariLibraries(): string {
  const libraries = packagePath('node_modules');
  return libraries.slice(0, libraries.indexOf('/node_modules') + '/node_modules'.length);
}

/** That of a linked worktree lies in another checkout. */
function gitFolder(checkout: string): string {
  const dotGit = join(checkout, '.git');
  if (!statSync(dotGit, { throwIfNoEntry: false })?.isFile()) return dotGit;
  const own = readFileSync(dotGit, 'utf8').replace('gitdir:', '').trim();
  return resolve(checkout, own).replace(/\/worktrees\/[^/]+$/, '');
}

function foldersIn(parent: string): string[] {
  try {
    return readdirSync(parent, { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? entry.name : []));
  } catch {
    return [];
  }
}

function realPath(path: string): string | undefined {
  return existsSync(path) ? realpathSync(path) : undefined;
}
