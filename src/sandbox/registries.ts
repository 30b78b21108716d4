// Brings the user's registry settings into the sandbox, without their logins.
import { existsSync, globSync, mkdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { messageOf, UsageError } from '../support/errors.ts';
import { configFolder } from '../support/user-folders.ts';
import {
  type Filter,
  filterJson,
  filterLines,
  filterToml,
  filterXml,
  filterYaml,
  withoutLogins,
} from './registry-filters.ts';

export interface Registries {
  /** The hosts that the settings name, as `sandbox.allow_domains` spells them. */
  hosts: string[];
  variables: Record<string, string>;
  /** The user's files for which a copy stands in. */
  hidden: string[];
  /** The copies, and the certificates that they name. */
  visible: string[];
  standIns: string;
}

interface SettingsFile {
  /** Of these, the first that exists counts. */
  sources: (string | undefined)[];
  /** Its name in the folder above the workspace. Yarn, Cargo and NuGet look there by themselves. */
  copy: string;
  filter: Filter;
  /** The variables that point the tool at the copy. Without any, the user's own file is always hidden. */
  pointers?: string[];
}

const REGISTRY_VARIABLE =
  /^(npm_config|pnpm_config|yarn|corepack|bun|cargo)_.*regist|^(pip|uv)_.*(index|find_links)|^(GOPROXY|JSR_URL|MVNW_REPOURL|BUNDLE_MIRROR__.*)$/i;
const PROJECT_FILES = [
  '.npmrc',
  '.yarnrc',
  '.yarnrc.yml',
  'bunfig.toml',
  '.cargo/config.toml',
  '[nN]u[gG]et.[cC]onfig',
];

/** Maven reads no proxy from the environment. The shell's preamble fills in these names. */
const MAVEN_PROXY =
  '<proxies><proxy><id>atari</id><host>localhost</host><port>ATARI_PROXY_PORT</port>' +
  '<username>${env.ATARI_PROXY_USER}</username><password>${env.ATARI_PROXY_PASSWORD}</password>' +
  '<nonProxyHosts>localhost|127.0.0.1</nonProxyHosts></proxy></proxies>';

/** A checkout's own files are read once, so that landed work cannot open a host to the run that it is part of. */
const projectHosts = new Map<string, string[]>();

/** Writes the copies into `folder`, which is the parent of the workspace and which no confined process can write. */
export function bringRegistries(checkout: string, folder: string, given: string[]): Registries {
  const found: Registries = { hosts: [], variables: {}, hidden: [], visible: [], standIns: join(folder, 'stand-ins') };
  for (const { sources, copy, filter, pointers } of settingsFiles()) {
    const [source, ...unused] = new Set(sources.filter((path) => path !== undefined).filter(isFile));
    const own = source === undefined ? '' : readText(source);
    const clean = own.trim() === '' ? '' : filtered(source, () => filter(own, given));
    const text = complete(copy, clean, checkout);
    const path = join(folder, copy);
    found.hosts.push(...hostsIn(clean));
    found.visible.push(...(clean.match(/(?<=[\s="':])\/[^\s"'<]+\.(pem|crt|cer)\b/g) ?? []));
    if (copy === 'npmrc') Object.assign(found.variables, mirrorVariables(text, checkout));
    if (copy === 'bunfig.toml' && text !== own) Object.assign(found.variables, bunVariables(text));
    // A file with nothing to hide is read where it is, also by the tools that cannot be pointed elsewhere.
    const staysInPlace = pointers !== undefined && text === own;
    found.hidden.push(...unused, ...(staysInPlace || source === undefined ? [] : [source]));
    // A tool that also finds the copy above the workspace must not read its settings twice.
    if (source !== undefined)
      writeIfChanged(join(found.standIns, realpathSync(source)), pointers === undefined ? '' : text);
    if (staysInPlace || (text === '' && pointers === undefined)) rmSync(path, { force: true });
    else {
      writeIfChanged(path, text);
      found.visible.push(path);
      for (const name of pointers ?? []) found.variables[name] = path;
    }
  }
  const variables = Object.entries(process.env).filter(([name]) => REGISTRY_VARIABLE.test(name));
  const inProject = projectHosts.getOrInsertComputed(checkout, () =>
    globSync(PROJECT_FILES, { cwd: checkout })
      .filter((name) => isFile(join(checkout, name)))
      .flatMap((name) => hostsIn(readText(join(checkout, name)))),
  );
  const inPlace = unfilteredFiles()
    .filter(isFile)
    .flatMap((path) => hostsIn(readText(path)));
  found.hosts.push(...inProject, ...inPlace, ...variables.flatMap(([, value = '']) => hostsIn(value)));
  return found;
}

/** Two registries send their clients on to GitHub, which is too wide a host to allow in every project. */
export function downloadHosts(checkout: string, allowed: string[]): string[] {
  const uses = (file: string, registry: string): boolean =>
    allowed.includes(registry) && existsSync(join(checkout, file));
  return [
    ...(uses('composer.json', 'repo.packagist.org') ? ['api.github.com', 'codeload.github.com'] : []),
    ...(uses('gradlew', 'services.gradle.org') ? ['github.com', 'release-assets.githubusercontent.com'] : []),
  ];
}

/** A registry's variable that holds a login is withheld. These take its place, so that no public registry does. */
export function registryVariables(given: string[]): Record<string, string> {
  const entries = Object.entries(process.env).flatMap(([name, value = '']) =>
    REGISTRY_VARIABLE.test(name) && !given.includes(name) && withoutLogins(value) !== value
      ? [[name, withoutLogins(value)] as const]
      : [],
  );
  return Object.fromEntries(entries);
}

/** Settings that tools read where they are, since logins are not kept in them. */
function unfilteredFiles(): string[] {
  const pnpm = ['rc', 'config.yaml'].map((name) => join(dirname(configFolder()), 'pnpm', name));
  return ['/etc/pip.conf', '/etc/npmrc', join(process.execPath, '../../etc/npmrc'), ...pnpm];
}

function settingsFiles(): SettingsFile[] {
  const { env } = process;
  const home = (name: string): string => join(homedir(), name);
  const config = (name: string): string[] => [
    join(dirname(configFolder()), name),
    home(`Library/Application Support/${name}`),
  ];
  const gradle = env.GRADLE_USER_HOME ?? home('.gradle');
  const cargo = env.CARGO_HOME ?? home('.cargo');
  const composer = [env.COMPOSER_HOME, ...config('composer'), home('.composer')];
  const initScripts = globSync('{init,init.d/*}.gradle{,.kts}', { cwd: gradle });
  return [
    {
      sources: [env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG, home('.npmrc')],
      copy: 'npmrc',
      filter: filterLines,
      pointers: ['npm_config_userconfig', 'NPM_CONFIG_USERCONFIG', 'PNPM_CONFIG_USERCONFIG'],
    },
    { sources: [home('.yarnrc')], copy: '.yarnrc', filter: filterLines, pointers: [] },
    {
      sources: [...config('.bunfig.toml'), home('.bunfig.toml')],
      copy: 'bunfig.toml',
      filter: filterToml,
      pointers: [],
    },
    { sources: [home('.yarnrc.yml')], copy: '.yarnrc.yml', filter: filterYaml },
    {
      sources: [env.PIP_CONFIG_FILE, ...config('pip/pip.conf'), home('.pip/pip.conf')],
      copy: 'pip.conf',
      filter: filterLines,
      pointers: ['PIP_CONFIG_FILE'],
    },
    {
      sources: [env.UV_CONFIG_FILE, ...config('uv/uv.toml')],
      copy: 'uv-user.toml',
      filter: filterToml,
      pointers: ['UV_CONFIG_FILE'],
    },
    { sources: [env.GOENV, ...config('go/env')], copy: 'go.env', filter: filterLines, pointers: ['GOENV'] },
    { sources: [join(cargo, 'config.toml'), join(cargo, 'config')], copy: '.cargo/config.toml', filter: filterToml },
    {
      sources: [env.BUNDLE_USER_CONFIG, home('.bundle/config')],
      copy: 'bundle.yaml',
      filter: filterYaml,
      pointers: ['BUNDLE_USER_CONFIG'],
    },
    { sources: [home('.nuget/NuGet/NuGet.Config')], copy: 'NuGet.Config', filter: filterXml },
    { sources: [home('.m2/settings.xml')], copy: 'maven/settings.xml', filter: filterXml },
    { sources: [join(gradle, 'gradle.properties')], copy: 'gradle/gradle.properties', filter: filterLines },
    ...initScripts.map((name) => ({
      sources: [join(gradle, name)],
      copy: `gradle/init.d/${basename(name)}`,
      filter: (text: string) => withoutLogins(text).replace(/\b(password|value)(\s*=?\s*)(["']).*?\3/g, '$1$2""'),
    })),
    {
      sources: composer.map((path) => path && join(path, 'config.json')),
      copy: 'composer/config.json',
      filter: filterJson,
    },
  ];
}

/** The checkout's `.npmrc` may be untracked, and pnpm drops all of a tracked one that names a withheld variable. */
function complete(copy: string, text: string, checkout: string): string {
  if (copy === 'maven/settings.xml')
    return (text || '<settings></settings>').replace('</settings>', () => `${MAVEN_PROXY}</settings>`);
  if (copy !== 'npmrc') return text;
  const project = isFile(join(checkout, '.npmrc')) ? readText(join(checkout, '.npmrc')) : '';
  const lines = filterLines(project, []).match(/^((@.+:)?registry|ignore-scripts|cafile)\s*=.*/gm) ?? [];
  return [text, ...lines].join('\n');
}

/** Corepack reads no `.npmrc`, and Bun and Deno only the one in the home folder, which macOS may hide. */
function mirrorVariables(npmrc: string, checkout: string): Record<string, string> {
  const { npm_config_registry, NPM_CONFIG_REGISTRY, COREPACK_NPM_REGISTRY } = process.env;
  const inFile = [...npmrc.matchAll(/^\s*registry\s*=\s*["']?(http[^\s"']+)/gm)].at(-1)?.[1];
  const mirror = withoutLogins(npm_config_registry ?? NPM_CONFIG_REGISTRY ?? inFile ?? '');
  if (mirror === '') return {};
  const needsVariable = globSync('{bun.lock,bun.lockb,deno.json,deno.jsonc}', { cwd: checkout }).length > 0;
  return {
    ...(COREPACK_NPM_REGISTRY === undefined && { COREPACK_NPM_REGISTRY: mirror.replace(/\/$/, '') }),
    ...(needsVariable && { NPM_CONFIG_REGISTRY: mirror }),
  };
}

/** Bun cannot be pointed at a copy of its settings. */
function bunVariables(bunfig: string): Record<string, string> {
  const mirror = /^(?:registry|\[install\.registry\]\s+url) = "(http[^"]+)"/m.exec(bunfig)?.[1];
  return mirror === undefined ? {} : { BUN_CONFIG_REGISTRY: mirror };
}

function hostsIn(settings: string): string[] {
  const text = settings.replace(/^\s*([#;]|\/\/ |init[-.]).*|<!--[^]*?-->|(xmlns(:\w+)?|schemaLocation)="[^"]*"/gm, '');
  const urls = withoutLogins(text).match(/https?:\/\/([\w.-]+|\[[\da-f:]+\])(:\d+)?/gi) ?? [];
  return urls.flatMap((url) => URL.parse(url)?.host ?? []);
}

/** Going on without settings that cannot be read would install from a public registry. */
function filtered(source: string | undefined, filter: () => string): string {
  try {
    return filter();
  } catch (error) {
    const [firstLine] = messageOf(error).split(/\n|, "/);
    throw new UsageError(`Cannot read the registry settings ${source}: ${firstLine}`);
  }
}

/** Java's properties are often not UTF-8, which matters to no address. */
function readText(path: string): string {
  return new TextDecoder().decode(readFileSync(path)).replaceAll('\r\n', '\n');
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** A process in the sandbox may be reading the file. */
export function writeIfChanged(path: string, text: string): void {
  if (existsSync(path) && readFileSync(path, 'utf8') === text) return;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o700 });
}
