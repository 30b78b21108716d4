import { detectCMake } from './detect/cmake.ts';
import { detectDeno } from './detect/deno.ts';
import { detectDotnet } from './detect/dotnet.ts';
import { detectGo } from './detect/go.ts';
import { detectJvm } from './detect/jvm.ts';
import { Manifests } from './detect/manifests.ts';
import { detectNode } from './detect/node.ts';
import { detectPhp } from './detect/php.ts';
import { detectPython } from './detect/python.ts';
import { detectRuby } from './detect/ruby.ts';
import { detectRust } from './detect/rust.ts';
import type { Config } from './schema.ts';

export interface ResolvedCommands {
  setup: string[];
  /** Undefined when `auto` found no gate. An empty list is the user's own choice. */
  verify: string[] | undefined;
}

/** Git pathspecs of the files, at any depth, whose change makes set-up run again. */
export const MANIFEST_PATTERNS: string[] = [
  ['package.json', 'package-lock.json', 'npm-shrinkwrap.json', '.npmrc', 'pnpm-lock.yaml', 'pnpm-workspace.yaml'],
  ['yarn.lock', '.yarnrc.yml', 'bun.lock', 'bun.lockb'],
  ['pyproject.toml', 'setup.py', 'setup.cfg', '*requirements*.txt', 'requirements/*.txt', 'uv.lock', 'poetry.lock'],
  ['go.mod', 'go.sum', 'go.work', 'Cargo.toml', 'Cargo.lock'],
  ['Gemfile', 'Gemfile.lock', '*.gemspec', 'composer.json', 'composer.lock', 'deno.json', 'deno.jsonc', 'deno.lock'],
  ['*.csproj', '*.fsproj', '*.vbproj', '*.sln', '*.slnx', 'Directory.*.props', 'packages.lock.json', 'global.json'],
]
  .flat()
  .map((name) => `:(glob)**/${name}`);

const LANGUAGES = [
  detectNode,
  detectDeno,
  detectPython,
  detectGo,
  detectRust,
  detectJvm,
  detectDotnet,
  detectRuby,
  detectPhp,
  detectCMake,
];

/** Replaces `auto` with what the manifests at the top of the project call for. Each command is for `sh -c`. */
export function resolveCommands(root: string, config: Pick<Config, 'workspace' | 'verify'>): ResolvedCommands {
  const { setup } = config.workspace;
  const { commands } = config.verify;
  if (setup !== 'auto' && commands !== 'auto') return { setup, verify: commands };
  const project = new Manifests(root);
  const found = LANGUAGES.flatMap((detect) => detect(project) ?? []);
  const gates = found.flatMap(({ verify }) => verify);
  const hasGate = found.some(({ verify, onlyBuilds }) => verify.length > 0 && !onlyBuilds);
  return {
    setup: setup === 'auto' ? found.flatMap((detected) => detected.setup) : setup,
    verify: commands !== 'auto' ? commands : hasGate ? gates : makeTest(project),
  };
}

function makeTest(project: Manifests): string[] | undefined {
  const makefile = ['GNUmakefile', 'makefile', 'Makefile'].find((name) => project.has(name));
  const rules = makefile === undefined ? [] : [...project.text(makefile).matchAll(/^([\w .-]+)::?(?![:=])/gm)];
  return rules.some(([, targets]) => targets?.split(' ').includes('test')) ? ['make test'] : undefined;
}
