import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

/** Where atari keeps what must outlive a run: workspaces and audit stores. */
export function stateFolder(): string {
  return xdgFolder('XDG_STATE_HOME', '.local/state');
}

export function configFolder(): string {
  return xdgFolder('XDG_CONFIG_HOME', '.config');
}

function xdgFolder(variable: string, underHome: string): string {
  const chosen = process.env[variable] ?? '';
  return join(isAbsolute(chosen) ? chosen : join(homedir(), underHome), 'atari');
}
