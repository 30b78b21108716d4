// One policy for agents' shells, set-up and gates.
import { existsSync, realpathSync } from 'node:fs';
import { isWithin } from '../support/paths.ts';
import { credentialStores } from './credentials.ts';
import { privateFolders } from './private-folders.ts';

/** The `sandbox` section of the config, with `allow_read` and `allow_write` as absolute paths. */
export interface SandboxSettings {
  enabled: boolean;
  allow_domains: string[];
  allow_ports: number[];
  allow_env: string[];
  allow_read: string[];
  allow_write: string[];
  allow_unix_sockets: boolean;
}

/** What a confined process may do. Everything that is not hidden can be read. */
export interface Confinement {
  write: string[];
  /** Exceptions to `write`. */
  readOnly: string[];
  hidden: string[];
  /** Exceptions to `hidden`, as `write` is. Of two paths that hold a file, the longer decides. */
  visible: string[];
  /**
   * On Linux, a hidden file that also exists below this folder, by its real path, reads as that file. Yarn and Cargo
   * give up when they find a settings file that cannot be read.
   */
  standIns?: string;
  domains: string[];
  /** This machine's own TCP ports that can be reached. */
  ports: number[];
  unixSockets: boolean;
}

const SYSTEM_FILES = {
  linux: ['/usr', '/bin', '/sbin', '/lib', '/lib64', '/etc/alternatives', '/etc/ld.so.cache'],
  darwin: [
    ['/usr', '/bin', '/sbin', '/dev', '/System/Library', '/System/Cryptexes', '/System/Volumes/Preboot/Cryptexes'],
    ['/Library/Apple', '/Library/Developer/CommandLineTools', '/private/var/db/dyld', '/private/var/select'],
    ['/opt/homebrew/bin', '/opt/homebrew/lib', '/opt/homebrew/opt', '/opt/homebrew/Cellar'],
  ].flat(),
};
const LOCAL_SERVICE = /^(?:localhost|127\.0\.0\.1|\[::1\]):(\d+)$/;
const CLOSED = { domains: [], ports: [], unixSockets: false };

/** What `probeSandbox` has found out about this machine. */
export const machine = {
  /** A container that masks parts of /proc cannot mount another, so the sandbox shows the container's own. */
  sharesProc: false,
};

/**
 * For anything that runs a project's code. Of `repo`, the user's checkout, it sees only what git and Claude need.
 * `more` are further files with secrets, and further files that tools need.
 */
export function projectConfinement(
  settings: SandboxSettings,
  repo: string,
  write: string[],
  more: Pick<Confinement, 'hidden' | 'visible'> = { hidden: [], visible: [] },
): Confinement {
  const folders = privateFolders(repo);
  // A store may be a link into a folder of dot files.
  const listed = [...credentialStores(), ...more.hidden];
  const stores = [...new Set([...listed, ...listed.filter(existsSync).map((path) => realpathSync(path))])];
  const named = settings.allow_domains.flatMap((host) => LOCAL_SERVICE.exec(host)?.[1] ?? []).map(Number);
  const ports = [...new Set([...settings.allow_ports, ...named])];
  const local = ports.flatMap((port) => [`localhost:${port}`, `127.0.0.1:${port}`]);
  const tools = [...folders.visible, ...more.visible].filter((path) => !stores.some((store) => isWithin(path, store)));
  const opened = [...settings.allow_read, ...settings.allow_write];
  return {
    write: [...write, ...settings.allow_write],
    readOnly: [],
    hidden: [...stores, ...folders.hidden.filter((path) => !opened.includes(path))],
    visible: [...tools, ...settings.allow_read],
    domains: [...new Set([...settings.allow_domains, ...local])],
    ports,
    unixSockets: settings.allow_unix_sockets,
  };
}

/** On macOS, a folder that can be written inside a hidden one is not readable by that alone. */
export function readablePaths({ visible, write }: Confinement): string[] {
  return [...visible, ...write];
}

/** The hidden path that keeps a confined process from reading `path`, a real path. */
export function hiddenBy(confinement: Confinement, path: string): string | undefined {
  const opened = readablePaths(confinement).filter((folder) => isWithin(path, folder));
  return confinement.hidden.find((folder) => isWithin(path, folder) && !opened.some((open) => isWithin(open, folder)));
}

/** For atari's own git commands in a workspace, where an agent's settings could make git run anything. */
export function gitConfinement(workspace: string): Confinement {
  return { write: [workspace], readOnly: [], hidden: credentialStores(), visible: [], ...CLOSED };
}

/** For a shell that studies untrusted code: it sees that code, its scratch folder and the system's programs. */
export function readerConfinement(folder: string, scratch: string): Confinement {
  const visible = [folder, scratch, ...SYSTEM_FILES[process.platform === 'darwin' ? 'darwin' : 'linux']];
  return { write: [], readOnly: [folder], hidden: ['/'], visible, ...CLOSED };
}
