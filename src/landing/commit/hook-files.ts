// Finds the commit hooks that the user's own `git commit` would run, and the files that belong to them.
import { existsSync, globSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { git, splitNul } from '../../git/git.ts';
import { isSecret } from '../../sandbox/secrets.ts';

const HOOK_NAMES = ['pre-commit', 'prepare-commit-msg', 'commit-msg'];
/** Hooks from outside the tree go here, as deep in the workspace as `.git/hooks` is. */
const OWN_FOLDER = '.git/atari-hooks';
/** The files in which hook managers and scanners keep their rules. */
const RULE_FILES =
  /^(\.pre-commit-config\.ya?ml|\.?lefthook\.\w+|\.overcommit\.yml|\.(husky|lintstaged|commitlint|secretlint)rc(\.\w+)?|(commitlint|lint-staged)\.config\.\w+|\.gitleaks(\.toml|ignore)|\.gitallowed)$/;
/** What stands in front of a script that a hook runs, as opposed to a file that it looks at. */
const RUNS = String.raw`(?:^|[;&|(]|\b(?:if|then|exec|source|(?:ba|z)?sh|node|tsx|python3?|ruby|perl) |\. )[ \t!]*(?:[^\s;&|]*/|"?\$\([^)]*\)\S*/|")?`;

/** Paths start at the top of a workspace. */
export interface CommitHooks {
  /** The hooks to run, in order. */
  paths: string[];
  /** As the user has them. One with neither `content` nor `linkTo` must not exist. */
  files: HookFile[];
  /** Git settings of the hooks' own, such as a scanner's patterns. */
  settings: [key: string, value: string][];
}

export interface HookFile {
  path: string;
  content?: Buffer;
  executable?: boolean;
  linkTo?: string;
}

/** `changed` are the files of the change that is to be judged. */
export async function findHooks(root: string, changed: string[]): Promise<CommitHooks | undefined> {
  const folder = await hooksFolder(root);
  const names = HOOK_NAMES.filter((name) => fileAt(join(folder, name))?.executable);
  if (names.length === 0) return undefined;
  // Husky's stubs in `.husky/_` run the files of the same names one folder up.
  const home = basename(folder) === '_' ? dirname(folder) : folder;
  const homeInTree = pathInTree(root, home);
  const placeOf = (path: string): string => join(homeInTree ?? OWN_FOLDER, relative(home, path));
  const listed =
    homeInTree === '' ? [] : globSync(['**/*', '**/.*'], { cwd: home, exclude: ['**/*.sample', '**/node_modules'] });
  const files = [...new Set([...HOOK_NAMES, ...listed])].flatMap((name): HookFile[] => {
    const path = placeOf(join(home, name));
    const file = fileAt(join(home, name));
    if (file === undefined) return HOOK_NAMES.includes(name) ? [{ path }] : [];
    const target = pathInTree(root, realpathSync(join(home, name))) ?? path;
    return [{ ...file, path: target }, ...(target === path ? [] : [{ path, linkTo: relative(dirname(path), target) }])];
  });
  const text = files.map(({ content }) => content?.toString() ?? '').join('\n');
  const isRun = (path: string): boolean =>
    text.includes(path) && new RegExp(`${RUNS}${RegExp.escape(path)}(?![\\w./-])`, 'm').test(text);
  const helpers = changed.filter((path) => RULE_FILES.test(path) || isRun(path));
  return {
    paths: names.map((name) => placeOf(join(folder, name))),
    files: [...files, ...helpers.map((path) => ({ path, ...fileAt(join(root, path)) }))],
    settings: await foreignSettings(root),
  };
}

async function hooksFolder(root: string): Promise<string> {
  const [values, gitFolder] = await Promise.all([
    git(root, ['config', '-z', '--type=path', '--get-all', 'core.hooksPath']),
    git(root, ['rev-parse', '--git-common-dir']),
  ]);
  // The last value is the one with which `git` switches hooks off for atari's own calls.
  return resolve(root, splitNul(values).at(-2) ?? join(gitFolder, 'hooks'));
}

/** Git's own sections hold remotes and credentials, and the workspace has what it needs of them. */
async function foreignSettings(root: string): Promise<CommitHooks['settings']> {
  const [known, listed] = await Promise.all([git(root, ['help', '--config']), git(root, ['config', '-z', '--list'])]);
  const sectionOf = (key: string): string => key.slice(0, key.indexOf('.')).toLowerCase();
  const ofGit = new Set(['lfs', ...known.split('\n').map(sectionOf)]);
  return splitNul(listed)
    .map((entry): [string, string] => {
      const [key = '', ...lines] = entry.split('\n');
      return [key, lines.length === 0 ? 'true' : lines.join('\n')];
    })
    .filter(([key, value]) => !ofGit.has(sectionOf(key)) && !isSecret(key, value));
}

function pathInTree(root: string, path: string): string | undefined {
  const inside = relative(root, path);
  return /^\.(\.|git)(\/|$)/.test(inside) ? undefined : inside;
}

function fileAt(path: string): Pick<HookFile, 'content' | 'executable'> | undefined {
  const stats = existsSync(path) ? statSync(path) : undefined;
  return stats?.isFile() ? { content: readFileSync(path), executable: (stats.mode & 0o111) !== 0 } : undefined;
}
