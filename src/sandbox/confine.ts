import { existsSync } from 'node:fs';
import {
  cleanupBwrapMountPoints,
  wrapCommandWithSandboxLinux,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js';
import { type ProcessOptions, type ProcessResult, runProcess } from '../support/process.ts';
import type { Confinement } from './policy.ts';
import type { ProxyAddress } from './proxy.ts';

const DEVICES = ['/dev/null', '/dev/stdout', '/dev/stderr', '/dev/tty'];

/** Wrapping starts two processes. A workspace's git commands are always wrapped alike, so they reuse the result. */
const offlineWrappers = new Map<string, Promise<string>>();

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
  if (options.proxy !== undefined)
    return run(await wrap(confinement, options.proxy)).finally(() => cleanupBwrapMountPoints());
  // Only paths that exist are hidden.
  const key = JSON.stringify({ ...confinement, hidden: confinement.hidden.filter((path) => existsSync(path)) });
  const wrapper = offlineWrappers.get(key) ?? wrap(confinement).finally(() => cleanupBwrapMountPoints());
  offlineWrappers.set(key, wrapper);
  wrapper.catch(() => offlineWrappers.delete(key));
  return run(await wrapper);
}

async function wrap(confinement: Confinement, proxy?: ProxyAddress): Promise<string> {
  const rules = {
    command: 'exec sh -c "$ATARI_COMMAND"',
    // The library's script for the proxy needs bash.
    binShell: proxy === undefined ? 'sh' : 'bash',
    needsNetworkRestriction: true,
    readConfig: { denyOnly: confinement.hidden, allowWithinDeny: confinement.visible },
    writeConfig: { allowOnly: [...DEVICES, ...confinement.write], denyWithinAllow: confinement.readOnly },
    allowAllUnixSockets: confinement.unixSockets,
    allowLocalBinding: true,
    allowGitConfig: true,
    // The library would search atari's own folder for files to protect, and none of that is writable anyway.
    ripgrepConfig: { command: 'true' },
    ...proxy,
  };
  if (process.platform !== 'darwin') return wrapCommandWithSandboxLinux(rules);
  const { wrapCommandWithSandboxMacOS } = await import(
    '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js'
  );
  return wrapCommandWithSandboxMacOS(rules);
}
