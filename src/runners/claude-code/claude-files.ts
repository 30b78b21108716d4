// The few things that atari itself needs from Claude Code's own files.
import { existsSync, globSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { claudeConfigFolder } from '../../sandbox/credentials.ts';

export const CREDENTIAL_HELPERS = ['apiKeyHelper', 'awsAuthRefresh', 'awsCredentialExport', 'gcpAuthRefresh'];

const MANAGED_FOLDER = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

const Texts = z.record(z.string(), z.coerce.string()).catch({});
const Settings = z.looseObject({ env: Texts, modelOverrides: Texts });
const McpServers = z.record(z.string(), z.unknown()).catch({});
const ClaudeRecord = z.object({
  oauthAccount: z.unknown().optional(),
  primaryApiKey: z.unknown().optional(),
  mcpServers: McpServers,
  projects: z.record(z.string(), z.object({ mcpServers: McpServers })).catch({}),
});

export interface GlobalSettings {
  /** From the user's own `settings.json`. */
  env: Record<string, string>;
  /** From the administrator's files. Claude Code sets these over all others. */
  managedEnv: Record<string, string>;
  helpers: Record<string, string>;
  modelOverrides: Record<string, string>;
}

/** From the user's and the administrator's settings, never a project's. */
export function readGlobalSettings(): GlobalSettings {
  const read = (path: string): z.infer<typeof Settings> => Settings.parse(readJson(path));
  const own = read(join(claudeConfigFolder(), 'settings.json'));
  const dropIns = existsSync(MANAGED_FOLDER)
    ? globSync('managed-settings.d/*.json', { cwd: MANAGED_FOLDER }).sort()
    : [];
  const managed = ['managed-settings.json', ...dropIns].map((name) => read(join(MANAGED_FOLDER, name)));
  const helpers = [own, ...managed].flatMap((settings) =>
    CREDENTIAL_HELPERS.flatMap((name) => (typeof settings[name] === 'string' ? [[name, settings[name]]] : [])),
  );
  return {
    env: own.env,
    managedEnv: Object.fromEntries(managed.flatMap(({ env }) => Object.entries(env))),
    helpers: Object.fromEntries(helpers) as Record<string, string>,
    modelOverrides: Object.fromEntries([own, ...managed].flatMap((each) => Object.entries(each.modelOverrides))),
  };
}

/** `.claude.json`: the account, and the MCP servers that the user added. */
export function readClaudeRecord(): z.infer<typeof ClaudeRecord> {
  return ClaudeRecord.parse(readJson(join(process.env.CLAUDE_CONFIG_DIR || homedir(), '.claude.json')));
}

/** A broken file counts as empty here: it is Claude Code's to report, which it does when a session starts. */
function readJson(path: string): object {
  try {
    return existsSync(path) ? { ...(JSON.parse(new TextDecoder().decode(readFileSync(path))) as object) } : {};
  } catch {
    return {};
  }
}
