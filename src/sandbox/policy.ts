// One policy for agents' shells, set-up and gates.
import { join } from 'node:path';
import { credentialStores } from './credentials.ts';

/** The `sandbox` section of the config, with `allow_write` as absolute paths. */
export interface SandboxSettings {
  enabled: boolean;
  allow_domains: string[];
  allow_write: string[];
  allow_unix_sockets: boolean;
}

/** What a confined process may do. Everything that is not hidden can be read. */
export interface Confinement {
  write: string[];
  /** Exceptions to `write`. */
  readOnly: string[];
  hidden: string[];
  /** Exceptions to `hidden`. */
  visible: string[];
  domains: string[];
  unixSockets: boolean;
}

const SYSTEM_FILES = ['/usr', '/bin', '/sbin', '/lib', '/lib64', '/etc/alternatives', '/etc/ld.so.cache'];

/** For anything that runs a project's code. `repo` is the user's checkout, whose secrets and socket are hidden too. */
export function projectConfinement(settings: SandboxSettings, repo: string, write: string[]): Confinement {
  return {
    write: [...write, ...settings.allow_write],
    readOnly: [],
    hidden: [...credentialStores(), ...['.env', '.atari', '.git/config'].map((name) => join(repo, name))],
    visible: [],
    domains: settings.allow_domains,
    unixSockets: settings.allow_unix_sockets,
  };
}

/** For atari's own git commands in a workspace, where an agent's settings could make git run anything. */
export function gitConfinement(workspace: string): Confinement {
  return { write: [workspace], readOnly: [], hidden: credentialStores(), visible: [], domains: [], unixSockets: false };
}

/** For a shell that studies untrusted code: it sees that code, its scratch folder and the system's programs. */
export function readerConfinement(folder: string, scratch: string): Confinement {
  const visible = [folder, scratch, ...SYSTEM_FILES];
  return { write: [], readOnly: [folder], hidden: ['/'], visible, domains: [], unixSockets: false };
}

/** Points package managers at a cache of our own, since the user's caches are read-only in the sandbox. */
export function cacheVariables(cache: string): Record<string, string> {
  const folders = {
    XDG_CACHE_HOME: 'xdg',
    npm_config_cache: 'npm',
    COREPACK_HOME: 'corepack',
    PNPM_HOME: 'pnpm',
    YARN_CACHE_FOLDER: 'yarn',
    YARN_GLOBAL_FOLDER: 'yarn-global',
    BUN_INSTALL_CACHE_DIR: 'bun',
    PIP_CACHE_DIR: 'pip',
    UV_CACHE_DIR: 'uv',
    POETRY_CACHE_DIR: 'poetry',
    GOPATH: 'go',
    GOMODCACHE: 'go-modules',
    GOCACHE: 'go-build',
    CARGO_HOME: 'cargo',
    GRADLE_USER_HOME: 'gradle',
  };
  return Object.fromEntries(Object.entries(folders).map(([name, folder]) => [name, join(cache, folder)]));
}
