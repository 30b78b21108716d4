// A gate's verdict is that of a fresh clone.
import { execFileSync } from 'node:child_process';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { planSetup } from '../../src/jobs/workspace-setup-plan.ts';
import { bash, beadOf, close, play } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { makeProject } from '../support/fixtures.ts';
import { findProgram, hasSandbox } from '../support/needs.ts';
import { changesOf, commitOf, runSteps } from './workspace-steps.ts';

const INSTALL = 'npm ci --no-audit --no-fund';

/** Adds a dependency that counts its installs, and that copies the project's schema as a generator would. */
function addDependency(project, scripts = {}) {
  const postinstall = 'date +%s%N >installed; cp "$INIT_CWD/db/schema" client';
  project.write({
    '../dep/package.json': JSON.stringify({ name: 'dep', version: '1.0.0', scripts: { postinstall } }),
    '../dep/index.js': 'original',
    'package.json': JSON.stringify({ type: 'module', scripts, dependencies: { dep: 'file:dep-1.0.0.tgz' } }),
    '.gitignore': 'node_modules\ndist\n',
    'db/schema': 'one',
  });
  const npm = (...args) => execFileSync('npm', args, { cwd: project.root, env: project.env, stdio: 'pipe' });
  npm('pack', '../dep');
  npm('install', '--package-lock-only', '--no-audit');
}

test('what `prepare` builds is made for each tree, so a breaking bead fails and a correct one lands', async () => {
  const edits = {
    'a-1': 'echo note >note.txt',
    'a-2': "sed -i 's/a + b/a - b/' src/math.js",
    'a-3': `echo 'export const two = 2;' >>src/math.js; echo "import { two } from './dist/math.js';" >>test.js`,
    'a-4': 'grep -q two dist/math.js && echo fresh >fresh.txt',
  };
  const { project, drain } = await makeDrain({
    beads: Object.keys(edits).map((id) => ({ id })),
    files: {
      'src/math.js': 'export const add = (a, b) => a + b;\n',
      'test.js': "import { add } from './dist/math.js';\nif (add(1, 2) !== 3) process.exit(1);\n",
    },
    config: {
      verify: { commands: ['cat node_modules/dep/installed >>"$HOME/installs"; node test.js'], repair_attempts: 0 },
    },
    script: (request) => play(request, bash(edits[beadOf(request)]), close()),
  });
  addDependency(project, { prepare: 'mkdir -p dist && cp src/* dist' });
  project.git('add', '.gitignore', 'package*', 'dep*', 'db');
  project.git('commit', '-qm', 'Add a dependency');
  await drain();
  expect(landed(project)).toEqual(['a-1', 'a-3', 'a-4']);
  expect(project.read('fresh.txt')).toBe('fresh\n');
  const installs = project.read(`${project.home}/installs`).trim().split('\n');
  // There may be a second workspace for gates.
  expect(new Set(installs).size).toBeLessThanOrEqual(2);
  expect(installs.length).toBeGreaterThanOrEqual(4);
});

describe.skipIf(!hasSandbox)('in the sandbox (needs bubblewrap and socat)', () => {
  test('an install is kept until what it read changes, or a gate damages it', () => {
    const project = makeProject();
    addDependency(project);
    const first = commitOf(project, {});
    const source = commitOf(project, { 'new.js': '' });
    const schema = commitOf(project, { 'db/schema': 'two' });
    const show = 'cd node_modules; echo $(cat dep/installed) $(cat dep/client) $(cat dep/index.js) $(ls -A . dep)';
    const gate = (at, then = 'true') => ({ at, commands: [`${show}; ${then}; false`] });
    const seen = runSteps(
      project,
      { setup: [INSTALL], sandbox: true },
      gate(first, 'mkdir .cache; touch .cache/x dep/extra'),
      gate(source),
      gate(schema, 'echo patched >dep/index.js'),
      gate(schema, 'rm dep/package.json'),
      gate(schema),
    ).map(({ output }) => output.split(' '));
    const installs = seen.map(([time]) => time);
    expect(installs.map((time) => installs.indexOf(time))).toEqual([0, 0, 2, 3, 4]);
    expect(seen.map(([, client]) => client)).toEqual(['one', 'one', 'two', 'two', 'two']);
    expect(new Set(seen.map((words) => words.slice(2).join(' '))).size).toBe(1);
  });
});

test("gates see set-up's changes to tracked files, which neither land nor reach an agent", () => {
  const project = makeProject({ files: { lock: 'committed', old: '' } });
  const check = 'grep -q rewritten lock && test ! -e old && test ! -e litter && touch litter';
  const [first, second, work] = runSteps(
    project,
    { setup: ['echo rewritten >lock; rm old; mkdir out; touch out/made'] },
    { commands: [check] },
    { commands: [check] },
    { agent: 'grep -q committed lock; touch out/mine' },
  );
  expect([first, second]).toEqual([{ kind: 'passed' }, { kind: 'passed' }]);
  expect(changesOf(project, work.commit)).toEqual(['A out/mine']);
});

test.for([
  [['echo fixed >a.js', 'true'], ['M a.js']],
  [['mv a.js b.js'], ['D a.js', 'A b.js']],
  [
    ['echo 1 >gen.js; echo 1 >data.json; echo 1 >unread.txt', 'cat data.json'],
    ['A data.json', 'A gen.js'],
  ],
  [['echo fixed >a.js; git commit -qam Fixed; echo 1 >ignored; git add -f ignored'], ['M a.js', 'A ignored']],
  [['date >test.log; mkdir coverage; date >coverage/a.js', 'cat test.log; date >results.txt'], undefined],
  [['touch a.js'], undefined],
])('the edits of the gates %j are %j', ([commands, changes]) => {
  const project = makeProject({ files: { 'a.js': 'var a', '.gitignore': 'ignored' } });
  const [{ kind, edited }] = runSteps(project, {}, { commands });
  expect(kind).toBe('passed');
  expect(edited && changesOf(project, edited)).toEqual(changes);
});

test('files that a gate hid from git, or whose attributes changed, are written again', () => {
  const project = makeProject({ files: { 'a.txt': 'a\n' } });
  const plain = project.git('rev-parse', 'HEAD');
  commitOf(project, { '.gitattributes': '*.txt eol=crlf\n' });
  const outcomes = runSteps(
    project,
    {},
    { at: plain, commands: ['git update-index --skip-worktree a.txt; echo b >a.txt; false'] },
    { at: plain, commands: ['wc -c <a.txt; cat a.txt; false'] },
    { commands: ['wc -c <a.txt; false'] },
  );
  expect(outcomes.slice(1).map(({ output }) => output)).toEqual(['2\na', '3']);
});

test("of Cargo's builds, only those of dependencies are kept", () => {
  const project = makeProject({ files: { 'Cargo.toml': '[package]\nname = "mine"\n', '.gitignore': '/target' } });
  const folders = ['.fingerprint/mine-0123456789abcdef', '.fingerprint/serde-0123456789abcdef', 'tmp'];
  const build = folders.map((name) => `mkdir -p target/debug/${name}; touch target/debug/${name}/x`).join('; ');
  const [, next] = runSteps(project, {}, { commands: [build] }, { commands: ['find target -type f; false'] });
  expect(next.output).toBe('target/debug/.fingerprint/serde-0123456789abcdef/x');
});

test.skipIf(!hasSandbox)("gates see what set-up cached, and not what an earlier tree's did (needs the sandbox)", () => {
  const setup = ['mkdir -p "$XDG_CACHE_HOME/browser" && echo got >>"$XDG_CACHE_HOME/browser/log"'];
  const commands = ['echo built >>"$XDG_CACHE_HOME/result"', 'cd "$XDG_CACHE_HOME"; cat browser/log result; false'];
  const [, next] = runSteps(makeProject(), { setup, commands, sandbox: true }, {}, {});
  expect(next.output).toBe('got\ngot\nbuilt');
});

test.skipIf(!findProgram('go'))("Go does not reuse a test's result from an earlier tree (needs go)", () => {
  const source = 'func TestA(t *testing.T) { if exec.Command("/bin/sh", "check").Run() != nil { t.Fail() } }';
  const files = {
    'go.mod': 'module a',
    check: 'true',
    'a_test.go': `package a\nimport ("os/exec"; "testing")\n${source}`,
  };
  const project = makeProject({ files });
  project.env.PATH += `:${dirname(findProgram('go'))}`;
  commitOf(project, { check: 'false' });
  const outcomes = runSteps(project, { commands: ['go test -vet=off ./...'] }, { at: 'main^' }, {});
  expect(outcomes.map(({ kind }) => kind)).toEqual(['passed', 'failed']);
});

test("what the gates compile does not land with an agent's work, although the project does not ignore it", () => {
  const project = makeProject();
  const compile = "printf 'ELF\\0' | tee check main.o >/dev/null; chmod +x check";
  const agent = `${compile}; printf 'PNG\\0' >logo.png; git add -A; git commit -qm Work`;
  const [, session] = runSteps(project, {}, { commands: [compile] }, { agent });
  expect(changesOf(project, session.commit)).toEqual(['A logo.png']);
  expect(session.leftOut).toBeUndefined();
});

const scripts = (list, more = {}) => JSON.stringify({ scripts: list, ...more });
test.for([
  [['npm ci && npm run build'], {}, 1, 1],
  [['pnpm install --frozen-lockfile'], { 'package.json': scripts({ prepare: 'husky' }) }, 1, 0],
  [[INSTALL], { 'package.json': scripts({ postinstall: 'prisma generate', prepare: 'tsc' }) }, 1, 2],
  [[INSTALL], { 'package.json': scripts({ preinstall: 'node x.js' }) }, 0, 1],
  [
    [INSTALL],
    { 'package.json': scripts({}, { workspaces: ['a'] }), 'a/package.json': scripts({ prepare: 'tsc' }) },
    0,
    1,
  ],
  [[INSTALL], { 'package.json': '{}', 'example/package.json': scripts({ prepare: 'tsc' }) }, 1, 0],
  [['python3 -m venv .venv', ".venv/bin/python -m pip install -q -e '.[test]' 'pytest>=8'"], {}, 2, 0],
  [['python3 -m venv .venv', '.venv/bin/pip install .'], {}, 1, 1],
  [['uv sync --no-editable'], {}, 0, 1],
  [['make deps', INSTALL], {}, 0, 2],
  [['npm ci; cp -r src dist'], {}, 0, 1],
] as const)('of %j with %j, %i steps are kept and %i run for each tree', ([commands, files, kept, each]) => {
  const { install, rest } = planSetup([...commands], Object.keys(files), (path) => files[path]);
  expect([install.length, rest.length]).toEqual([kept, each]);
});
