// All that a project's code is given in one workspace: the same for an agent's shell, set-up, gates and hooks.
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { readPackageFile } from '../support/package-files.ts';
import { type Confinement, projectConfinement, type SandboxSettings } from './policy.ts';
import { bringRegistries, registryVariables } from './registries.ts';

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
  return confinement === undefined ? '' : readPackageFile('src/sandbox/preamble.sh');
}

export function projectAccess({ sandbox, repo, tree, cache }: AccessRequest): Access {
  const givenVariables = sandbox.allow_env;
  const open = { checkout: repo, givenVariables, shellEnv: registryVariables(givenVariables) };
  if (!sandbox.enabled) return { ...open, confinement: undefined };
  const registries = bringRegistries(repo, dirname(tree), givenVariables);
  const domains = [...new Set([...sandbox.allow_domains, ...registries.hosts])];
  const base = projectConfinement({ ...sandbox, allow_domains: domains }, repo, [tree, cache]);
  const programs = process.platform === 'darwin' ? [writeMktemp(dirname(tree))] : [];
  return {
    ...open,
    confinement: {
      ...base,
      hidden: [...base.hidden, ...registries.hidden],
      visible: [...base.visible, ...registries.visible, ...programs],
    },
    shellEnv: {
      ...open.shellEnv,
      ...cacheVariables(cache, basename(dirname(tree))),
      ...registries.variables,
      ATARI_SETTINGS: dirname(tree),
      ATARI_PORTS: process.platform === 'linux' ? base.ports.join(' ') : '',
    },
  };
}

/** Gives the folder that holds it, which the preamble puts on PATH. */
function writeMktemp(settings: string): string {
  const folder = join(settings, 'bin');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'mktemp'), readPackageFile('src/sandbox/mktemp.sh'), { mode: 0o700 });
  return folder;
}

/** Points package managers at a cache of our own, since the user's caches are read-only in the sandbox. */
function cacheVariables(cache: string, workspace: string): Record<string, string> {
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
    GOPATH: 'go',
    GOMODCACHE: 'go-modules',
    GOCACHE: 'go-build',
    CARGO_HOME: 'cargo',
    CCACHE_DIR: 'ccache',
    NUGET_PACKAGES: 'nuget',
    NUGET_HTTP_CACHE_PATH: 'nuget-http',
    DOTNET_CLI_HOME: 'dotnet',
    BUNDLE_USER_CACHE: 'bundler',
    GEM_SPEC_CACHE: 'gem-specs',
    COMPOSER_CACHE_DIR: 'composer',
    // These hold a link to the workspace's settings. Gradle also passes its locks over a loopback that is not shared.
    COMPOSER_HOME: `${workspace}/composer`,
    GRADLE_USER_HOME: `${workspace}/gradle`,
    MAVEN_USER_HOME: `${workspace}/.m2`,
  };
  const maven = `-Duser.home=${join(cache, workspace)}`;
  return {
    ...Object.fromEntries(Object.entries(folders).map(([name, folder]) => [name, join(cache, folder)])),
    MAVEN_OPTS: `${process.env.MAVEN_OPTS ?? ''} ${maven}`,
  };
}
