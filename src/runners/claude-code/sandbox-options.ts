// Puts a confinement into Claude Code's terms.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxSettings } from '@anthropic-ai/claude-agent-sdk';
import { type Access, shellPreamble } from '../../sandbox/access.ts';
import { ownSocketsPrefix } from '../../sandbox/own-sockets.ts';
import { type Confinement, machine, readablePaths } from '../../sandbox/policy.ts';
import type { Scope } from '../../sandbox/scope.ts';
import { readPackageFile } from '../../support/package-files.ts';
import { isWithin } from '../../support/paths.ts';
import { shellQuote } from '../../support/text.ts';

/** A coder's, whose confinement can write, hold only together with its `shellStartScript`. */
export function sandboxOptions(confinement: Confinement, withheldVariables: string[]): SandboxSettings {
  const isCoder = confinement.write.length > 0;
  return {
    enabled: true,
    failIfUnavailable: true,
    autoAllowBashIfSandboxed: true,
    allowUnsandboxedCommands: false,
    enableWeakerNestedSandbox: machine.sharesProc,
    // On macOS, Go and pip check certificates through trustd.
    enableWeakerNetworkIsolation: isCoder,
    filesystem: {
      allowWrite: confinement.write,
      denyWrite: confinement.readOnly,
      denyRead: confinement.hidden,
      allowRead: readablePaths(confinement),
    },
    network: {
      allowedDomains: confinement.domains,
      strictAllowlist: true,
      allowAllUnixSockets: confinement.unixSockets || (isCoder && ownSocketsPrefix(confinement) !== undefined),
      // These two count on macOS only, where binding also opens this machine's own servers.
      allowUnixSockets: confinement.write,
      allowLocalBinding: isCoder,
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
export function shellStartScript(withheld: string[], bin: string, access: Access | undefined, more: string[]): string {
  const guard = access?.confinement && ownSocketsPrefix(access.confinement);
  const isSetBySandbox = (name: string): boolean => access?.confinement !== undefined && /_proxy$/i.test(name);
  // A guard applies to a new process, so the shell starts itself again behind it.
  const again = `"\${BASH:-$SHELL}" -c "\${BASH_EXECUTION_STRING:-\${ZSH_EXECUTION_STRING:?}}"`;
  return [
    ...(guard ? [`[ -n "\${ATARI_GUARDED-}" ] || ATARI_GUARDED=1 exec ${guard} ${again}`, 'unset ATARI_GUARDED'] : []),
    ...withheld.filter((name) => /^\w+$/.test(name) && !isSetBySandbox(name)).map((name) => `unset ${name}`),
    ...Object.entries(access?.shellEnv ?? {}).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    access === undefined ? '' : shellPreamble(access),
    ...more,
    `export PATH=${shellQuote(bin)}:"$PATH"\n`,
  ].join('\n');
}

/** Variables for Claude Code with which its shell can write a project's editor settings. */
export function openEditorSettings(workspace: string, scope: Scope): Record<string, string> {
  if (process.platform !== 'linux') return {};
  const folder = join(scope.folder, 'bwrap');
  const { PATH = '' } = process.env;
  mkdirSync(folder);
  // For its own git commands, Claude Code starts bwrap without an environment.
  const start = `#!/bin/sh\nPATH=${shellQuote(PATH)} workspace=${shellQuote(workspace)}\n`;
  writeFileSync(join(folder, 'bwrap'), start + readPackageFile('src/runners/claude-code/bwrap.sh'), { mode: 0o700 });
  return { PATH: `${folder}:${PATH}` };
}
