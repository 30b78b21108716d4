// Puts a confinement into Claude Code's terms.
import type { SandboxSettings } from '@anthropic-ai/claude-agent-sdk';
import { type Access, shellPreamble } from '../../sandbox/access.ts';
import { type Confinement, machine, readablePaths } from '../../sandbox/policy.ts';
import { isWithin } from '../../support/paths.ts';
import { shellQuote } from '../../support/text.ts';

export function sandboxOptions(confinement: Confinement, withheldVariables: string[]): SandboxSettings {
  const isOnline = confinement.domains.length > 0;
  return {
    enabled: true,
    failIfUnavailable: true,
    autoAllowBashIfSandboxed: true,
    allowUnsandboxedCommands: false,
    enableWeakerNestedSandbox: machine.sharesProc,
    // On macOS, Go and pip check certificates through trustd.
    enableWeakerNetworkIsolation: isOnline,
    filesystem: {
      allowWrite: confinement.write,
      denyWrite: confinement.readOnly,
      denyRead: confinement.hidden,
      allowRead: readablePaths(confinement),
    },
    network: {
      allowedDomains: confinement.domains,
      strictAllowlist: true,
      allowAllUnixSockets: confinement.unixSockets,
      // These two count on macOS only, where binding also opens this machine's own servers.
      allowUnixSockets: confinement.write,
      allowLocalBinding: confinement.write.length > 0,
    },
    credentials: { envVars: withheldVariables.map((name) => ({ name, mode: 'deny' })) },
  };
}

/**
 * Read, Grep and Glob run outside the sandbox, in the process whose environment holds the login. A rule can have no
 * exceptions, so a hidden folder with visible parts is left to `refuseRead`.
 */
export function readRules(confinement: Confinement): string[] {
  const readable = readablePaths(confinement);
  const closed = confinement.hidden.filter((hidden) => !readable.some((path) => isWithin(path, hidden)));
  return [...closed, '/proc'].flatMap((path) => [`Read(/${path})`, `Read(/${path}/**)`]);
}

/** Runs before every command, after the user's shell profile, and with the sandbox off too. */
export function shellStartScript(withheld: string[], bin: string, access: Access | undefined): string {
  return [
    ...withheld.filter((name) => /^\w+$/.test(name)).map((name) => `unset ${name}`),
    ...Object.entries(access?.shellEnv ?? {}).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    access === undefined ? '' : shellPreamble(access),
    `export PATH=${shellQuote(bin)}:"$PATH"\n`,
  ].join('\n');
}
