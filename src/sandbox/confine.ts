import {
  cleanupBwrapMountPoints,
  wrapCommandWithSandboxLinux,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js';
import { type ProcessOptions, type ProcessResult, runProcess } from '../support/process.ts';
import type { Confinement } from './policy.ts';
import type { ProxyAddress } from './proxy.ts';

const DEVICES = ['/dev/null', '/dev/stdout', '/dev/stderr', '/dev/tty'];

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
  const wrap =
    process.platform === 'darwin'
      ? (await import('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js')).wrapCommandWithSandboxMacOS
      : wrapCommandWithSandboxLinux;
  const rules = {
    // The command travels in the environment, so that it reaches `sh` exactly as written.
    command: 'exec sh -c "$ATARI_COMMAND"',
    needsNetworkRestriction: true,
    readConfig: { denyOnly: confinement.hidden, allowWithinDeny: confinement.visible },
    writeConfig: { allowOnly: [...DEVICES, ...confinement.write], denyWithinAllow: confinement.readOnly },
    allowAllUnixSockets: confinement.unixSockets,
    allowLocalBinding: true,
    allowGitConfig: true,
    // The library would search atari's own folder for files to protect, and none of that is writable anyway.
    ripgrepConfig: { command: 'true' },
    ...options.proxy,
  };
  const wrapped = await wrap(rules);
  try {
    return await runProcess('sh', ['-c', wrapped], { ...options, env: { ...options.env, ATARI_COMMAND: command } });
  } finally {
    cleanupBwrapMountPoints();
  }
}
