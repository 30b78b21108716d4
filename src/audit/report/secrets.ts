// A report is passed around, so it must not hand on a secret that stands in the code.
import { isSecret } from '../../sandbox/secrets.ts';
import { cweFamily, NO_CWE } from '../fingerprint.ts';
import { citedText, type Claim } from '../pipeline/stage-task.ts';

export const MASK = '[redacted]';

const SECRET_FAMILIES = new Set([798, 258, 260, 540, 547, 615, 1391, 1392, 1393, 1394]);
const SECRET_WORD = /passw|passphrase|secret|credential|token|\bkeys?\b/i;
const IN_THE_SOURCE = /hard.?coded|committed|embedded|\bdefault\b|in (the )?(source|repo|config)/i;
/** Files in which a value needs no quotes. */
const SETTINGS_FILE = /(^|\/)([^./]+|\.[^/]+)$|\.(env|ya?ml|ini|cfg|conf|properties|toml|xml|config|sh|txt|md)$/i;

/** An excerpt cuts a long line short with an ellipsis. */
const LITERAL = /(["'`])((?:\\.|(?!\1)[^\\])*)(?:\1|(?<=…)$)/g;
const NAME_BEFORE = /(?:([\w-]+)["'\])]*\s*(?::\s*\w+\s*)?(?:[:=!]=*>?|\|\||\?\?|\bor)|\b([A-Z_]+)["'],)\s*[a-z]?$/;
const KEY_AFTER = /^\s*(\]\s*=|:|=>)/;
const BARE_VALUES = [/([\w-]+)\s*[=:]\s*([^\s"'`(){}[\]$<>=][^"'`(){}]*?)\s*(?:[;,]|\s#.*)?$/g, /<([\w-]+)>([^<>]+)</g];
const PASSWORD_IN_ADDRESS = /:\/\/[^\s/:@"']*:([^\s/"'${}]+)@|\b(?:password|pwd)=([^\s;&"'${}%?:@]+);/gi;
const KEY_LINE = /^[\s"'`]*([A-Za-z\d+/]{40,}={0,2})(?:\\n)?[\s"'`+,;]*$/g;

/** Such a value is also an ordinary word, so it is masked only where it stands as a value. */
const ORDINARY = /^(.{1,3}|admin|root|user(name)?|pass(word)?|secret|token|test|default|localhost|true|false|null)$/i;
const TEXT_FIELDS = new Set(
  'title description evidence lines rationale reason recommendation root_cause text subject area'.split(' '),
);

/**
 * Gives a function that masks, in any part of a report, the secrets on and around the lines that these claims cite.
 * One claim's secret is also masked in another's excerpt, and in a model's prose.
 */
export function secretMasker(claims: Claim[]): <T>(part: T) => T {
  const everywhere = new Set<string>();
  const asValue = new Set<string>();
  for (const claim of claims) {
    const quoted = `${citedText(claim)}\n${claim.evidence.replace(/^`+|`+$/g, '')}`.split('\n');
    for (const value of isAboutSecret(claim) ? quoted.flatMap(allValues) : []) {
      (ORDINARY.test(value) ? asValue : everywhere).add(value);
    }
    const shown = [...quoted, ...(claim.excerpt?.lines ?? [])];
    for (const value of shown.flatMap((line) => likelySecrets(line, SETTINGS_FILE.test(claim.file)))) {
      (/^(?=.*[^a-z ]).{8,}$/i.test(value) ? everywhere : asValue).add(value);
    }
  }
  if (everywhere.size + asValue.size === 0) return (part) => part;
  const [strong, weak] = [anyOf(everywhere), anyOf(asValue)];
  const pattern = new RegExp(
    `(?<![a-zA-Z\\d])${strong}(?![a-zA-Z\\d])|${anyOf(everywhere, 8)}|(?<=["'\`>])${weak}(?=["'\`<])|(?<=[=:] ?)${weak}(?=[@;]|\\s*$)`,
    'gm',
  );
  const mask = (part: unknown, field: string): unknown => {
    if (typeof part === 'string') return TEXT_FIELDS.has(field) ? part.replace(pattern, MASK) : part;
    if (Array.isArray(part)) return part.map((item) => mask(item, field));
    if (typeof part !== 'object' || part === null) return part;
    return Object.fromEntries(Object.entries(part).map(([name, value]) => [name, mask(value, name)]));
  };
  return <T>(part: T) => mask(part, '') as T;
}

function isAboutSecret({ cwe, title }: Claim): boolean {
  return (
    SECRET_FAMILIES.has(cweFamily(cwe)) || (SECRET_WORD.test(title) && (cwe === NO_CWE || IN_THE_SOURCE.test(title)))
  );
}

/** On a line that is said to hold a secret, any value may be it. */
function allValues(line: string): string[] {
  const literals = literalsOf(line).map(({ value }) => value);
  const mixedWords = line.match(/(?<![\w+/-])(?=[\w+/-]*\d)[\w+/-]{6,}/g) ?? [];
  return [
    ...(literals.length > 0 ? literals : [...bareValuesOf(line).map(({ value }) => value), ...mixedWords]),
    ...partsOf(line),
  ];
}

function likelySecrets(line: string, isSettingsFile: boolean): string[] {
  const named = [...literalsOf(line), ...(isSettingsFile ? bareValuesOf(line) : [])];
  // By the name alone: the text of a query may hold `password=` too.
  const secret = named.filter(({ name, value }) => isSecret(name, 'value') && !/[$#]\{|\{\{|^\$/.test(value));
  return [...secret.map(({ value }) => value), ...partsOf(line)];
}

/** What is a secret by its form. */
function partsOf(line: string): string[] {
  const parts = [PASSWORD_IN_ADDRESS, KEY_LINE].flatMap((form) => [...line.matchAll(form)]);
  const keys = (line.match(/[\w.-]{20,}/g) ?? []).filter((word) => isSecret('', word));
  return [...parts.flatMap((match) => match[1] ?? match[2] ?? []), ...keys];
}

function literalsOf(line: string): { name: string; value: string }[] {
  return [...line.matchAll(LITERAL)].flatMap(({ 0: whole, 2: value = '', index }) => {
    const before = line.slice(Math.max(0, index - 100), index);
    if (KEY_AFTER.test(line.slice(index + whole.length, index + whole.length + 20)) && !/\?\s*$/.test(before))
      return [];
    const [, assigned, defined] = NAME_BEFORE.exec(before) ?? [];
    return { name: assigned ?? defined ?? '', value };
  });
}

function bareValuesOf(line: string): { name: string; value: string }[] {
  return BARE_VALUES.flatMap((form) => [...line.slice(0, 500).matchAll(form)]).map(([, name = '', value = '']) => ({
    name,
    value,
  }));
}

/** The longest comes first, so that no end of a secret is left. */
function anyOf(values: Set<string>, shortest = 1): string {
  const kept = [...values].filter((value) => value.length >= shortest && /[\p{L}\d]/u.test(value));
  return `(?:${
    kept
      .sort((a, b) => b.length - a.length)
      .map((value) => RegExp.escape(value))
      .join('|') || '(?!)'
  })`;
}
