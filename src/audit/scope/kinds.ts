// Tells the files that a project's maintainers did not write as code. In doubt a file is theirs, and is reviewed.
import { posix } from 'node:path';
import type { Source } from '../source.ts';

export type FileKind = 'vendored' | 'generated' | 'lockfile' | 'data';

const LOCKFILE = new RegExp(
  '(^|/)(package-lock\\.json|npm-shrinkwrap\\.json|pnpm-lock\\.yaml|packages\\.lock\\.json|go(\\.work)?\\.sum|' +
    'Package\\.resolved|pylock(\\.\\w+)?\\.toml|\\.terraform\\.lock\\.hcl|[^/]+\\.lock(file)?)$',
);
const PACKAGE_FOLDER =
  /(^|\/)(node_modules|bower_components|jspm_packages|site-packages|_vendor|vendored|Pods|Carthage|\.yarn\/(releases|plugins|sdks))\//;
/** Also the name of a marketplace's own code about its sellers, or of a project's own integrations. */
const MAYBE_PACKAGE_FOLDER = /^(vendors?|third[-_]?party|3rd[-_]?party)$/i;
const MANIFESTS = ['package.json', 'go.mod', 'composer.json', 'Gemfile', 'Cargo.toml', 'CMakeLists.txt'];
const OWN_APP_FILES = ['views.py', 'models.py', 'urls.py', 'routes.py', 'routes.js', 'routes.ts'];
const ASSET_FOLDER = /(^|\/)(static(_src)?|assets|public|wwwroot|webroot)\//;
const BUILD_WRAPPER = /(^|\/)(gradlew(\.bat)?|mvnw(\.cmd)?)$/;

const BROWSER_CODE = /\.([cm]?js|css)$/;
const GENERATED_NAME = /([.-]min\.([cm]?js|css)|\.([cm]?js|css|ts)\.map|\.snap|(^|\/)\.pnp\.(cjs|loader\.mjs))$/;
const COMMENT = /^\s*(\/\/|\/?\*|#|--|<!--|;|%|""")/;
const GENERATED_MARK =
  /^\W*(@generated\b|auto-generated>|(this|the) (file|code) (is|was|has been) @generated\b)|^\W*((this|the) )?((file|code) )?((is|was|has been) )?(auto(matically|-)? ?)?generated\b.{0,200}\bdo not (edit|modify)\b/i;
/** They run with the project's secrets, whoever wrote them. */
const CI_FILE = /^(\.github\/(workflows|actions)\/|\.gitlab-ci\.yml$|\.circleci\/)/;

const TRANSLATION = /\.(pot?|xlf|xliff|arb|strings|stringsdict)$/;
/** A folder of translations, then a language, as in `locales/de.json` or `lang/pt_BR/auth.yml`. */
const IN_LANGUAGE =
  /(^|\/)(locales?|i18n|l10n|lang|translations)\/(.*[/._-])?[a-z]{2}([_-][A-Za-z]{2,4})?(\/.*)?\.(json|ya?ml|ini|properties)$/;
const PHP_IN_LANGUAGE = /(^|\/)(locales?|lang)\/.+\.php$/;
/** All that a file may consist of which only returns an array of texts. */
const PHP_TABLE_TOKEN =
  /'(?:[^'\\]|\\.)*'|"(?:[^"\\$]|\\.)*"|\/\*.*?\*\/|\/\/(?:(?!\?>)[^\n\r])*|<\?php|return|[\s\d[\],=>;]+/gsy;
const ACTIVE_SVG = /<(\w+:)?(script|foreignObject)|javascript:|\son\w+\s*=|<!ENTITY|\{[{%]|<[%?](?!xml)/i;

/** What the name alone says. */
export function kindByName(path: string): FileKind | undefined {
  if (PACKAGE_FOLDER.test(path) || BUILD_WRAPPER.test(path)) return 'vendored';
  if (LOCKFILE.test(path)) return 'lockfile';
  if (GENERATED_NAME.test(path)) return 'generated';
  return TRANSLATION.test(path) || IN_LANGUAGE.test(path) ? 'data' : undefined;
}

export function kindOf(path: string, source: Source): FileKind | undefined {
  if (CI_FILE.test(path) && !PACKAGE_FOLDER.test(path)) return undefined;
  return kindByFolder(path, source) ?? kindByName(path) ?? kindByText(path, source.lines(path));
}

function kindByFolder(path: string, source: Source): FileKind | undefined {
  const names = path.split('/').slice(0, -1);
  for (const [depth, name] of names.entries()) {
    if (name !== 'dist' && !MAYBE_PACKAGE_FOLDER.test(name)) continue;
    const parent = names.slice(0, depth).join('/');
    const holds = (folder: string, files: string[]): boolean =>
      files.some((file) => source.file(posix.join(folder, file)));
    if (name === 'dist') {
      if (BROWSER_CODE.test(path) && holds(parent, ['package.json'])) return 'generated';
    } else if (depth === 0 || holds(parent, MANIFESTS) || ASSET_FOLDER.test(`${parent}/`)) {
      if (!holds(posix.join(parent, name), OWN_APP_FILES)) return 'vendored';
    }
  }
  return undefined;
}

function kindByText(path: string, lines: string[]): FileKind | undefined {
  if (path.endsWith('.svg')) return lines.some((line) => ACTIVE_SVG.test(line)) ? undefined : 'data';
  if (PHP_IN_LANGUAGE.test(path) && lines.join('\n').replace(PHP_TABLE_TOKEN, '') === '') return 'data';
  const comments = lines
    .slice(0, 20)
    .map((line) => line.slice(0, 300))
    .filter((line) => COMMENT.test(line));
  if (comments.some((line) => GENERATED_MARK.test(line))) return 'generated';
  // A library that was copied in keeps the banner of its release.
  const banner = BROWSER_CODE.test(path) && ASSET_FOLDER.test(path) ? comments.join('\n') : '';
  return /\/\*!|@license/.test(banner) && /\bv?\d+\.\d+\.\d+/.test(banner) ? 'vendored' : undefined;
}
