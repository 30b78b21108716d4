// Parts set-up into an install, which may be kept between trees, and the rest, which may depend on the source.
import { posix } from 'node:path';
import * as z from 'zod';
import { MANIFEST_PATTERNS } from '../config/detect.ts';

/** `command` is run, and the user knows it as `shown`. */
export interface SetupStep {
  command: string;
  shown: string;
}

export interface SetupPlan {
  install: SetupStep[];
  rest: SetupStep[];
  dependsOnContent(path: string): boolean;
  dependsOnName(path: string): boolean;
}

const NODE_INSTALL = /^(corepack )?(npm (ci|install|i)|pnpm (install|i)|yarn( install)?|bun install)( -\S+)*$/;
const PYTHON_INSTALL = /^((\S*python[\d.]* -m |uv |\S*\/)?pip3? install|uv sync|poetry install)( |$)/;
const OTHER_INSTALL =
  /^((\S*python[\d.]* -m|uv) venv( .*)?|go mod download|cargo fetch( -\S+)*|bundle (install( -\S+)*|config set .*)|corepack (enable|install)|cd [\w./-]+)$/;
/** Parts of the detected commands for Python. */
const HOUSEKEEPING = ["echo '*' > .venv/.gitignore", 'git clean -fq poetry.lock'];
/** A package that is installed from a folder, and not as editable, is a copy of the source. */
const COPIES_SOURCE = /(?<! -[erc]| --editable) ['"]?\.|--no-editable/;

const LIFECYCLE = /^((pre|post)?(install|prepare)|prepublish|dependencies|pnpm:devPreinstall)$/;
/** Scripts that install git hooks, or apply patches. */
const SOURCE_BLIND =
  /^(npx (-y )?|pnpm (exec )?|yarn )?(husky( install)?|simple-git-hooks|lefthook install|only-allow \w+|patch-package|is-ci|true|exit 0)$/;
/** The project's scripts that run after all else, and so can be run apart, in their order. */
const LAST_SCRIPTS = ['postinstall', 'prepare'];
/** Files that an install looks for. Those that it reads are noticed, but only once they exist. */
const LOOKED_FOR =
  /\.(patch|prisma)$|(^|\/)(binding\.gyp|\.pnpmfile\.[cm]?js|bunfig\.toml|\.yarnrc|\.python-version|uv\.toml|poetry\.toml|MANIFEST\.in|\.gitattributes)$/;
/** An editable install notes which modules and packages there are. */
const PYTHON_LAYOUT = /(^|\/)__init__\.py$|^(src\/)?[^/]+\.py$/;

const Package = z.object({ scripts: z.record(z.string(), z.string()).catch({}) });

/** `read` gives the text of one of the `tracked` files. */
export function planSetup(commands: string[], tracked: string[], read: (path: string) => string): SetupPlan {
  const packages = new Map(
    tracked.filter((path) => posix.basename(path) === 'package.json').map((path) => [path, read(path)]),
  );
  const steps = commands.flatMap(splitAfterInstall);
  const install: SetupStep[] = [];
  const scripts: SetupStep[] = [];
  for (const step of steps) {
    if (!isInstall(step.command) || scripts.length > 0) break;
    const { command, shown } = step;
    const own = partsOf(command).some((part) => NODE_INSTALL.test(part)) ? ownScripts(command, packages, tracked) : [];
    if (own === undefined) break;
    const manager = command.replace(/ (ci|install|i)\b.*/, '');
    // A script is run only if the package manager's own settings would have had it run.
    const unlessIgnored = `[ "$(${manager} config get ignore-scripts)" = true ] ||`;
    scripts.push(...own.map((name) => ({ command: `${unlessIgnored} ${manager} run ${name}`, shown })));
    install.push({ command: own.length === 0 ? command : withoutScripts(command, own), shown });
  }
  const local = [...packages].flatMap(([path, text]) =>
    [...text.matchAll(/"file:([^"]+)"/g)].map(([, target = '']) => posix.join(posix.dirname(path), target, '/')),
  );
  const manifests = MANIFEST_PATTERNS.map((glob) =>
    RegExp.escape(glob.replace(':(glob)**/', '')).replaceAll('\\*', '[^/]*'),
  );
  const manifest = new RegExp(`(^|/)(${manifests.join('|')})$`);
  const isPython = install.some(({ command }) => / -e |--editable|uv sync|poetry| -r /.test(command));
  return {
    install,
    rest: [...scripts, ...steps.slice(install.length)],
    dependsOnContent: (path) =>
      manifest.test(path) || LOOKED_FOR.test(path) || local.some((folder) => `${path}/`.startsWith(folder)),
    dependsOnName: (path) => isPython && PYTHON_LAYOUT.test(path),
  };
}

/** Whether set-up begins with something that may be kept. */
export function mayKeepInstall(commands: string[]): boolean {
  return isInstall(commands.flatMap(splitAfterInstall)[0]?.command ?? '');
}

function partsOf(command: string): string[] {
  return command.split('&&').map((part) => part.trim().replace(/^(\w+=\S* +)+/, ''));
}

function isInstall(command: string): boolean {
  const isPlain = (part: string): boolean => !/[;|&<>`$\n]/.test(part.replace(/'[^']*'/g, ''));
  const installs = (part: string): boolean =>
    NODE_INSTALL.test(part) || OTHER_INSTALL.test(part) || (PYTHON_INSTALL.test(part) && !COPIES_SOURCE.test(part));
  return partsOf(command).every((part) => HOUSEKEEPING.includes(part) || (isPlain(part) && installs(part)));
}

/** Makes two steps of `npm ci && npm run build`. */
function splitAfterInstall(shown: string): SetupStep[] {
  const [, first = '', rest = ''] = /^(.*?) *&& *([^;|\n]*)$/.exec(shown) ?? [];
  return (NODE_INSTALL.test(first) ? [first, rest] : [shown]).map((command) => ({ command, shown }));
}

/** The project's own scripts that an install runs, or undefined if they cannot be run apart from it. */
function ownScripts(command: string, packages: Map<string, string>, tracked: string[]): string[] | undefined {
  const texts = [...packages.values()];
  if (texts.some((text) => /"injected" *: *true/.test(text))) return undefined;
  if (/--ignore-scripts( |$)/.test(command)) return [];
  const reachesOthers =
    /\bcd |--(prefix|dir|cwd)/.test(command) ||
    tracked.includes('pnpm-workspace.yaml') ||
    /"(workspaces"|(file|link|portal):)/.test(packages.get('package.json') ?? '');
  const found = [...packages]
    .filter(([path]) => path === 'package.json' || reachesOthers)
    .flatMap(([path, text]) => sourceScripts(text).map((name) => ({ path, name })));
  if (found.length === 0) return [];
  const canWait = found.every(({ path, name }) => path === 'package.json' && LAST_SCRIPTS.includes(name));
  if (!canWait || !/^(corepack )?p?npm \w+( --(no-[\w-]+|frozen-lockfile|prefer-offline))*$/.test(command))
    return undefined;
  return LAST_SCRIPTS.filter((name) => found.some((each) => each.name === name));
}

function sourceScripts(manifest: string): string[] {
  try {
    const { scripts } = Package.parse(JSON.parse(manifest.replace(/^\uFEFF/, '')));
    const isBlind = (text: string): boolean => text.split(/&&|\|\|/).every((part) => SOURCE_BLIND.test(part.trim()));
    return Object.entries(scripts).flatMap(([name, text]) => (LIFECYCLE.test(name) && !isBlind(text) ? [name] : []));
  } catch {
    // The install is the one to report a broken manifest.
    return [];
  }
}

function withoutScripts(command: string, names: string[]): string {
  const edit = `const p = require('./package.json'); for (const name of process.argv.slice(1)) delete p.scripts[name];
    require('fs').writeFileSync('package.json', JSON.stringify(p))`;
  return `cp package.json "$TMPDIR/package.json" && node --input-type=commonjs -e "${edit}" ${names.join(' ')} && ${command}
    status=$?; cat "$TMPDIR/package.json" >package.json; exit $status`;
}
