// The user's own Codex: where it is, whether it is new enough, and what its settings say about secrets.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'smol-toml';
import * as z from 'zod';
import { codexHome } from '../../sandbox/credentials.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { findOnPath } from '../../support/paths.ts';

/** We use parts of its protocol that are marked as experimental, as this version has them. */
const OLDEST_VERSION = '0.177.0';
const INSTALL = '`npm install -g @openai/codex@latest`';

const ProviderEntry = z.object({
  env_key: z.string().optional(),
  env_http_headers: z.record(z.string(), z.string()).default({}),
});
const SettingsFile = z.object({
  model_providers: z.record(z.string(), ProviderEntry).default({}),
  mcp_servers: z.record(z.string(), z.object({ command: z.string().optional() })).default({}),
});

export interface CodexInstallation {
  program: string;
  /** Holds the program and all that it needs. */
  folder: string;
  /** The variables that Codex logs in with, whatever their names look like. */
  loginVariables: string[];
  /** The MCP servers that Codex would start on this machine. */
  localServers: string[];
}

export function findCodex(): CodexInstallation {
  const found = findOnPath('codex');
  if (found === undefined)
    throw new UsageError(`Codex is not installed: there is no \`codex\` on PATH. Install it with ${INSTALL}.`);
  // A version manager's stand-in tells by its own name what to run.
  const real = realpathSync(found);
  const program = /\/codex[^/]*$/.test(real) ? real : found;
  const { model_providers, mcp_servers } = readSettings(join(codexHome(), 'config.toml'));
  const keys = Object.values(model_providers).flatMap(({ env_key, env_http_headers }) => [
    ...(env_key === undefined ? [] : [env_key]),
    ...Object.values(env_http_headers),
  ]);
  return {
    program,
    // npm puts the binary into a package beside that of its launcher.
    folder: /^.*?\/node_modules(?=\/)/.exec(program)?.[0] ?? dirname(program),
    loginVariables: ['CODEX_API_KEY', 'CODEX_ACCESS_TOKEN', ...keys],
    localServers: Object.keys(mcp_servers).filter((name) => mcp_servers[name]?.command !== undefined),
  };
}

/** Gives the version in `text`, which is how Codex introduces itself. */
export function requireVersion(text: string): string {
  const version = /\d+\.\d+\.\d+/.exec(text)?.[0] ?? 'of unknown version';
  if (/^\d/.test(version) && version.localeCompare(OLDEST_VERSION, 'en', { numeric: true }) >= 0) return version;
  throw new UsageError(
    `Codex ${version} is too old: atari needs ${OLDEST_VERSION} or later. Update it with ${INSTALL}.`,
  );
}

function readSettings(path: string): z.output<typeof SettingsFile> {
  try {
    return SettingsFile.parse(existsSync(path) ? parse(readFileSync(path, 'utf8').replace(/^\uFEFF/, '')) : {});
  } catch (error) {
    // The further lines quote the file, which may hold a key.
    const problem = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error).split('\n')[0];
    throw new UsageError(`Codex's settings in ${path} cannot be read: ${problem}`);
  }
}
