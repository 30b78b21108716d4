// Turns a session's profile into options for the Agent SDK.
import { writeFileSync } from 'node:fs';
import type { Options, Settings } from '@anthropic-ai/claude-agent-sdk';
import { gitSettings, withoutGitLocation } from '../../git/git.ts';
import { type Confinement, readerConfinement } from '../../sandbox/policy.ts';
import type { Scope } from '../../sandbox/scope.ts';
import { withheldNames, withoutSecrets } from '../../sandbox/secrets.ts';
import type { Environment } from '../../support/process.ts';
import { shellQuote } from '../../support/text.ts';
import { CREDENTIAL_HELPERS } from './claude-files.ts';
import { decidesLogin, type Login } from '../login.ts';
import type { CoderProfile, ReaderProfile, SessionSpec } from '../session.ts';
import { shimFolders } from '../shims.ts';
import type { Site } from '../site.ts';
import { isAnthropicApi } from './route.ts';
import { openEditorSettings, readRules, sandboxOptions, shellStartScript } from './sandbox-options.ts';
import { shellFiles } from './user-commands.ts';
import type { UserSettings } from './user-settings.ts';

/** All that is fixed when the process starts. */
export interface Launch {
  spec: Omit<SessionSpec, 'prompt' | 'resume'>;
  site: Site;
  login: Login;
  /** Present for a coder. */
  user?: UserSettings;
}

/** These wait for a person, leave the workspace, or go on after the session has ended. */
const ATTENDED_TOOLS = [
  'AskUserQuestion',
  'EnterPlanMode',
  'ExitPlanMode',
  'EnterWorktree',
  'ScheduleWakeup',
  'Workflow',
];
/** Set when atari itself is started from a Claude Code session. */
const PARENT_SESSION = /^(CLAUDECODE|CLAUDE_PROJECT_DIR|CLAUDE_CODE_(ENTRYPOINT|SESSION_ID|SSE_PORT|RETRY_WATCHDOG))$/;
const READER_SHELL_VARIABLES =
  /^(PATH|HOME|LANG|LC_\w+|TERM|SHELL|TMPDIR|ATARI_JOB|CLAUDE_CODE_TMPDIR|\w+_(PROXY|proxy))$/;

/** Without `relayUrl`, Claude Code talks to the provider itself. */
export function buildOptions(launch: Launch, scope: Scope, relayUrl?: string): Options {
  const { spec, site, login } = launch;
  const inherited = Object.entries(withoutGitLocation(process.env)).filter(([name]) => !PARENT_SESSION.test(name));
  const env: Environment = {
    ...Object.fromEntries(inherited),
    ...login.env,
    ...(relayUrl !== undefined && { ANTHROPIC_BASE_URL: relayUrl }),
    // Otherwise it would take the relay for a gateway, and leave out what only Anthropic's own API offers.
    ...(relayUrl !== undefined && isAnthropicApi(login) && { _CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL: '1' }),
    ...scope.mark,
    TMPDIR: scope.folder,
    CLAUDE_CODE_TMPDIR: scope.scratch,
    // A session is over when its result arrives, so nothing may be left to finish in the background.
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
    CLAUDE_CODE_DISABLE_CRON: '1',
    ...(spec.answer && { MAX_STRUCTURED_OUTPUT_RETRIES: String(spec.answer.repairAttempts + 1) }),
  };
  return {
    cwd: site.cwd,
    model: spec.model,
    effort: spec.effort,
    maxTurns: spec.maxTurns,
    persistSession: spec.resumable,
    includePartialMessages: spec.streamText || relayUrl === undefined,
    outputFormat: spec.answer && { type: 'json_schema', schema: spec.answer.schema },
    verbatimPrompts: true,
    // Settings carry credentials, and other users of the machine can read a command line.
    settingsDelivery: 'initialize',
    ...(spec.profile.kind === 'coder'
      ? coderOptions(spec.profile, launch, scope, env)
      : readerOptions(spec.profile, launch, scope, env)),
  };
}

/** The confinement of a coder's shell and edits: the project's, and the folders of this session. */
export function coderConfinement({ site, login }: Launch, scope: Scope): Confinement | undefined {
  const base = site.project?.confinement;
  const hidden = login.envFile === undefined ? [] : [login.envFile];
  return (
    base && {
      ...base,
      write: [...base.write, scope.scratch, shimFolders(scope).requests],
      hidden: [...base.hidden, ...hidden],
    }
  );
}

function coderOptions(profile: CoderProfile, launch: Launch, scope: Scope, env: Environment): Options {
  const { site, login, user } = launch;
  const confinement = coderConfinement(launch, scope);
  const overlay = user?.overlay ?? {};
  const pinned = (user?.variables ?? []).filter(decidesLogin).map((name) => [name, env[name] ?? '']);
  // Of a variable that a settings file sets, only the name is known here.
  const inSettings = Object.fromEntries((user?.variables ?? []).map((name) => [name, 'unknown']));
  const secrets = withheldNames({ ...inSettings, ...env }, site.project?.givenVariables);
  const shell = shellFiles(scope);
  const shellVariables = { CLAUDE_ENV_FILE: shell.start, CLAUDE_CODE_SHELL_PREFIX: shell.prefix };
  const settings: Settings = {
    includeGitInstructions: user?.gitInstructions,
    ...overlay,
    ...Object.fromEntries(CREDENTIAL_HELPERS.map((name) => [name, login.helpers[name] ?? ''])),
    env: { ...overlay.env, ...(Object.fromEntries(pinned) as Record<string, string>), ...shellVariables },
    permissions: {
      ...overlay.permissions,
      allow: [...(overlay.permissions?.allow ?? []), 'mcp__atari', 'Bash(br:*)', 'Bash(bd:*)'],
      deny: [...(overlay.permissions?.deny ?? []), ...(confinement ? readRules(confinement) : [])],
    },
  };
  // The relay's address is Claude Code's alone. A command gets the one that a gate would.
  const { ANTHROPIC_BASE_URL: baseUrl } = withoutSecrets(process.env, site.project?.givenVariables);
  const start = [
    baseUrl === undefined ? 'unset ANTHROPIC_BASE_URL' : `export ANTHROPIC_BASE_URL=${shellQuote(baseUrl)}`,
    `[ ! -f ${shellQuote(shell.hookVariables)} ] || . ${shellQuote(shell.hookVariables)}`,
  ];
  writeFileSync(shell.start, shellStartScript(secrets, shimFolders(scope).bin, site.project, start));
  return {
    // Claude Code runs git in the workspace outside the sandbox, where a nested repository must not start a monitor.
    env: {
      ...env,
      ...(confinement && openEditorSettings(site.cwd, scope)),
      ...shellVariables,
      ...bashLimits(site.project?.commandTimeoutMs ?? 0, env),
      ...gitSettings({ 'core.fsmonitor': 'false' }),
    },
    projectConfigRoot: site.project?.configRoot,
    // What differs between workspaces goes into the first message, so that all workers share the provider's cache.
    systemPrompt: { type: 'preset', preset: 'claude_code', append: profile.instructions, excludeDynamicSections: true },
    // For bypassPermissions, which Claude Code refuses to root, every question is answered with yes instead.
    permissionMode: user?.permissionMode === 'auto' ? 'auto' : 'acceptEdits',
    disallowedTools: ATTENDED_TOOLS,
    mcpServers: user?.mcpServers,
    settings,
    sandbox: confinement ? sandboxOptions(confinement, secrets) : { enabled: false },
    // Otherwise the user's `sandbox.excludedCommands` would run unconfined.
    managedSettings: confinement && { sandbox: { allowManagedExcludedCommandsOnly: true } },
  };
}

/** A command may run as long as a gate, and never for less than Claude Code itself allows. */
function bashLimits(gateMs: number, env: Environment): Environment {
  return {
    BASH_DEFAULT_TIMEOUT_MS: env.BASH_DEFAULT_TIMEOUT_MS || String(Math.max(gateMs, 120_000)),
    BASH_MAX_TIMEOUT_MS: String(Math.max(gateMs, Number(env.BASH_MAX_TIMEOUT_MS) || 600_000)),
  };
}

function readerOptions(profile: ReaderProfile, { site, login }: Launch, scope: Scope, env: Environment): Options {
  const withheld = Object.keys(env).filter((name) => /^\w+$/.test(name) && !READER_SHELL_VARIABLES.test(name));
  return {
    env: {
      ...env,
      CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS: '1',
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
      CLAUDE_CODE_DISABLE_CLAUDE_MDS: '1',
      // A stage's model is part of its result, and a refusal is not to be worked round.
      CLAUDE_CODE_NO_MODEL_FALLBACK: '1',
      CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK: '1',
      CLAUDE_CODE_DISABLE_REFUSAL_RETRY: '1',
    },
    systemPrompt: profile.systemPrompt,
    tools: profile.tools,
    permissionMode: profile.permissionMode,
    settingSources: [],
    strictMcpConfig: true,
    settings: {
      ...login.helpers,
      modelOverrides: login.modelOverrides,
      permissions: {
        allow: ['mcp__atari', ...profile.tools.filter((tool) => tool === 'Bash')],
        deny: login.envFile === undefined ? [] : [`Read(/${login.envFile})`],
      },
    },
    sandbox: profile.tools.includes('Bash')
      ? sandboxOptions(readerConfinement(site.cwd, scope.scratch), withheld)
      : undefined,
  };
}
