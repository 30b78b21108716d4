// All that a project's code is given in one workspace: the same for an agent's shell, set-up, gates and hooks.
import { chmodSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { readPackageFile } from '../support/package-files.ts';
import { findOnPath } from '../support/paths.ts';
import type { Environment } from '../support/process.ts';
import { type Confinement, projectConfinement, type SandboxSettings } from './policy.ts';
import { bringRegistries, downloadHosts, registryVariables, writeIfChanged } from './registries.ts';
import { withoutSecrets } from './secrets.ts';

export interface Access {
  /** The user's checkout, whose secrets are masked. */
  checkout: string;
  /** Undefined when the sandbox is off. */
  confinement: Confinement | undefined;
  /** The secret variables that are passed on. All others are withheld. */
  givenVariables: string[];
  /** Added to the environment. */
  shellEnv: Record<string, string>;
}

interface AccessRequest {
  sandbox: SandboxSettings;
  repo: string;
  /** The workspace. Registry settings are written into its parent, which must be atari's own and not writable. */
  tree: string;
  cache: string;
}

/** The lines that a shell runs first, with `shellEnv` set. */
export function shellPreamble({ confinement }: Access): string {
  // reap.sh knows a process by this descriptor where it cannot see the environment.
  const mark = process.platform === 'darwin' ? 'exec 9<"${ATARI_SCRATCH:-${CLAUDE_CODE_TMPDIR:-$TMPDIR}}"\n' : '';
  return mark + (confinement === undefined ? '' : readPackageFile('src/sandbox/preamble.sh'));
}

export function projectAccess({ sandbox, repo, tree, cache }: AccessRequest): Access {
  const givenVariables = sandbox.allow_env;
  const open = { checkout: repo, givenVariables, shellEnv: registryVariables(givenVariables) };
  if (!sandbox.enabled) return { ...open, confinement: undefined };
  const isLinux = process.platform === 'linux';
  const registries = bringRegistries(repo, dirname(tree), givenVariables);
  const domains = [
    ...new Set([...sandbox.allow_domains, ...registries.hosts, ...downloadHosts(repo, sandbox.allow_domains)]),
  ];
  const dotnet = dotnetFolders();
  const write = [tree, cache, ...(isLinux ? [] : dotnet)];
  const confinement = projectConfinement({ ...sandbox, allow_domains: domains }, repo, write, {
    hidden: [...registries.hidden, ...(isLinux ? dotnet : [])],
    visible: [...registries.visible, ...writeHelpers(repo, dirname(tree))],
  });
  return {
    ...open,
    confinement: { ...confinement, standIns: registries.standIns },
    shellEnv: {
      ...open.shellEnv,
      ...cacheVariables(cache, basename(dirname(tree)), withoutSecrets(process.env, givenVariables)),
      ...registries.variables,
      ATARI_SETTINGS: dirname(tree),
      ATARI_PORTS: isLinux ? confinement.ports.join(' ') : '',
    },
  };
}

/** Gates get a general cache apart from set-up's, which `gate-caches.sh` empties. */
export function gateAccess(access: Access): Access {
  const { XDG_CACHE_HOME: shared, ATARI_SETTINGS: settings } = access.shellEnv;
  if (shared === undefined || settings === undefined) return access;
  const own = { ATARI_SETUP_CACHE: shared, XDG_CACHE_HOME: join(dirname(shared), basename(settings), 'xdg') };
  return { ...access, shellEnv: { ...access.shellEnv, ...own } };
}

/** .NET keeps its locks in /tmp, whatever TMPDIR says. On Linux, a hidden folder is an empty one of the sandbox's own. */
function dotnetFolders(): string[] {
  if (findOnPath('dotnet') === undefined) return [];
  // With the modes that .NET gives them.
  const modes = { '/tmp/.dotnet': 0o777, [`/tmp/.dotnet-uid${process.getuid?.()}`]: 0o700 };
  return Object.entries(modes).flatMap(([top, mode]) => {
    const folders = [join(top, 'shm'), join(top, 'lockfiles')];
    for (const folder of [top, ...folders]) if (mkdirSync(folder, { recursive: true })) chmodSync(folder, mode);
    return folders;
  });
}

/** Puts the scripts that this project and this system need where the preamble looks for them, and gives their paths. */
function writeHelpers(repo: string, settings: string): string[] {
  const manifest = existsSync(join(repo, 'package.json')) ? readFileSync(join(repo, 'package.json'), 'utf8') : '';
  const mayUseCorepack =
    manifest.includes('"packageManager"') ||
    ['pnpm-lock.yaml', 'yarn.lock'].some((name) => existsSync(join(repo, name)));
  const wanted = [
    ...(process.platform === 'darwin' ? [['mktemp.sh', 'mktemp']] : []),
    ...(mayUseCorepack ? [['corepack.cjs', 'corepack.cjs']] : []),
  ];
  return wanted.map(([source, name = '']) => {
    const path = join(settings, 'helpers', name);
    writeIfChanged(path, readPackageFile(`src/sandbox/${source}`));
    return path;
  });
}

/** Points package managers at a cache of our own, since the user's caches are read-only in the sandbox. */
function cacheVariables(cache: string, workspace: string, env: Environment): Record<string, string> {
  const folders = {
    XDG_CACHE_HOME: 'xdg',
    npm_config_cache: 'npm',
    COREPACK_HOME: 'corepack',
    PNPM_HOME: 'pnpm',
    YARN_CACHE_FOLDER: 'yarn',
    YARN_GLOBAL_FOLDER: 'yarn-global',
    BUN_INSTALL_CACHE_DIR: 'bun',
    DENO_DIR: 'deno',
    PIP_CACHE_DIR: 'pip',
    UV_CACHE_DIR: 'uv',
    POETRY_CACHE_DIR: 'poetry',
    PRE_COMMIT_HOME: 'pre-commit',
    GOPATH: 'go',
    GOMODCACHE: 'go-modules',
    GOCACHE: 'go-build',
    CARGO_HOME: 'cargo',
    CCACHE_DIR: 'ccache',
    NUGET_PACKAGES: 'nuget',
    NUGET_HTTP_CACHE_PATH: 'nuget-http',
    DOTNET_CLI_HOME: 'dotnet',
    BUNDLE_USER_CACHE: 'bundler',
    GEM_HOME: 'gems',
    GEM_SPEC_CACHE: 'gem-specs',
    COMPOSER_CACHE_DIR: 'composer',
    // These hold a link to the workspace's settings. Gradle also passes its locks over a loopback that is not shared.
    COMPOSER_HOME: `${workspace}/composer`,
    GRADLE_USER_HOME: `${workspace}/gradle`,
    MAVEN_USER_HOME: `${workspace}/.m2`,
  };
  const { MAVEN_OPTS = '', GEM_HOME, GEM_PATH } = env;
  const installed = `-Dmaven.repo.local.tail=${join(homedir(), '.m2/repository')}`;
  return {
    ...Object.fromEntries(Object.entries(folders).map(([name, folder]) => [name, join(cache, folder)])),
    // What the user has installed is still found. The final colon stands for Ruby's own folders.
    MAVEN_OPTS: `${MAVEN_OPTS} -Duser.home=${join(cache, workspace)} ${installed}`,
    ...(GEM_HOME !== undefined && { GEM_PATH: `${[GEM_HOME, GEM_PATH].filter(Boolean).join(':')}:` }),
  };
}
