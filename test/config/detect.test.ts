import { spawnSync } from 'node:child_process';
import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { MANIFEST_PATTERNS, resolveCommands } from '../../src/config/detect.ts';
import { makeProject } from '../support/fixtures.ts';
import { findProgram } from '../support/needs.ts';

const AUTO = { workspace: { setup: 'auto' }, verify: { commands: 'auto' } };
const VENV = expect.stringContaining('python3 -m venv');
const PYTEST = ['.venv/bin/python -m pytest'];
const UNITTEST =
  'import unittest\nimport calc\nclass T(unittest.TestCase):\n  def test_two(self): self.assertEqual(calc.two, 2)\n';

const INSTALL = 'npm install --no-package-lock --no-audit --no-fund';
const detect = (files, config = AUTO) => resolveCommands(makeProject({ git: false, files }).root, config);
const node = (manifest = {}) => ({
  'package.json': JSON.stringify({
    scripts: { test: 'node check.js' },
    dependencies: { dep: 'file:./dep' },
    ...manifest,
  }),
});

const BUILT = node({ name: 'app', main: 'dist/index.js', scripts: { build: 'tsc', test: 'node --test' } });

test.each([
  ['no dependencies', node({ dependencies: {} }), [INSTALL], ['npm test']],
  ['npm', { ...node(), 'package-lock.json': '' }, ['npm ci --no-audit --no-fund'], ['npm test']],
  ['pnpm', { ...node(), 'pnpm-lock.yaml': '' }, ['pnpm install --frozen-lockfile'], ['pnpm test']],
  [
    'packageManager',
    { ...node({ packageManager: 'pnpm@9.0.0' }), 'yarn.lock': '' },
    ['pnpm install --no-lockfile'],
    ['pnpm test'],
  ],
  ['Yarn 1', { ...node(), 'yarn.lock': '' }, ['yarn install --frozen-lockfile'], ['yarn test']],
  [
    'Yarn 4',
    { ...node({ packageManager: 'yarn@4.1.0' }), 'yarn.lock': '' },
    ['yarn install --immutable'],
    ['yarn test'],
  ],
  ['Bun', { ...node(), 'bun.lock': '' }, ['bun install --frozen-lockfile'], ['bun run test']],
  [
    'quick checks first',
    node({ dependencies: {}, scripts: { test: 'a', lint: 'b', typecheck: 'c' } }),
    [INSTALL],
    ['npm run typecheck', 'npm run lint', 'npm test'],
  ],
  [
    "npm's placeholder",
    node({ dependencies: {}, scripts: { test: 'echo "Error: no test specified" && exit 1' } }),
    [INSTALL],
    undefined,
  ],
  [
    'requirements',
    { 'requirements-dev.txt': 'pytest' },
    [VENV, '.venv/bin/python -m pip install -q -r requirements-dev.txt pytest'],
    PYTEST,
  ],
  [
    'a package with extras',
    { 'pyproject.toml': '[build-system]\n[project.optional-dependencies]\ntest = ["pytest"]' },
    [VENV, ".venv/bin/python -m pip install -q -e '.[test]' pytest"],
    PYTEST,
  ],
  [
    'an application',
    { 'pyproject.toml': `[project]\ndependencies = ["a>1; os_name=='posix'"]` },
    [VENV, String.raw`.venv/bin/python -m pip install -q 'a>1; os_name=='\''posix'\'''`],
    undefined,
  ],
  [
    'test functions, which unittest would miss',
    { 'tests/test_a.py': 'def test_a(): pass' },
    [VENV, '.venv/bin/python -m pip install -q pytest'],
    PYTEST,
  ],
  [
    'nested tests, which unittest would miss',
    { 'tests/unit/test_a.py': UNITTEST },
    [VENV, '.venv/bin/python -m pip install -q pytest'],
    PYTEST,
  ],
  [
    'uv',
    { 'uv.lock': '', 'pyproject.toml': '[dependency-groups]\ntest = ["pytest"]' },
    ['uv sync --locked --group test'],
    PYTEST,
  ],
  [
    'Poetry',
    { 'poetry.lock': '', 'pyproject.toml': '[tool.pytest]' },
    [expect.stringContaining('poetry install')],
    PYTEST,
  ],
  [
    'Go',
    { 'go.mod': '', 'go.sum': '', 'a/a_test.go': '' },
    ['go mod download'],
    ['go build ./...', expect.stringMatching(/^go test \.\/\.\.\. &&/)],
  ],
  ...['#[test]', '  #[tokio::test(flavor = "a")]', '/// ```'].map((line) => [
    `Rust with ${line}`,
    { 'Cargo.toml': '', 'Cargo.lock': '', 'src/lib.rs': line },
    ['cargo fetch'],
    [expect.stringMatching(/^cargo test --workspace &&/)],
  ]),
  ['a harness of its own', { 'Cargo.toml': '[[test]]\nname = "a"\nharness = false' }, [], ['cargo test --workspace']],
  ['no gate for Go without tests', { 'go.mod': '', 'a.go': '' }, [], undefined],
  ['no gate for Rust without tests', { 'Cargo.toml': '', 'src/lib.rs': '#[cfg(test)]' }, [], undefined],
  [
    'two languages, before a Makefile',
    { ...node({ dependencies: {} }), 'go.mod': '', Makefile: 'test:' },
    [INSTALL],
    ['npm test', 'go build ./...'],
  ],
  ...[
    ['its own name', { 'test/a.js': "import { a } from 'app';" }],
    ['its folder', { 'test/a.js': "require('..');" }],
    ['the output folder', { 'src/a.spec.ts': "import '../dist/index.js';" }],
    ['a link to it', { 'test/cjs/package.json': '{"dependencies": {"alias": "file:../../"}}' }],
    ['a part', { 'package.json': '{"scripts": {"build": "b", "test": "npm run test:a", "test:a": "node dist/a.js"}}' }],
    ['a built member', { 'packages/a/package.json': '{"exports": {".": "./dist/a.mjs"}}' }],
  ].map(([what, files]) => [
    `a build for tests that use ${what}`,
    { ...BUILT, ...files },
    [INSTALL],
    ['npm run build', 'npm test'],
  ]),
  [
    'no build for tests of the source',
    { ...BUILT, 'test/a.js': "import 'dep/lib/a.js'; import '../src/a.js';" },
    [INSTALL],
    ['npm test'],
  ],
  [
    'no build whose output is committed',
    { ...BUILT, 'dist/index.js': '', 'test/a.js': "require('..');" },
    [INSTALL],
    ['npm test'],
  ],
  ['no gate for CMake without tests', { 'CMakeLists.txt': '# enable_testing()' }, [], undefined],
  ['no gate for Maven without tests', { 'pom.xml': '', 'src/main/java/A.java': '' }, [], undefined],
  ['no gate for Deno without tests', { 'deno.json': '{}', 'deno.lock': '' }, ['deno install --frozen'], undefined],
  [
    "Gradle's wrapper",
    { 'settings.gradle.kts': '', gradlew: '', 'app/src/test/kotlin/ATest.kt': '' },
    [],
    [expect.stringMatching(/^\.\/gradlew .*test &&/)],
  ],
  [
    'a .NET solution',
    { 'My App.sln': '', 'test/T.csproj': '<PackageReference Include="Microsoft.NET.Test.Sdk" />' },
    [expect.stringContaining("dotnet restore 'My App.sln'")],
    [expect.stringMatching(/dotnet test 'My App\.sln'.*TreatNoTestsAsError/)],
  ],
  ['RSpec', { Gemfile: '', 'spec/a_spec.rb': '' }, ['bundle install'], ['bundle exec rspec']],
  ['no Ruby for a Gemfile without tests', { ...node(), Gemfile: '' }, [INSTALL], ['npm test']],
  [
    "Composer's script",
    { 'composer.json': '{"scripts": {"test": ["phpunit"]}}' },
    [expect.stringContaining('composer install')],
    ['composer run-script --timeout=0 test'],
  ],
  [
    "Deno's task",
    { 'deno.jsonc': '{"tasks": {"a": {"command": "b"}, // note\n"test": "deno test"}}' },
    ['deno install --no-lock'],
    ['deno task test'],
  ],
  ['a Makefile', { Makefile: 'check test: all\n\t./run' }, [], ['make test']],
  ['a Makefile without the target', { Makefile: '.PHONY: test\ntest := 1\npretest:' }, [], undefined],
  ['nothing', {}, [], undefined],
])('detects %s', (_, files, setup, verify) => {
  expect(detect(files)).toEqual({ setup, verify });
});

test('a broken manifest is named, unless nothing needs detecting', () => {
  const files = { 'package.json': '{' };
  expect(() => detect(files)).toThrow(/Cannot detect commands from .*package\.json/);
  expect(detect(files, { workspace: { setup: ['a'] }, verify: { commands: [] } })).toEqual({
    setup: ['a'],
    verify: [],
  });
});

test('git finds manifests at any depth', () => {
  const manifests = ['Cargo.lock', 'a/b/package.json', 'requirements/dev.txt'];
  const project = makeProject({ files: Object.fromEntries([...manifests, 'a/data.json'].map((name) => [name, ''])) });
  expect(project.git('ls-files', '--', ...MANIFEST_PATTERNS).split('\n')).toEqual(manifests);
});

describe('run for real, the commands pass, leave nothing to commit, and catch a fault', () => {
  function check(files, fault, program = 'sh') {
    const project = makeProject({ files: { '.gitignore': 'node_modules\n__pycache__\n', ...files } });
    const env = { ...project.env, npm_config_offline: 'true', PIP_NO_INDEX: '1' };
    env.PATH += `:${dirname(findProgram(program))}`;
    env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? `${homedir()}/.rustup`;
    const run = (commands) =>
      spawnSync('sh', ['-c', commands.join(' && ')], { cwd: project.root, env, encoding: 'utf8' });
    const { setup, verify } = resolveCommands(project.root, AUTO);
    expect(run([...setup, ...verify])).toMatchObject({ status: 0 });
    expect(project.git('status', '--short')).toBe('');
    project.write(fault);
    expect(run(verify).status).toBe(1);
  }

  test('npm without a lockfile', () => {
    const dependency = { 'dep/package.json': '{"name": "dep", "version": "1.0.0"}', 'dep/index.js': '' };
    check({ ...node(), ...dependency, 'check.js': 'require("dep")' }, { 'check.js': 'require("gone")' });
  });

  test.skipIf(!findProgram('go'))('Go, whose tests are switched off (needs go)', () => {
    const source = 'package a\nimport "testing"\nfunc TestA(t *testing.T) {}\n';
    const files = { 'go.mod': 'module a\ngo 1.19\n', 'a.go': 'package a\n', 'a_test.go': source };
    check(files, { 'a_test.go': `//go:build never\n\n${source}` }, 'go');
  });

  test.skipIf(!findProgram('cargo'))('Rust, whose tests are switched off (needs cargo)', () => {
    const manifest = '[package]\nname = "a"\nversion = "0.1.0"\n[lib]\ndoctest = false\n';
    const files = { '.gitignore': 'target\nCargo.lock\n', 'Cargo.toml': manifest, 'src/lib.rs': '#[test]\nfn a() {}' };
    check(files, { 'src/lib.rs': '#[cfg(any())]\n#[test]\nfn a() {}' }, 'cargo');
  });

  const hasVenv = spawnSync('python3', ['-c', 'import ensurepip'], { env: { PATH: '/usr/bin:/bin' } }).status === 0;
  test.skipIf(!hasVenv)('pip and unittest (needs python3 with venv)', () => {
    check({ 'requirements.txt': '', 'calc.py': 'two = 2', 'tests/test_calc.py': UNITTEST }, { 'calc.py': 'two = 300' });
  });
});
