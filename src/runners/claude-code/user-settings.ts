import { resolve } from 'node:path';
import {
  filterEscalatingDefaultMode,
  type McpServerConfig,
  resolveSettings,
  type Settings,
} from '@anthropic-ai/claude-agent-sdk';
import { readUserFile } from '../../support/files.ts';
import { readClaudeRecord } from './claude-files.ts';
import { unconfinableHook } from './user-commands.ts';

/** What a coder's session takes from the user's Claude configuration beyond what Claude Code loads by itself. */
export interface UserSettings {
  permissionMode: string | undefined;
  /** Every variable that some settings file sets. */
  variables: string[];
  /** Added for this project with `claude mcp add`. Claude Code looks these up by folder, and misses them in a clone. */
  mcpServers: Record<string, McpServerConfig>;
  /** From `--settings` in the extra arguments. Claude Code takes only one such value, so it is merged with ours. */
  overlay: Settings;
  /** The other extra arguments. */
  args: string[];
  /** Claude Code refuses to give a project with certain settings to a process that was started ahead. */
  allowsWarmStart: boolean;
  /** Off unless the user asks for them: atari makes the commit, and without them a session starts sooner. */
  gitInstructions: boolean;
  /** Their own `CLAUDE_CODE_SHELL_PREFIX`, which ours calls. */
  shellPrefix: string | undefined;
  /** Why no session can run with these settings. */
  problem: string | undefined;
  /** Changes when any settings file does. */
  stamp: string;
}

export async function readUserSettings(configRoot: string, extraArgs: string[]): Promise<UserSettings> {
  const resolved = await resolveSettings({ cwd: configRoot });
  const args = extraArgs.flatMap((arg) =>
    arg.startsWith('--settings=') ? ['--settings', arg.slice('--settings='.length)] : arg,
  );
  const at = args.indexOf('--settings');
  const overlay = at === -1 ? {} : readOverlay(args.splice(at, 2)[1] ?? '', configRoot);
  const projectKeys = resolved.sources
    .filter(({ source }) => source === 'project' || source === 'local')
    .flatMap(({ settings }) => Object.keys(settings));
  const record = readClaudeRecord();
  const mcpServers = (record.projects[configRoot]?.mcpServers ?? {}) as Record<string, McpServerConfig>;
  // A second copy of an MCP server, beside the running session's, might fail on a port or a lock.
  const servers = Object.keys({ ...record.mcpServers, ...mcpServers, ...resolved.effective.enabledPlugins });
  const startsServers = servers.length > 0 || args.some((arg) => /^--(mcp-config|plugin-dir)/.test(arg));
  const hookSources =
    (overlay.disableAllHooks ?? resolved.effective.disableAllHooks)
      ? []
      : [
          ...resolved.sources.filter(({ source }) => source !== 'managed'),
          { settings: overlay, path: 'claude.extra_args' },
        ];
  return {
    shellPrefix: { ...process.env, ...resolved.effective.env, ...overlay.env }.CLAUDE_CODE_SHELL_PREFIX,
    problem: hookSources
      .map(({ settings, path }) => unconfinableHook(settings, path ?? 'your Claude settings'))
      .find(Boolean),
    permissionMode: overlay.permissions?.defaultMode ?? filterEscalatingDefaultMode(resolved).permissions?.defaultMode,
    variables: Object.keys(resolved.effective.env ?? {}),
    mcpServers,
    overlay,
    args,
    allowsWarmStart:
      !startsServers && !projectKeys.some((key) => ['env', 'agent', 'model', 'fallbackModel'].includes(key)),
    gitInstructions: resolved.effective.includeGitInstructions ?? false,
    stamp: JSON.stringify(resolved.effective),
  };
}

function readOverlay(value: string, configRoot: string): Settings {
  const json = value.trimStart().startsWith('{') ? value : readUserFile(resolve(configRoot, value), 'settings file');
  if (json === undefined) throw new Error(`claude.extra_args names the settings file ${value}, which does not exist`);
  return JSON.parse(json) as Settings;
}
