// Takes out of a package manager's settings what must not enter the sandbox, or would not work there.
import { isDeepStrictEqual } from 'node:util';
import * as toml from 'smol-toml';
import * as yaml from 'yaml';
import { isSecret } from './secrets.ts';

/** Gives the text itself when nothing had to go. `given` are the variables that `sandbox.allow_env` names. */
export type Filter = (text: string, given: string[]) => string;

const SECRET_KEY =
  /token|passw|secret|credential|_auth|auth_?ident|always-?auth|user(name)?$|(^|[_:.])(key|cert)(file)?$|^otp$/i;
/** These name the user's own folders, which are read-only in the sandbox, or a proxy, which the sandbox's replaces. */
const LOCAL_KEY =
  /proxy$|(^|[-.])(cache|store|state|logs|global|home|data)-?(dir|folder)$|^(cache|prefix|tmp|init.*)$/i;
const REFERENCE = /\$\{(\w+)[^}]*\}/g;

/** For files with one `key=value`, `key: value` or `key value` to a line. An indented line continues the one before. */
export const filterLines: Filter = (text, given) => {
  let isKept = true;
  const lines = text.split('\n').filter((line) => {
    if (/^\s*[#;]/.test(line)) return false;
    if (/^\s+\S+$/.test(line) && !/^\s+[\w@:/.-]+=/.test(line)) return isKept;
    const [, key = line, value = ''] =
      /^\s*([\w.-]+):(?!\/\/)(.*)$/.exec(line) ?? /^\s*"?([^\s="]+?)"?(?:\s*=|:\s|\s)\s*(.*)$/.exec(line) ?? [];
    isKept = key === 'GOPROXY' || mayStay(key, value, given);
    return isKept;
  });
  return withoutLogins(lines.join('\n'));
};

export const filterYaml = filterData(yaml.parse, yaml.stringify);
export const filterToml = filterData(toml.parse, toml.stringify);
export const filterJson = filterData(JSON.parse, JSON.stringify);

/** For Maven and NuGet, which keep logins in sections of their own. */
export const filterXml: Filter = (text) =>
  withoutLogins(
    text
      .replace(/<!--[^]*?-->/g, '')
      .replace(
        /<(servers|proxies|localRepository|packageSourceCredentials|apikeys|config)\s*(\/>|>[^]*?<\/\1\s*>)/gi,
        '',
      )
      .replace(/<([\w.-]+)>([^<]*)<\/\1>/g, (element, key: string, value: string) =>
        SECRET_KEY.test(key) || isSecret(key, withoutLogins(value)) ? '' : element,
      ),
  );

/** Takes the user and password out of every URL. */
export function withoutLogins(text: string): string {
  return text.replace(/(https?:\/\/)[^\s/"'<>]+@/g, '$1');
}

function filterData(parse: (text: string) => unknown, stringify: (data: unknown) => string): Filter {
  return (text, given) => {
    const clean = (value: unknown): unknown => {
      if (typeof value === 'string') return withoutLogins(value);
      if (Array.isArray(value)) return value.map(clean);
      if (typeof value !== 'object' || value === null || value instanceof Date) return value;
      const kept = Object.entries(value).filter(([key, part]) =>
        typeof part === 'object'
          ? !/^init|oauth$|basic$|^bearer$|-token$/i.test(key)
          : mayStay(key, String(part), given),
      );
      return Object.fromEntries(kept.map(([key, part]) => [key, clean(part)]));
    };
    const data = structuredClone(parse(text)) ?? {};
    const cleaned = clean(data);
    return isDeepStrictEqual(cleaned, data) && !text.includes('#') ? text : stringify(cleaned);
  };
}

/** A login may stay as a reference, such as `${NPM_TOKEN}`, to a variable that the user passes on. */
function mayStay(key: string, value: string, given: string[]): boolean {
  const names = [...value.matchAll(REFERENCE)].map(([, name = '']) => name);
  if (names.some((name) => !given.includes(name) && isSecret(name, process.env[name]))) return false;
  if (names.length > 0 && names.every((name) => given.includes(name))) return true;
  // Bundler keeps a host's login under the host's name, as `user:password` or as a token.
  if (/^BUNDLE_(?!MIRROR__|BUILD__)\w+__/.test(key)) return false;
  return !SECRET_KEY.test(key) && !LOCAL_KEY.test(key) && !isSecret(key, withoutLogins(value));
}
