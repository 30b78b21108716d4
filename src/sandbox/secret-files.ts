// The untracked files in which a checkout keeps its secrets, and the variables in them.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseEnv } from 'node:util';
import { isBuildOutput, isDependency, isLitter } from '../git/file-kinds.ts';
import { splitNul, tryGit } from '../git/git.ts';
import type { Environment } from '../support/process.ts';

const ENV_FILE = /^(\.env(rc)?([._-].*)?|.+\.env|\.dev\.vars(\..*)?)$/i;
const SETTINGS_FILE =
  /(secret|credential|service.?account|config|settings|local|database|application|auth|keys?\b).*\.(json|ya?ml|toml|ini|properties|cfg|conf)$|\.tfvars$|(^|\/)\.(npmrc|pypirc)$/i;
const KEY_FILE = /\.(pem|key)$|(^|\/)\.?secrets\/[^./]+(\.txt)?$/i;
/** `name = value` or `name: value`, with or without quotes. */
const SETTING = /(?<![\w.-])([\w.-]+)["']?[ \t]*[:=][ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s,{[]+))/g;
const LARGEST_FILE = 1024 * 1024;
/** How far a folder that git does not track at all is searched, as it may hold a great deal. */
const DEEPEST = 2;
const MOST_FOLDERS = 20;

export function isEnvFile(path: string): boolean {
  return ENV_FILE.test(basename(path));
}

/** The variables of an env file, and then of each line: a value that is commented out or set again is a secret still. */
export function parseVariables(text: string): Environment[] {
  const lines = text.split(/[\r\n]+/).map((line) => line.replace(/^[\s#]+/, ''));
  // A line without `=` ends up in front of the next name.
  const named = ([name, value]: [string, unknown]): unknown[] => [name.trim().split(/\s+/).at(-1), value];
  return [text, ...lines].map((part) => Object.fromEntries(Object.entries(parseEnv(part)).map(named)) as Environment);
}

/** By their paths from the top of the checkout. Folders that git does not track at all are not searched. */
export async function untrackedEnvFiles(checkout: string): Promise<string[]> {
  return (await listFiles(checkout, '--others', '--directory')).filter(
    (path) => !path.endsWith('/') && isEnvFile(path),
  );
}

export async function trackedEnvFiles(checkout: string): Promise<string[]> {
  return (await listFiles(checkout, '--', '*.env*', '*.dev.vars*')).filter(isEnvFile);
}

/** A value that a tracked file such as `.env.example` has too is a sample, and is left out. */
export async function readSecretFiles(
  checkout: string,
  counts: (name: string, value?: string) => boolean,
): Promise<Environment[]> {
  const read = (path: string): [string, string | undefined][] =>
    readVariables(checkout, path).flatMap((variables) => Object.entries(variables));
  const untracked = (await listFiles(checkout, '--others', '--directory')).flatMap((path) => filesAt(checkout, path));
  const found = untracked.flatMap(read).filter(([name, value]) => counts(name, value));
  if (found.length === 0) return [];
  const tracked = (await listFiles(checkout)).flatMap((path) =>
    isEnvFile(path) || /example|sample|template|default/i.test(basename(path)) ? read(path) : [],
  );
  const samples = new Set(tracked.map(([, value]) => value));
  return found.filter(([, value]) => !samples.has(value)).map(([name, value]) => ({ [name]: value }));
}

async function listFiles(checkout: string, ...selection: string[]): Promise<string[]> {
  return splitNul((await tryGit(checkout, ['ls-files', '-z', ...selection])).stdout);
}

function filesAt(checkout: string, path: string, depth = 1): string[] {
  if (!path.endsWith('/')) return [path];
  if (depth > DEEPEST || isDependency(path) || isBuildOutput(path) || isLitter(path)) return [];
  try {
    const entries = readdirSync(join(checkout, path), { withFileTypes: true });
    const folders = entries.filter((entry) => entry.isDirectory()).slice(0, MOST_FOLDERS);
    return [
      ...entries.filter((entry) => !entry.isDirectory()).map(({ name }) => path + name),
      ...folders.flatMap(({ name }) => filesAt(checkout, `${path}${name}/`, depth + 1)),
    ];
  } catch {
    return [];
  }
}

function readVariables(checkout: string, path: string): Environment[] {
  const read = (): string => readSmallFile(join(checkout, path));
  if (isEnvFile(path)) return parseVariables(read());
  if (SETTINGS_FILE.test(path))
    return [...read().matchAll(SETTING)].map(([, name = '', ...values]) => ({ [name]: values.find(Boolean) }));
  if (!KEY_FILE.test(path)) return [];
  const text = read().trim();
  // A certificate or a public key has such a name too.
  return /PRIVATE KEY|^\S+$/.test(text) ? [{ [`${path} (SECRET)`]: text }] : [];
}

function readSmallFile(path: string): string {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= LARGEST_FILE ? readFileSync(path, 'utf8') : '';
  } catch {
    return '';
  }
}
