import { posix } from 'node:path';
import * as z from 'zod';
import type { Detected, Manifests } from './manifests.ts';

const table = z.record(z.string(), z.unknown()).catch({});
const packageSchema = z.object({
  name: z.string().catch(''),
  packageManager: z.string().catch(''),
  scripts: table,
  main: z.unknown().optional(),
  exports: z.unknown().optional(),
  bin: z.unknown().optional(),
});
type Package = z.output<typeof packageSchema>;

/** Neither form of install writes a lockfile, which would land with the agent's work. */
interface Manager {
  name: string;
  lockfiles: string[];
  locked: string;
  unlocked: string;
}

const NPM: Manager = {
  name: 'npm',
  lockfiles: ['package-lock.json', 'npm-shrinkwrap.json'],
  locked: 'npm ci --no-audit --no-fund',
  unlocked: 'npm install --no-package-lock --no-audit --no-fund',
};

const MANAGERS: Manager[] = [
  {
    name: 'pnpm',
    lockfiles: ['pnpm-lock.yaml'],
    locked: 'pnpm install --frozen-lockfile',
    unlocked: 'pnpm install --no-lockfile',
  },
  {
    name: 'yarn',
    lockfiles: ['yarn.lock'],
    locked: 'yarn install --frozen-lockfile',
    unlocked: 'yarn install --no-lockfile',
  },
  {
    name: 'bun',
    lockfiles: ['bun.lock', 'bun.lockb'],
    locked: 'bun install --frozen-lockfile',
    unlocked: 'bun install --no-save',
  },
  NPM,
];

/** Yarn 2 and later cannot install without writing a lockfile, nor run a script without one. */
const MODERN_YARN = { locked: 'yarn install --immutable', unlocked: 'yarn install --no-immutable' };

/** Quick checks come first. Of each group, the first script that exists is a gate. */
const GATE_SCRIPTS = [['typecheck', 'type-check', 'check-types', 'types'], ['lint'], ['test']];

const OUTPUT_FOLDERS = ['dist', 'build', 'lib', 'out'];
const TEST_FILE = /((^|\/)(__)?(tests?|spec|e2e)(__)?(\/.*)?|[._-](test|spec))\.[mc]?[jt]sx?$/;
const MOST_TESTS_READ = 500;

export function detectNode(project: Manifests): Detected | undefined {
  if (!project.has('package.json')) return undefined;
  const manifest = readPackage(project, 'package.json');
  const isLocked = ({ lockfiles }: Manager): boolean => lockfiles.some((name) => project.has(name));
  const manager =
    MANAGERS.find(({ name }) => manifest.packageManager.startsWith(`${name}@`)) ?? MANAGERS.find(isLocked) ?? NPM;
  const isModernYarn =
    manager.name === 'yarn' && (project.has('.yarnrc.yml') || /^yarn@(?!1\.)/.test(manifest.packageManager));
  const install = (isModernYarn ? MODERN_YARN : manager)[isLocked(manager) ? 'locked' : 'unlocked'];

  const { scripts } = manifest;
  const gates = GATE_SCRIPTS.flatMap((names) => names.find((name) => isRealScript(scripts[name])) ?? []);
  // As a gate, so that the tests never see the output of another tree.
  if (gates.includes('test') && testsNeedBuild(project, manifest)) gates.unshift('build');
  return {
    // Also without dependencies, as a bead may add the first.
    setup: [install],
    // `bun test` is Bun's own runner, not the script.
    verify: gates.map((name) => `${manager.name} ${name === 'test' && manager.name !== 'bun' ? name : `run ${name}`}`),
  };
}

/** Whether the tests use what the `build` script makes and git does not hold, without building it themselves. */
function testsNeedBuild(project: Manifests, { scripts, ...manifest }: Package): boolean {
  const own = [scripts.pretest, scripts.test].join(' ');
  const parts = own.split(/[\s;&|]+/).filter((word) => word.startsWith('test:'));
  const testing = [own, ...parts.map((name) => scripts[name])].join(' ');
  if (!isRealScript(scripts.build) || /\b(run(-[sp])?|yarn|pnpm|npm-run-all) build(?![\w:-])/.test(testing))
    return false;
  const files = project.files(/\.[mc]?[jt]sx?$/);
  const held = new Set(files);
  const isBuilt = (folder: string, { main, exports, bin }: Omit<Package, 'scripts'>): boolean =>
    (JSON.stringify([main, exports, bin]).match(/(?<=")[^"*]+\.[mc]?js(?="[^:])/g) ?? []).some(
      (path) => !held.has(posix.join(folder, path)),
    );
  // In a monorepo, packages find each other through their built entry points.
  const members = project.files(/^(packages|apps|libs)\/[^/]+\/package\.json$/);
  if (members.some((name) => isBuilt(posix.dirname(name), readPackage(project, name)))) return true;

  // A sample package among the tests may install this one under any name.
  const samples = project.files(/^(tests?|e2e)\/(.+\/)?package\.json$/);
  const linksHere = (name: string): boolean =>
    [...project.source(name).matchAll(/: *"(?:file:|link:)?(\.\.[./]*)"/g)].some(
      ([, target = '']) => posix.join(posix.dirname(name), target, '.') === '.',
    );
  if (isBuilt('.', manifest) && samples.some(linksHere)) return true;

  const missing = OUTPUT_FOLDERS.filter((folder) => !files.some((name) => name.startsWith(`${folder}/`)));
  const signs = [
    ...missing.map((folder) => `(^|[\\s'"\`]|\\./)${folder}/|\\./${folder}['"]|['"]\\.\\.['"], *['"]${folder}['"]`),
    ...(isBuilt('.', manifest)
      ? [`(from|require\\(|import\\() *['"](${RegExp.escape(manifest.name)}(/.*)?|[./]+)['"]`]
      : []),
  ].map((sign) => new RegExp(sign));
  const isUsedIn = (text: string): boolean => signs.some((sign) => sign.test(text));
  const tests = files.filter((name) => TEST_FILE.test(name)).slice(0, MOST_TESTS_READ);
  return isUsedIn(testing) || tests.some((name) => isUsedIn(project.source(name)));
}

function readPackage(project: Manifests, name: string): Package {
  return project.parse(name, (text) => packageSchema.parse(JSON.parse(text)));
}

/** A placeholder, such as the one from `npm init`, only prints and exits. */
function isRealScript(script: unknown): boolean {
  return (
    typeof script === 'string' && script.split(/&&|;/).some((step) => !/^(echo\b[^|]*|exit \d+|)$/.test(step.trim()))
  );
}
