// Which values are secrets, and how to keep them out of a text.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseEnv } from 'node:util';
import { splitNul, tryGit } from '../git/git.ts';
import type { Environment } from '../support/process.ts';
import { isCredential } from './credentials.ts';

const MASK = '[redacted]';

const SECRET_NAME =
  /(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|(^|_)(CREDENTIALS?|PRIVATE_KEY))(_|$)|_(KEY|PWD|PAT|DSN)$|(^|_)(PASS|AUTH|AUTH_IDENT|JWT|SALT|COOKIE|WEBHOOK(_URL)?)$/;
/** Such a name says something about a secret, or holds the half that may be shown. */
const HARMLESS_NAME =
  /_(FILE|PATH|DIR|NAME|ID|ARN|TYPE|TTL|LENGTH|EXPIRY|EXPIRES_IN|HEADER|ENDPOINT|STORE|(?<!WEBHOOK_)UR[LI])$|(^|_)(PUBLIC|PUBLISHABLE|CACHE|SORT|PARTITION|PRIMARY)_KEY$/;
const SWITCH = /^(|true|false|yes|no|on|off|none|null|\d{1,5})$/i;

/** The forms of well-known services' keys, which are secrets under any name. */
const KEY_FORMS =
  /\b(sk-[\w-]{20,}|[sr]k_(live|test)_\w{10,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|npm_[A-Za-z\d]{30,}|xox[abprs]-[\w-]{10,}|AKIA[A-Z\d]{16}|AIza[\w-]{35}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,})/g;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY/;
/** A password in a URL, a token as a URL's user, and either as a field of a query or a connection string. */
const PASSWORD_PLACES = [
  /:\/\/[^\s/:@]*:(?!\d+\/)(\S+)@/g,
  /https?:\/\/([^\s/:@]{16,})@/g,
  /(?:^|[?&;\s])(?:-D|--)?[\w.-]{0,40}(?:password|pwd|token|secret|api_?key|accountkey)=([^&;\s]+)/gi,
];

/** Masking a shorter value, or a stock password, would garble ordinary words and hold back ordinary code. */
const SHORTEST_SECRET = 8;
const STOCK_VALUE =
  /^(password|postgres(ql)?|rabbitmq|minioadmin|localhost|change[-_]?(me|it|this)|development|production|placeholder|undefined|disabled|required|optional|(my|dev|test|your)[-_]?(secret|password|token|(api[-_]?)?key)([-_]here)?|x+|\*+|<.*>|\$\{?\w+\}?)$/i;

const ENV_FILE = /^(\.env(rc)?([._-].*)?|.+\.env|\.dev\.vars(\..*)?)$/i;
const LARGEST_ENV_FILE = 1024 * 1024;

/** The secret values among some variables. */
export class Secrets {
  /** Each text that gives a secret away, with the name of its variable. */
  readonly #names = new Map<string, string>();
  readonly #pattern: RegExp | undefined;

  constructor(...sources: Environment[]) {
    for (const [name, value = ''] of sources.flatMap((source) => Object.entries(source))) {
      if (!isSecret(name, value)) continue;
      for (const text of tellingTexts(name, value)) this.#names.getOrInsert(text, name);
    }
    const longestFirst = [...this.#names.keys()].sort((a, b) => b.length - a.length);
    if (longestFirst.length > 0) this.#pattern = new RegExp(longestFirst.map(RegExp.escape).join('|'), 'g');
  }

  /** A text or a JSON value, with `[redacted]` in place of every secret. */
  mask<T>(value: T): T {
    const pattern = this.#pattern;
    if (pattern === undefined || value === undefined) return value;
    if (typeof value === 'string') return value.replace(pattern, MASK) as T;
    return JSON.parse(JSON.stringify(value), (_, part: unknown) =>
      typeof part === 'string' ? part.replace(pattern, MASK) : part,
    ) as T;
  }

  /** The names of the variables whose secrets a text holds. */
  namesIn(text: string): string[] {
    const found = this.#pattern === undefined ? [] : (text.match(this.#pattern) ?? []);
    return [...new Set(found.flatMap((secret) => this.#names.get(secret) ?? []))];
  }
}

/** The secrets of this process's environment, of a checkout's untracked env files, and of `more`, such as a login. */
export async function readSecrets(checkout: string, ...more: Environment[]): Promise<Secrets> {
  return new Secrets(process.env, ...more, ...(await readEnvFiles(checkout)));
}

/** Whether a variable holds a secret, by its name or by its value. */
export function isSecret(name: string, value = ''): boolean {
  return isCredential(name) || hasSecretName(name, value) || secretParts(value).length > 0;
}

export function isEnvFile(path: string): boolean {
  return ENV_FILE.test(basename(path));
}

/** The variables of an env file, or none if it is not a readable file of a sensible size. */
export function readVariables(path: string): Environment {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > LARGEST_ENV_FILE) return {};
    const written = Object.entries(parseEnv(new TextDecoder().decode(readFileSync(path))));
    // A line without `=` ends up in front of the next name.
    return Object.fromEntries(written.map(([name, value]) => [name.trim().split(/\s+/).at(-1), value])) as Environment;
  } catch {
    return {};
  }
}

/** A value that a tracked file such as `.env.example` has too is a sample, and is left out. */
async function readEnvFiles(checkout: string): Promise<Environment[]> {
  const read = async (...args: string[]): Promise<Environment[]> =>
    splitNul((await tryGit(checkout, ['ls-files', '-z', ...args])).stdout)
      .filter(isEnvFile)
      .map((path) => readVariables(join(checkout, path)));
  const untracked = await read('--others', '--directory');
  if (untracked.length === 0) return [];
  const samples = new Set((await read('--', '*.env*', '*.dev.vars*')).flatMap((file) => Object.values(file)));
  return untracked.map((file) => Object.fromEntries(Object.entries(file).filter(([, value]) => !samples.has(value))));
}

function hasSecretName(name: string, value: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/\W/g, '_')
    .toUpperCase();
  const isPath = value.startsWith('/') && existsSync(value);
  return SECRET_NAME.test(words) && !HARMLESS_NAME.test(words) && !SWITCH.test(value) && !isPath;
}

function secretParts(value: string): string[] {
  if (PRIVATE_KEY.test(value)) return [value, ...value.split(/\n|\\n/).filter((line) => /^[\w+/=]{32,}$/.test(line))];
  return [KEY_FORMS, ...PASSWORD_PLACES]
    .flatMap((form) => [...value.matchAll(form)].map(([, part = '']) => part))
    .filter((part) => !SWITCH.test(part));
}

/** The value and its secret parts, as they are and as a URL or JSON would spell them. */
function tellingTexts(name: string, value: string): string[] {
  const parts = secretParts(value);
  const isTelling = (text: string): boolean => text.length >= SHORTEST_SECRET && !STOCK_VALUE.test(text);
  // An address with a stock password, such as that of a test database, is in many a project's own files.
  const isStock = parts.length > 0 && parts.every((part) => STOCK_VALUE.test(part)) && !isCredential(name);
  return (isStock ? [] : [value.trim(), ...parts])
    .flatMap((text) => [text, decoded(text)])
    .filter(isTelling)
    .flatMap((text) => [text, encodeURIComponent(text.toWellFormed()), JSON.stringify(text).slice(1, -1)]);
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
