// The one way out of the sandbox for set-up and gates: a proxy that admits the allowed domains.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SandboxManager, type SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import { getJavaProxyAgentJarPathAsync } from '@anthropic-ai/sandbox-runtime/dist/sandbox/java-proxy-agent.js';
import { openScope } from './scope.ts';

export interface ProxyAddress {
  httpSocketPath?: string;
  socksSocketPath?: string;
  httpProxyPort?: number;
  socksProxyPort?: number;
  proxyAuthToken?: string;
  /** Makes Java programs use the proxy. */
  javaAgentJarPath?: string;
}

export interface ProxyUse {
  address: ProxyAddress;
  /** Ends the use, and gives the hosts that were refused meanwhile, to any command. */
  release(): string[];
}

const refusedHosts = new Set<Set<string>>();
let started: Promise<SandboxRuntimeConfig> | undefined;

export async function useProxy(domains: string[]): Promise<ProxyUse> {
  started ??= start();
  const config = await started;
  SandboxManager.updateConfig({ ...config, network: { allowedDomains: domains, deniedDomains: [] } });
  const refused = new Set<string>();
  refusedHosts.add(refused);
  return {
    address: {
      httpSocketPath: SandboxManager.getLinuxHttpSocketPath(),
      socksSocketPath: SandboxManager.getLinuxSocksSocketPath(),
      httpProxyPort: SandboxManager.getProxyPort(),
      socksProxyPort: SandboxManager.getSocksProxyPort(),
      proxyAuthToken: SandboxManager.getProxyAuthToken(),
      javaAgentJarPath: (await getJavaProxyAgentJarPathAsync()) ?? undefined,
    },
    release: () => {
      refusedHosts.delete(refused);
      return [...refused];
    },
  };
}

export async function closeProxy(): Promise<void> {
  started = undefined;
  await SandboxManager.reset();
}

async function start(): Promise<SandboxRuntimeConfig> {
  // The library starts socat as our child. Through this wrapper it is marked, and so ends when atari dies.
  const { folder, mark } = openScope();
  const socatPath = join(folder, 'socat');
  writeFileSync(socatPath, `#!/bin/sh\nATARI_JOB=${mark.ATARI_JOB} exec socat "$@"\n`, { mode: 0o700 });
  const config = {
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
    ripgrep: { command: 'true' },
    socatPath,
  };
  process.on('newListener', dropSignalHandler);
  await SandboxManager.initialize(config, async ({ host }) => {
    for (const refused of refusedHosts) refused.add(host);
    return false;
  }).finally(() => process.off('newListener', dropSignalHandler));
  return config;
}

/** The library would reset itself on a signal. While it is starting, that loses a socat, and atari could never exit. */
function dropSignalHandler(event: string | symbol, listener: () => void): void {
  if (event === 'SIGINT' || event === 'SIGTERM') process.nextTick(() => process.off(event, listener));
}
