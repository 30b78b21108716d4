import * as z from 'zod';
import type { Detected, Manifests } from './manifests.ts';

const table = z.record(z.string(), z.unknown()).catch({});
const packageSchema = z.object({
  packageManager: z.string().catch(''),
  scripts: table,
});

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

export function detectNode(project: Manifests): Detected | undefined {
  if (!project.has('package.json')) return undefined;
  const manifest = project.parse('package.json', (text) => packageSchema.parse(JSON.parse(text)));
  const isLocked = ({ lockfiles }: Manager): boolean => lockfiles.some((name) => project.has(name));
  const manager =
    MANAGERS.find(({ name }) => manifest.packageManager.startsWith(`${name}@`)) ?? MANAGERS.find(isLocked) ?? NPM;
  const isModernYarn =
    manager.name === 'yarn' && (project.has('.yarnrc.yml') || /^yarn@(?!1\.)/.test(manifest.packageManager));
  const install = (isModernYarn ? MODERN_YARN : manager)[isLocked(manager) ? 'locked' : 'unlocked'];

  const { scripts } = manifest;
  const gates = GATE_SCRIPTS.flatMap((names) => names.find((name) => isRealScript(scripts[name])) ?? []);
  return {
    // Also without dependencies, as a bead may add the first.
    setup: [install],
    // `bun test` is Bun's own runner, not the script.
    verify: gates.map((name) => `${manager.name} ${name === 'test' && manager.name !== 'bun' ? name : `run ${name}`}`),
  };
}

/** A placeholder, such as the one from `npm init`, only prints and exits. */
function isRealScript(script: unknown): boolean {
  return (
    typeof script === 'string' && script.split(/&&|;/).some((step) => !/^(echo\b[^|]*|exit \d+|)$/.test(step.trim()))
  );
}
