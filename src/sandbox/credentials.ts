// Where credentials are kept, so that they can be withheld.
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Environment } from '../support/process.ts';
import { configFolder, stateFolder } from '../support/user-folders.ts';

const HOME_STORES = [
  ['.ssh', '.gnupg', '.netrc', '.git-credentials', '.config/git/credentials', '.pgpass', '.password-store'],
  ['.aws', '.azure', '.config/gcloud', '.kube', '.docker/config.json', '.terraform.d', '.vault-token'],
  ['.config/gh', '.config/glab-cli', '.config/op', '.config/anthropic', '.codex/auth.json', '.claude.json'],
  [
    '.pypirc',
    '.config/pypoetry/auth.toml',
    '.config/pnpm/auth.ini',
    '.local/share/uv/credentials',
    '.cargo/credentials',
    '.cargo/credentials.toml',
    '.gem/credentials',
  ],
  ['.m2/settings-security.xml', '.composer/auth.json', '.config/composer/auth.json', '.local/share/gem/credentials'],
  ['.gemini/oauth_creds.json', '.gemini/gemini-credentials.json', '.gemini/.env', '.local/share/opencode/auth.json'],
  ['.local/share/keyrings', 'Library/Keychains', '.config/tea', '.env', '.envrc'],
  ['.bash_history', '.zsh_history', '.local/share/fish/fish_history', '.psql_history', '.my.cnf'],
].flat();
const CLAUDE_STORES = ['.credentials.json', '.claude.json', 'settings.json', 'backups'];
const CODEX_STORES = ['auth.json', '.credentials.json', 'config.toml', '.env'];
const STORE_VARIABLES = ['GOOGLE_APPLICATION_CREDENTIALS', 'AWS_SHARED_CREDENTIALS_FILE', 'AUDIT_DATA_DIR'];

/** The names of variables that hold a login of atari's or of a cloud or forge, as an extended regular expression that grep reads too. */
export const CREDENTIAL_NAMES = [
  '(ANTHROPIC|CLAUDE)_[A-Z_]*(API_KEY|_TOKEN|SECRET|PASSPHRASE|HEADERS)',
  'AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)',
  'AZURE_CLIENT_SECRET|CLOUDSDK_AUTH_ACCESS_TOKEN|(GH|GITHUB|GITLAB|GITEA)_TOKEN|ATARI_EXECUTOR_(REDIS|GIT_REMOTE)',
].join('|');
const CREDENTIAL_NAME = new RegExp(`^(${CREDENTIAL_NAMES})$`);

export function claudeConfigFolder(): string {
  return process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude');
}

export function codexHome(): string {
  return resolve(process.env.CODEX_HOME || join(homedir(), '.codex'));
}

/** Files and folders that confined processes cannot read. The audit's store is among them: it holds open findings. */
export function credentialStores(): string[] {
  return [
    ...HOME_STORES.map((name) => join(homedir(), name)),
    ...CLAUDE_STORES.map((name) => join(claudeConfigFolder(), name)),
    ...STORE_VARIABLES.flatMap((name) => process.env[name] || []).map((path) => resolve(path)),
    ...CODEX_STORES.map((name) => join(codexHome(), name)),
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
