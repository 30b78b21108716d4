// Which values are secrets, and how to keep them out of a text.
import { existsSync } from 'node:fs';
import { tryGit } from '../git/git.ts';
import type { Environment } from '../support/process.ts';
import { isCredential } from './credentials.ts';
import { readSecretFiles } from './secret-files.ts';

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

const WORD = /^[A-Za-z][A-Za-z_-]{0,15}\d{0,4}$/;

/** The secret values among some variables. */
export class Secrets {
  /** Each text that gives a secret away, with the name of its variable. */
  readonly #names = new Map<string, string>();
  #pattern: RegExp | undefined;

  constructor(...sources: Environment[]) {
    for (const [name, value = ''] of sources.flatMap((source) => Object.entries(source))) {
      if (!isSecret(name, value)) continue;
      for (const text of tellingTexts(name, value)) this.#names.getOrInsert(text, name);
    }
    this.#compile();
  }

  /** The secrets that read like a word, such as a project's name that is also its database's password. */
  words(): string[] {
    return [...this.#names].flatMap(([text, name]) => (WORD.test(text) && !isCredential(name) ? text : []));
  }

  forget(texts: string[]): void {
    for (const text of texts) this.#names.delete(text);
    this.#compile();
  }

  #compile(): void {
    const longestFirst = [...this.#names.keys()].sort((a, b) => b.length - a.length);
    this.#pattern =
      this.#names.size === 0 ? undefined : new RegExp(longestFirst.map((text) => RegExp.escape(text)).join('|'), 'g');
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

/** The words that each checkout was seen to use. */
const usedWords = new Map<string, Promise<string[]>>();

/**
 * The secrets of this process's environment, of a checkout's untracked env, settings and key files, and
 * of `more`, such as a login. A word that the project itself uses is none: masking it would garble the code that the agent works on.
 */
export async function readSecrets(checkout: string | undefined, ...more: Environment[]): Promise<Secrets> {
  if (checkout === undefined) return new Secrets(process.env, ...more);
  const secrets = new Secrets(process.env, ...more, ...(await readSecretFiles(checkout, isSecret)));
  const words = secrets.words();
  if (words.length === 0) return secrets;
  const search = async (): Promise<string[]> => {
    const { stdout } = await tryGit(checkout, ['grep', '-hoIF', '-f', '-', 'HEAD'], { input: words.join('\n') });
    return words.filter((word) => stdout.includes(word) || checkout.includes(word));
  };
  secrets.forget(await usedWords.getOrInsertComputed([checkout, ...words].join('\n'), search));
  return secrets;
}

/** Whether a variable holds a secret, by its name or by its value. */
export function isSecret(name: string, value = ''): boolean {
  // Java's options often hold the stock password of its certificates, and it needs them to reach a registry.
  const counts = (part: string): boolean => part !== 'changeit';
  return isCredential(name) || hasSecretName(name, value) || secretParts(value).some(counts);
}

/** The names of the secret variables in `env`, less those that the user passes on. */
export function withheldNames(env: Environment, given: string[] = []): string[] {
  return Object.keys(env).filter((name) => !given.includes(name) && isSecret(name, env[name]));
}

export function withoutSecrets(env: Environment, given: string[] = []): Environment {
  const withheld = withheldNames(env, given);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !withheld.includes(name)));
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
