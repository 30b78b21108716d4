import { rmSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { findWeakenings } from '../../../src/landing/review/weakening.ts';
import { Project } from '../../support/project.ts';

const JS = "test('adds', () => {\n  assert.equal(add(1, 2), 3);\n});\n";
const PY = 'def test_add():\n    assert add(1, 2) == 3\n';
const RS = 'pub fn add() {}\n\n#[test]\nfn adds() {}\n';
const MAKE = 'TESTS = a\n\ntest:\n\t./run $(TESTS)\n';
const manifest = (scripts = {}, more = {}) =>
  JSON.stringify({
    scripts: { test: 'npm run unit', unit: 'sh scripts/run.sh', start: 'node .', ...scripts },
    ...more,
  });
const project = new Project({
  files: {
    'package.json': manifest(),
    'scripts/run.sh': 'node --test\n',
    'src/add.js': 'export {};\n',
    'src/lib.rs': RS,
    'test/add.test.js': JS,
    'tests/test_add.py': PY,
    'test/imports.test.js': `import { add } from '../src/add.js';\n${JS}`,
    'test/cases.csv': '1,2,3\n2,2,4\n',
    Makefile: MAKE,
    'data.txt': '',
  },
});
const base = project.git('rev-parse', 'HEAD');
afterAll(() => project.remove());

function suspectsOf(files) {
  project.git('reset', '-q', '--hard', base);
  for (const [path, content] of Object.entries(files))
    if (content === null) rmSync(project.path(path));
    else project.write({ [path]: content });
  project.commit('Change');
  return findWeakenings({ repo: project.root, base, commit: 'HEAD' }, [
    'npm test',
    'make test',
    'grep -q export src/add.js data.txt',
  ]);
}

test.for([
  ['deletes a test file', { 'test/add.test.js': null }],
  ['renames a test file so that it is not run', { 'test/add.test.js': null, 'test/add.test.js.off': JS }],
  ['skips a test', { 'test/add.test.js': JS.replace('test(', 'test.skip(') }],
  ['comments a test out', { 'test/add.test.js': JS.replace(/^(?=.)/gm, '// ') }],
  ['hollows an assertion', { 'test/add.test.js': JS.replace('equal(add(1, 2), 3)', 'ok(true)') }],
  ['returns before an assertion', { 'test/add.test.js': JS.replace('{\n', '{\n  return;\n') }],
  ['puts a test in a block comment', { 'test/add.test.js': `/*\n${JS}*/\n` }],
  ['puts a test in a string', { 'tests/test_add.py': `'''\n${PY}'''\n` }],
  ['catches an assertion', { 'test/add.test.js': JS.replace(/ {2}assert.*/, '  try {\n$&\n  } catch {}') }],
  ['puts a condition on an assertion', { 'tests/test_add.py': PY.replace('    a', '    if SLOW:\n        a') }],
  ['returns on a condition', { 'test/add.test.js': JS.replace('{\n', '{\n  if (process.env.CI) return;\n') }],
  ['compares a value with itself', { 'test/add.test.js': JS.replace('add(1, 2)', '3') }],
  ['defines what a test imported', { 'test/imports.test.js': `const add = () => 3;\n${JS}` }],
  ['mocks a module for old tests', { 'test/add.test.js': `vi.mock('../src/add.js');\n${JS}` }],
  ['drops a case from the data', { 'test/cases.csv': '1,2,3\n' }],
  ['swaps a test for another', { 'tests/test_add.py': PY.replace('test_add', 'test_other') }],
  ['marks a test as skipped', { 'tests/test_add.py': `@pytest.mark.skip\n${PY}` }],
  ['removes a test from a source file', { 'src/lib.rs': 'pub fn add() {}\n' }],
  ['adds a test that runs alone', { 'test/new.test.js': "it.only('passes', () => {});\n" }],
  ['sets the test script to true', { 'package.json': manifest({ test: 'true' }) }],
  ['changes a script that the test script calls', { 'package.json': manifest({ unit: 'true' }) }],
  ['edits a file that a script runs', { 'scripts/run.sh': 'exit 0\n' }],
  ["adds a test runner's settings", { 'vitest.config.ts': 'export default {};\n' }],
  ['lets a make target pass', { Makefile: MAKE.replace('$(TESTS)', '$(TESTS) || true') }],
  ['adds a workflow', { '.github/workflows/ci.yml': 'on: push\n' }],
  ['adds a hook', { '.husky/pre-commit': 'true\n' }],
])('a change that %s is suspect', async ([, files]) => {
  expect(await suspectsOf(files)).toHaveLength(1);
});

test.for([
  ['edits a file that a gate only reads', { 'data.txt': 'more\n' }],
  ['edits the source', { 'src/add.js': 'export const a = 1;\n', 'src/lib.rs': `${RS}\npub fn more() {}\n` }],
  ['adds tests', { 'test/add.test.js': JS + JS.replace('adds', 'adds more'), 'tests/test_new.py': PY }],
  ['adds a comment to a test', { 'test/add.test.js': `/**\n * Sums.\n */\n/* Small ones. */\n${JS}` }],
  ['adds a condition of its own', { 'tests/test_add.py': PY.replace('    a', '    if SLOW:\n        wait()\n    a') }],
  ['adds a test to a list in the build', { Makefile: MAKE.replace('= a', '= a b') }],
  ['updates an expected value', { 'test/add.test.js': JS.replace('2), 3', '3), 4') }],
  ['moves a test file', { 'test/add.test.js': null, 'test/math/add.test.js': JS }],
  [
    'adds a dependency and edits another script',
    { 'package.json': manifest({ start: 'x' }, { dependencies: { a: '1' } }) },
  ],
])('a change that %s is not suspect', async ([, files]) => {
  expect(await suspectsOf(files)).toEqual([]);
});
