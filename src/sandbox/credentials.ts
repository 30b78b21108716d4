// Where credentials are kept, so that they can be withheld.
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Environment } from '../support/process.ts';
import { configFolder, stateFolder } from '../support/user-folders.ts';

const HOME_STORES = [
  ['.ssh', '.gnupg', '.netrc', '.git-credentials', '.config/git/credentials', '.pgpass', '.password-store'],
  ['.aws', '.azure', '.config/gcloud', '.kube', '.docker/config.json', '.terraform.d', '.vault-token'],
  ['.config/gh', '.config/glab-cli', '.config/op', '.config/anthropic', '.codex/auth.json', '.claude.json'],
  ['.npmrc', '.yarnrc.yml', '.pypirc', '.cargo/credentials', '.cargo/credentials.toml', '.gem/credentials'],
  ['.m2/settings.xml', '.gradle/gradle.properties', '.local/share/keyrings', 'Library/Keychains'],
].flat();
const CLAUDE_STORES = ['.credentials.json', '.claude.json', 'settings.json', 'backups'];
const STORE_VARIABLES = ['GOOGLE_APPLICATION_CREDENTIALS', 'AWS_SHARED_CREDENTIALS_FILE', 'AUDIT_DATA_DIR'];

/** The names of variables that hold a credential, as an extended regular expression that grep reads too. */
export const CREDENTIAL_NAMES = [
  '(ANTHROPIC|CLAUDE)_[A-Z_]*(API_KEY|_TOKEN|SECRET|PASSPHRASE|HEADERS)',
  'AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)',
  'AZURE_CLIENT_SECRET|CLOUDSDK_AUTH_ACCESS_TOKEN|(GH|GITHUB|GITLAB)_TOKEN|ATARI_EXECUTOR_(REDIS|GIT_REMOTE)',
].join('|');
const CREDENTIAL_NAME = new RegExp(`^(${CREDENTIAL_NAMES})$`);

/** Shorter values are placeholders, and hiding them would garble ordinary words. */
const SHORTEST_SECRET = 8;

export function claudeConfigFolder(): string {
  return process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude');
}

/** Files and folders that confined processes cannot read. The audit's store is among them: it holds open findings. */
export function credentialStores(): string[] {
  return [
    ...HOME_STORES.map((name) => join(homedir(), name)),
    ...CLAUDE_STORES.map((name) => join(claudeConfigFolder(), name)),
    ...STORE_VARIABLES.flatMap((name) => process.env[name] || []).map((path) => resolve(path)),
    configFolder(),
    join(stateFolder(), 'audit'),
  ];
}

export function isCredential(name: string): boolean {
  return CREDENTIAL_NAME.test(name);
}

export function withoutCredentials(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isCredential(name)));
}

/** A copy of a JSON value in which no text holds the value of a credential in `env`. */
export function redact<T>(value: T, env: Environment): T {
  const json = JSON.stringify(value);
  let clean = json;
  for (const [name, secret = ''] of Object.entries(env)) {
    if (secret.length < SHORTEST_SECRET || !isCredential(name)) continue;
    clean = clean.replaceAll(JSON.stringify(secret).slice(1, -1), '[redacted]');
  }
  return clean === json ? value : (JSON.parse(clean) as T);
}
