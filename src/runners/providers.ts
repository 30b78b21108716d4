// Where the api runner sends its requests, and who pays for them.
import { readValue } from '../config/fields.ts';
import { baseUrl as urlField, CLAUDE_PROVIDER, type PROVIDER_APIS } from '../config/providers.ts';
import type { Config } from '../config/schema.ts';
import { UsageError } from '../support/errors.ts';
import type { Environment } from '../support/process.ts';
import { type Login, type LoginOptions, readLoginVariables, resolveLogin } from './login.ts';
import type { Destination, ReaderProfile } from './session.ts';

const CLAUDE_URL = 'https://api.anthropic.com';
const DEFAULT_RETRIES = 10;
const SUBSCRIPTION_TOKEN = /sk-ant-o[ar]t/;

const BUILT_IN = new Map<string, { api: Provider['api']; url: string; urlVariable: string; keys: string[] }>([
  [
    'openai',
    {
      api: 'openai-responses',
      url: 'https://api.openai.com',
      urlVariable: 'OPENAI_BASE_URL',
      keys: ['OPENAI_API_KEY'],
    },
  ],
  [
    'google',
    {
      api: 'google',
      url: 'https://generativelanguage.googleapis.com',
      urlVariable: 'GOOGLE_GEMINI_BASE_URL',
      keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    },
  ],
]);

export interface Provider {
  name: string;
  api: (typeof PROVIDER_APIS)[number];
  baseUrl: string;
  /** Undefined for a server that asks for none. */
  key?: string;
  /** Which variable or file gave the key. */
  source: string;
  /** Sent with each request. They carry the key. */
  headers: Record<string, string>;
  /** Holds the proxy and the certificates. */
  env: Environment;
  /** Its own names for models. */
  modelOverrides?: Login['modelOverrides'];
  /** How often a request is sent again after a failure that may pass. */
  retries: number;
  /** The `.env` that was read, which agents must not read. */
  envFile?: string;
}

/** Who pays on this machine. Each rejects with a `UsageError` that says what is missing. */
export interface Logins {
  login: () => Promise<Login>;
  /** A provider other than the Claude login. */
  provider: (name: string) => Promise<Provider>;
}

/** Looks up nothing before it is needed, so work that uses no Claude model needs no Claude login. */
export function openLogins(providers: Config['providers'], options: LoginOptions): Logins {
  let login: Login | undefined;
  const found = new Map<string, Provider>();
  return {
    login: async () => (login ??= await resolveLogin(options)),
    provider: async (name) =>
      found.get(name) ?? found.getOrInsert(name, await resolveProvider(name, providers, options)),
  };
}

/** The names that a stage may give, other than that of the Claude login. */
export function providerNames(providers: Config['providers']): string[] {
  return [...new Set([...BUILT_IN.keys(), ...Object.keys(providers)])];
}

/** Where Claude Code sends its requests under a login. A cloud is named as in its switch, such as `bedrock`. */
export function claudeDestination({ mode, source, env }: Login): Destination {
  const cloud = mode === 'cloud' ? /CLAUDE_CODE_USE_(\w+)/.exec(source)?.[1] : undefined;
  if (mode === 'cloud') return { provider: cloud?.toLowerCase() ?? mode, host: null };
  return { provider: CLAUDE_PROVIDER, host: URL.parse(env.ANTHROPIC_BASE_URL ?? CLAUDE_URL)?.host ?? null };
}

export function describeProvider({ name, api, baseUrl, key, source }: Provider): string {
  return `Provider: ${name} (${api} at ${baseUrl}), ${key === undefined ? 'with no key' : `from ${source}`}`;
}

/** The provider that a reader calls through the api runner, or undefined if Claude Code runs it. */
export async function readerProvider(
  { runner = 'auto', provider: name = CLAUDE_PROVIDER }: Pick<ReaderProfile, 'runner' | 'provider'>,
  logins: Logins,
): Promise<Provider | undefined> {
  if (name !== CLAUDE_PROVIDER) {
    if (runner === 'claude-code') throw new UsageError(`The provider ${name} needs the runner api, not claude-code.`);
    return logins.provider(name);
  }
  const login = await logins.login();
  const provider = runner === 'claude-code' ? undefined : claudeProvider(login);
  if (runner !== 'api' || provider !== undefined) return provider;
  throw new UsageError(
    `The runner api needs an API key or a gateway's token. Only Claude Code may use the login from ${login.source}, ` +
      'so set runner to auto.',
  );
}

/** Undefined for a login that only Claude Code may use: a subscription, a cloud, or one that it has stored. */
function claudeProvider(login: Login): Provider | undefined {
  const { ANTHROPIC_AUTH_TOKEN: token, ANTHROPIC_API_KEY: apiKey, ANTHROPIC_BASE_URL: url } = login.env;
  const key = login.mode === 'gateway' ? token : login.mode === 'api_key' ? apiKey : undefined;
  if (key === undefined) return undefined;
  const env = { ...process.env, ...login.env };
  const custom = (env.ANTHROPIC_CUSTOM_HEADERS ?? '').matchAll(/^\s*([\w-]+)\s*:\s*(.*\S)/gm);
  const headers = {
    ...(login.mode === 'gateway' ? { authorization: `Bearer ${key}` } : keyHeaders('anthropic', key)),
    ...Object.fromEntries(custom.map(([, name = '', value = '']) => [name.toLowerCase(), value])),
  };
  if (Object.values(headers).some((value) => isSubscriptionToken(value, process.env))) return undefined;
  const baseUrl = url?.replace(/\/+$/, '') ?? CLAUDE_URL;
  const { source, envFile, modelOverrides } = login;
  return {
    name: CLAUDE_PROVIDER,
    api: 'anthropic',
    baseUrl,
    key,
    source,
    headers,
    env,
    retries: retriesOf(env),
    modelOverrides,
    envFile,
  };
}

/** A built-in provider or one of `providers`, with its key. Throws a `UsageError` that says what is missing. */
async function resolveProvider(name: string, providers: Config['providers'], options: LoginOptions): Promise<Provider> {
  const own = Object.hasOwn(providers, name) ? providers[name] : undefined;
  const builtIn = BUILT_IN.get(name);
  const api = own?.api ?? builtIn?.api;
  const keys = own?.api_key_env === undefined ? (builtIn?.keys ?? []) : [own.api_key_env];
  const variables = await readLoginVariables(options, [...keys, ...(builtIn ? [builtIn.urlVariable] : [])]);
  const keyName = keys.find(variables.value);
  const key = keyName && variables.value(keyName);
  const urlName = builtIn?.urlVariable ?? '';
  const urlGiven = variables.hasUrlFor(urlName, keyName ?? '') ? variables.value(urlName) : undefined;
  const url = own?.base_url ?? (urlGiven === undefined ? builtIn?.url : readValue(urlField, urlGiven, urlName));
  if (api === undefined || url === undefined) {
    const known = [CLAUDE_PROVIDER, ...providerNames(providers)].join(', ');
    const advice = `Give providers.${name} an api and a base_url in the global config file`;
    throw new UsageError(own ? `${advice}.` : `There is no provider ${name}. ${advice}, or choose one of ${known}.`);
  }
  if (keys.length > 0 && key === undefined) {
    const ignored = variables.file.ignored.map((line) => `\nIgnored: ${line}`).join('');
    throw new UsageError(`The provider ${name} needs a key. Set ${keys.join(' or ')}.${ignored}`);
  }
  if (builtIn !== undefined && !variables.allowsKeys) {
    throw new UsageError(`The provider ${name} is billed by use, so ${keyName} needs --allow-api-key.`);
  }
  if (key !== undefined && (keyName === 'CLAUDE_CODE_OAUTH_TOKEN' || isSubscriptionToken(key, options.env))) {
    throw new UsageError(
      `${keyName} holds a subscription token, which only Claude Code may use. Give ${name} an API key.`,
    );
  }
  const { OPENAI_ORG_ID: organization, OPENAI_PROJECT_ID: project } = name === 'openai' ? options.env : {};
  return {
    name,
    api,
    baseUrl: withVersion(api, url),
    key,
    source:
      keyName === undefined
        ? `providers.${name}, which has no api_key_env`
        : `${keyName} in ${variables.find(keyName)?.where}`,
    headers: {
      ...(key !== undefined && keyHeaders(api, key)),
      ...(organization && { 'openai-organization': organization }),
      ...(project && { 'openai-project': project }),
    },
    env: options.env,
    retries: retriesOf(options.env),
    envFile: variables.file.path,
  };
}

function isSubscriptionToken(text: string, env: Environment): boolean {
  const token = env.CLAUDE_CODE_OAUTH_TOKEN?.trim();
  return SUBSCRIPTION_TOKEN.test(text) || (Boolean(token) && text.replace(/^Bearer /, '') === token);
}

function keyHeaders(api: Provider['api'], key: string): Record<string, string> {
  if (api === 'anthropic') return { 'x-api-key': key };
  return api === 'google' ? { 'x-goog-api-key': key } : { authorization: `Bearer ${key}` };
}

/** People give a base URL with its version or without. Only Anthropic's library adds one. */
function withVersion(api: Provider['api'], url: string): string {
  if (api === 'anthropic') return url.replace(/\/v1$/, '');
  if (api === 'google') return /\/v\d\w*$/.test(url) ? url : `${url}/v1beta`;
  return new URL(url).pathname === '/' ? `${url}/v1` : url;
}

/** One setting for both runners. */
function retriesOf({ CLAUDE_CODE_MAX_RETRIES: retries = '' }: Environment): number {
  return /^\d+$/.test(retries.trim()) ? Number(retries) : DEFAULT_RETRIES;
}
