// The few things that atari itself needs from Claude Code's own files.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { claudeConfigFolder } from '../../sandbox/credentials.ts';

export const CREDENTIAL_HELPERS = ['apiKeyHelper', 'awsAuthRefresh', 'awsCredentialExport', 'gcpAuthRefresh'];

const Settings = z.looseObject({ env: z.record(z.string(), z.coerce.string()).catch({}) });
const McpServers = z.record(z.string(), z.unknown()).catch({});
const ClaudeRecord = z.object({
  oauthAccount: z.unknown().optional(),
  primaryApiKey: z.unknown().optional(),
  mcpServers: McpServers,
  projects: z.record(z.string(), z.object({ mcpServers: McpServers })).catch({}),
});

/** From the user's own `settings.json`, never a project's. */
export function readGlobalSettings(): { env: Record<string, string>; helpers: Record<string, string> } {
  const settings = Settings.parse(readJson(join(claudeConfigFolder(), 'settings.json')));
  const helpers = CREDENTIAL_HELPERS.flatMap((name) =>
    typeof settings[name] === 'string' ? [[name, settings[name]]] : [],
  );
  return { env: settings.env, helpers: Object.fromEntries(helpers) as Record<string, string> };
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
