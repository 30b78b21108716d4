// Where Claude Code's requests go.
import { decidesLogin, type Login } from '../login.ts';
import type { UserSettings } from './user-settings.ts';

const ANTHROPIC_API = 'https://api.anthropic.com';
/** These set up a connection in ways that only Claude Code knows. */
const OWN_CONNECTION = /^((HTTPS?|ALL)_PROXY|CLAUDE_CODE_.*(PROXY|CERT|GATEWAY|PROVIDER).*|ANTHROPIC_UNIX_SOCKET)$/i;
/** Node has read these if they are in our own environment, but not if they come from Claude settings. */
const TRUST = /^(NODE_|SSL_)/;

export function baseUrlOf(login: Login): string {
  return login.env.ANTHROPIC_BASE_URL ?? ANTHROPIC_API;
}

export function isAnthropicApi(login: Login): boolean {
  return URL.parse(baseUrlOf(login))?.origin === ANTHROPIC_API;
}

/** A cloud provider's requests are signed for its own host, and settings that outrank ours may send them elsewhere. */
export function canRelay({ login, user }: { login: Login; user?: UserSettings }): boolean {
  const isSet = (pattern: RegExp, env: Login['env']): boolean =>
    Object.entries(env).some(([name, value]) => value && pattern.test(name));
  return (
    login.mode !== 'cloud' &&
    !login.hasManagedUrl &&
    /^https?:$/.test(URL.parse(baseUrlOf(login))?.protocol ?? '') &&
    !isSet(OWN_CONNECTION, { ...process.env, ...login.env }) &&
    !isSet(TRUST, login.env) &&
    !Object.keys(user?.overlay.env ?? {}).some(decidesLogin)
  );
}
