import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { claudeConfigFolder, isCredential } from '../sandbox/credentials.ts';
import { UsageError } from '../support/errors.ts';
import type { Environment } from '../support/process.ts';
import { type GlobalSettings, readClaudeRecord, readGlobalSettings } from './claude-code/claude-files.ts';
import { type EnvFile, readEnvFile } from './env-file.ts';

export interface Login {
  mode: 'cloud' | 'gateway' | 'api_key' | 'oauth_token' | 'stored';
  /** Which variable or file decided it. */
  source: string;
  /** Laid over the agent's environment. Variables that must not reach it are undefined. */
  env: Environment;
  /** Claude settings that produce credentials, from the user's own and managed settings only. */
  helpers: Record<string, string>;
  /** What was set but takes no part, and why. Never a value. */
  ignored: string[];
  /** `ANTHROPIC_MODEL`. */
  model?: string;
  /** From the same settings: the provider's own name for a model. */
  modelOverrides: Record<string, string>;
  /** Managed settings give the base URL, so Claude Code uses no other. */
  hasManagedUrl: boolean;
  /** The `.env` that was read, which agents must not read. */
  envFile?: string;
}

export interface LoginOptions {
  env: Environment;
  cwd: string;
  allowApiKey: boolean;
  /** A plain folder under audit: a `.env` inside it is its data, not the user's choice. */
  untrustedFolder?: string;
}

const CLOUDS = ['BEDROCK', 'VERTEX', 'FOUNDRY', 'MANTLE', 'ANTHROPIC_AWS', 'ANTHROPIC_GOOGLE_CLOUD'].map(
  (name) => `CLAUDE_CODE_USE_${name}`,
);
const BASE_URL = 'ANTHROPIC_BASE_URL';
const TOKENS = {
  gateway: 'ANTHROPIC_AUTH_TOKEN',
  api_key: 'ANTHROPIC_API_KEY',
  oauth_token: 'CLAUDE_CODE_OAUTH_TOKEN',
};
const OPT_IN = 'AUDIT_ALLOW_API_KEY';
const VARIABLES = [...CLOUDS, BASE_URL, ...Object.values(TOKENS), 'ANTHROPIC_MODEL', OPT_IN];

/** Says which model a family such as `opus` stands for. */
const FAMILY_MODEL = /^ANTHROPIC_DEFAULT_\w+_MODEL$/;

const MODE_NAMES: Record<Login['mode'], string> = {
  cloud: 'a cloud provider',
  gateway: 'the server at ANTHROPIC_BASE_URL',
  api_key: 'an API key, billed by use',
  oauth_token: 'a subscription token',
  stored: "Claude Code's stored login",
};

export interface LoginVariables {
  file: EnvFile;
  settings: GlobalSettings;
  /** Whether keys that are billed by use may pay. */
  allowsKeys: boolean;
  find: (name: string) => { where: string } | undefined;
  value: (name: string) => string | undefined;
  isOn: (name: string) => boolean;
  /** A base URL from `.env` goes only with a token from the same file. */
  hasUrlFor: (url: string, token: string) => boolean;
}

/** Managed settings come first, then the environment, then `names` from `.env`, then the `env` of the user's own Claude settings. */
export async function readLoginVariables(options: LoginOptions, names: string[]): Promise<LoginVariables> {
  const file = await readEnvFile(options.cwd, [...names, OPT_IN], options.untrustedFolder);
  const settings = readGlobalSettings();
  const layers = [
    { where: 'managed settings', values: settings.managedEnv },
    { where: 'the environment', values: options.env },
    { where: '.env', values: file.values },
    { where: 'your Claude settings', values: settings.env },
  ];
  const find = (name: string): (typeof layers)[number] | undefined => layers.find(({ values }) => values[name]?.trim());
  const value = (name: string): string | undefined => find(name)?.values[name]?.trim();
  const isOn = (name: string): boolean => /^(1|true|yes|on)$/i.test(value(name) ?? '');
  const hasUrlFor = (url: string, token: string): boolean =>
    find(url) !== undefined && (find(url)?.where !== '.env' || find(token)?.where === '.env');
  return { file, settings, allowsKeys: options.allowApiKey || isOn(OPT_IN), find, value, isOn, hasUrlFor };
}

/** Decides who pays for Claude. */
export async function resolveLogin(options: LoginOptions): Promise<Login> {
  const { file, settings, allowsKeys, find, value, isOn, hasUrlFor } = await readLoginVariables(options, VARIABLES);
  const cloud = CLOUDS.find(isOn);
  let mode: Login['mode'] = 'stored';
  if (cloud !== undefined) mode = 'cloud';
  else if (value(TOKENS.gateway) && hasUrlFor(BASE_URL, TOKENS.gateway)) mode = 'gateway';
  else if (value(TOKENS.api_key) && (allowsKeys || settings.managedEnv[TOKENS.api_key])) mode = 'api_key';
  else if (value(TOKENS.oauth_token)) mode = 'oauth_token';
  const winner = mode === 'cloud' ? cloud : mode === 'stored' ? undefined : TOKENS[mode];
  const used = [winner, 'ANTHROPIC_MODEL', hasUrlFor(BASE_URL, winner ?? '') ? BASE_URL : undefined];

  const reasonFor = (name: string): string => {
    if (name === BASE_URL) return 'a base URL from .env is used only with a token from the same file';
    if (name === TOKENS.api_key && !allowsKeys) return 'it is billed by use, so it needs --allow-api-key';
    if (name === TOKENS.gateway && mode !== 'cloud') return `it needs a usable ${BASE_URL}`;
    return `${MODE_NAMES[mode]} comes first`;
  };
  const unused = [BASE_URL, ...Object.values(TOKENS)].filter((name) => value(name) && !used.includes(name));
  const ignored = [...file.ignored, ...unused.map((name) => `${name} in ${find(name)?.where}: ${reasonFor(name)}`)];
  const { apiKeyHelper, ...cloudHelpers } = settings.helpers;
  if (mode === 'stored' && apiKeyHelper === undefined && !hasStoredLogin()) throw missingLogin(ignored);

  // A session that obeys no settings still needs the user's region, proxy, models and the like.
  const routing = Object.entries({ ...settings.env, ...settings.managedEnv }).filter(
    ([name]) => (decidesLogin(name) || FAMILY_MODEL.test(name)) && (name in settings.managedEnv || !options.env[name]),
  );
  const chosen = VARIABLES.map((name) => [name, used.includes(name) ? value(name) : undefined]);
  return {
    mode,
    source: winner === undefined ? claudeConfigFolder() : `${winner} in ${find(winner)?.where}`,
    env: Object.fromEntries([...routing, ...chosen]) as Environment,
    helpers: mode === 'stored' ? settings.helpers : cloudHelpers,
    ignored,
    model: value('ANTHROPIC_MODEL'),
    modelOverrides: settings.modelOverrides,
    hasManagedUrl: BASE_URL in settings.managedEnv,
    envFile: file.path,
  };
}

/** Lines for `doctor` and `auth-check`. */
export function describeLogin(login: Login): string[] {
  return [
    `Login: ${login.mode} (${MODE_NAMES[login.mode]}), from ${login.source}`,
    ...(login.model === undefined ? [] : [`ANTHROPIC_MODEL forces the model ${login.model}`]),
    ...login.ignored.map((line) => `Ignored: ${line}`),
  ];
}

/** Whether a variable can redirect Claude Code's traffic or change who pays. */
export function decidesLogin(name: string): boolean {
  const routing = /^(ANTHROPIC_|AWS_|AZURE_|GOOGLE_|CLOUD_ML_|CLAUDE_CONFIG_DIR$)|^(HTTPS?|ALL|NO)_PROXY$/i;
  const claude = /^CLAUDE_CODE_.*(USE_|AUTH|BASE_URL|PROXY|CERT|PROVIDER|GATEWAY|CREDS|_DESCRIPTOR)/;
  const trust = /^(NODE_EXTRA_CA_CERTS|NODE_TLS_REJECT_UNAUTHORIZED|SSL_CERT_(FILE|DIR))$/;
  return !name.endsWith('_MODEL') && (isCredential(name) || [routing, claude, trust].some((kind) => kind.test(name)));
}

/** On macOS the tokens are in the keychain, and only the account is in a file. */
function hasStoredLogin(): boolean {
  const record = readClaudeRecord();
  return (
    existsSync(join(claudeConfigFolder(), '.credentials.json')) || Boolean(record.oauthAccount ?? record.primaryApiKey)
  );
}

function missingLogin(ignored: string[]): UsageError {
  const advice =
    'No login found. Log in with `claude auth login`, set CLAUDE_CODE_OAUTH_TOKEN (from `claude setup-token`), ' +
    'or set ANTHROPIC_API_KEY and pass --allow-api-key.';
  return new UsageError([advice, ...ignored.map((line) => `Ignored: ${line}`)].join('\n'));
}
