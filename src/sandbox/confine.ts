import { existsSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import {
  cleanupBwrapMountPoints,
  wrapCommandWithSandboxLinux,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js';
import { findOnPath } from '../support/paths.ts';
import { type ProcessOptions, type ProcessResult, runProcess } from '../support/process.ts';
import { ownSocketsPrefix } from './own-sockets.ts';
import { type Confinement, machine, readablePaths } from './policy.ts';
import type { ProxyAddress } from './proxy.ts';

const DEVICES = ['/dev/null', '/dev/stdout', '/dev/stderr', '/dev/tty'];

/** Wrapping starts two processes. A workspace's git commands are always wrapped alike, so they reuse the result. */
const offlineWrappers = new Map<string, Promise<string>>();
/** Each reader's scratch folder makes a new one, so those that were unused for longest are dropped. */
const KEPT_WRAPPERS = 512;

/**
 * Runs a shell command under a confinement, or plainly without one. It has no network unless it is given a proxy.
 * The library's manager would tie every command to its proxy; saving an agent's work must not depend on that.
 */
export async function runConfined(
  command: string,
  confinement: Confinement | undefined,
  options: ProcessOptions & { proxy?: ProxyAddress },
): Promise<ProcessResult> {
  if (confinement === undefined) return runProcess('sh', ['-c', command], options);
  // The command travels in the environment, so that it reaches `sh` exactly as written.
  const run = (wrapper: string): Promise<ProcessResult> =>
    runProcess('sh', ['-c', wrapper], { ...options, env: { ...options.env, ATARI_COMMAND: command } });
  // The library would pass this one on from our own environment, also when it is withheld.
  const unsetEnvVars = options.env?.JAVA_TOOL_OPTIONS === undefined ? ['JAVA_TOOL_OPTIONS'] : [];
  if (options.proxy !== undefined)
    return run(await wrap(confinement, { ...options.proxy, unsetEnvVars })).finally(() => cleanupBwrapMountPoints());
  // Only paths that exist are hidden.
  const key = JSON.stringify([machine, { ...confinement, hidden: confinement.hidden.filter(existsSync) }]);
  const wrapper = offlineWrappers.get(key) ?? wrap(confinement).finally(() => cleanupBwrapMountPoints());
  offlineWrappers.delete(key);
  offlineWrappers.set(key, wrapper);
  for (const old of [...offlineWrappers.keys()].slice(0, -KEPT_WRAPPERS)) offlineWrappers.delete(old);
  wrapper.catch(() => offlineWrappers.delete(key));
  return run(await wrapper);
}

/** The shell line that runs `$ATARI_COMMAND` under a confinement. */
export async function wrap(
  confinement: Confinement,
  proxy?: ProxyAddress & { unsetEnvVars?: string[] },
  platform = process.platform,
): Promise<string> {
  // Only a project's own commands, which have the proxy, need sockets.
  const guard = proxy && platform === 'linux' ? ownSocketsPrefix(confinement) : undefined;
  const rules = {
    command: `exec ${guard ?? ''} sh -c "$ATARI_COMMAND"`,
    // The library's script for the proxy needs bash.
    binShell: proxy === undefined ? 'sh' : 'bash',
    needsNetworkRestriction: true,
    readConfig: { denyOnly: confinement.hidden, allowWithinDeny: readablePaths(confinement) },
    writeConfig: { allowOnly: [...DEVICES, ...confinement.write], denyWithinAllow: confinement.readOnly },
    allowAllUnixSockets: confinement.unixSockets || guard !== undefined,
    allowGitConfig: true,
    ...proxy,
  };
  if (platform !== 'darwin') {
    // The library would search atari's own folder for files to protect, and none of that is writable anyway.
    const ripgrepConfig = { command: 'true' };
    const maskedFileBinds = standInsOf(confinement);
    const isReplaced = (path: string): boolean => maskedFileBinds.some((bind) => bind.hidden === path);
    return wrapCommandWithSandboxLinux({
      ...rules,
      readConfig: { ...rules.readConfig, denyOnly: confinement.hidden.filter((path) => !isReplaced(path)) },
      maskedFileBinds,
      ripgrepConfig,
      // The library's own search gives up after a second, and then leaves user namespaces open.
      bwrapPath: findOnPath('bwrap'),
      enableWeakerNestedSandbox: machine.sharesProc,
    });
  }
  const { wrapCommandWithSandboxMacOS } = await import(
    '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js'
  );
  // The library bans writes to `.vscode` and the like at any depth below our current folder, which may hold the
  // workspaces. A real change of folder would be seen by file operations that are under way.
  const cwd = process.cwd.bind(process);
  process.cwd = () => '/var/empty';
  try {
    return wrapCommandWithSandboxMacOS({
      ...rules,
      ...(proxy && {
        allowLocalBinding: true,
        allowUnixSockets: confinement.write,
        // Go and pip check certificates through trustd.
        enableWeakerNetworkIsolation: true,
      }),
    });
  } finally {
    process.cwd = cwd;
  }
}

function standInsOf({ hidden, standIns }: Confinement): { hidden: string; realPath: string; fakePath: string }[] {
  if (standIns === undefined) return [];
  return hidden.filter(existsSync).flatMap((path) => {
    const realPath = realpathSync(path);
    const fakePath = join(standIns, realPath);
    return statSync(fakePath, { throwIfNoEntry: false })?.isFile() ? [{ hidden: path, realPath, fakePath }] : [];
  });
}
