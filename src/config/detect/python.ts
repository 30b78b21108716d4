import { dirname } from 'node:path';
import { parse } from 'smol-toml';
import * as z from 'zod';
import type { Detected, Manifests } from './manifests.ts';

const table = z.record(z.string(), z.unknown()).catch({});
const pyprojectSchema = z.object({
  'build-system': z.unknown().optional(),
  project: z.object({ dependencies: z.array(z.string()).catch([]), 'optional-dependencies': table }).optional(),
  'dependency-groups': table,
  tool: table,
});
type Pyproject = z.output<typeof pyprojectSchema>;

const VENV_PYTHON = '.venv/bin/python';
const TEST_GROUPS = ['dev', 'test', 'tests', 'testing'];
const REQUIREMENTS = /^((dev|tests?)[-_])?requirements([-_/](base|dev|tests?|testing))?\.txt$/;
const OTHER_MANIFESTS =
  /^(package\.json|go\.mod|Cargo\.toml|CMakeLists\.txt|pom\.xml|build\.gradle.*|composer\.json|deno\.jsonc?)$/;
const PYTEST_FILES = ['pytest.ini', 'conftest.py', 'tests/conftest.py'];

export function detectPython(project: Manifests): Detected | undefined {
  const top = project.list('.');
  const requirements = [...top, ...project.list('requirements')].filter((name) => REQUIREMENTS.test(name));
  const manifests = [
    ...['pyproject.toml', 'setup.py', 'setup.cfg'].filter((name) => project.has(name)),
    ...requirements,
  ];
  const tests = [...top, ...project.list('tests', true), ...project.list('test', true)].filter(isTestFile);
  // A stray script among the tests of another language does not make a Python project.
  const isForeign = project.files(OTHER_MANIFESTS).length > 0;
  if (manifests.length === 0 && (tests.length === 0 || isForeign)) return undefined;

  const pyproject = project.parse('pyproject.toml', (text) => pyprojectSchema.parse(parse(text)));
  const namesPytest =
    manifests.some((name) => project.text(name).includes('pytest')) || PYTEST_FILES.some((name) => project.has(name));
  const runner = namesPytest ? '-m pytest' : otherRunner(project, tests);
  const tools = runner === '-m pytest' ? ['pytest'] : [];
  const setup =
    managedInstall(project, pyproject, namesPytest ? [] : tools) ??
    pipInstall([...requirements.map((name) => `-r ${name}`), ...packageArguments(project, pyproject), ...tools]);
  return { setup, verify: runner === undefined ? [] : [`${setup.length > 0 ? VENV_PYTHON : 'python3'} ${runner}`] };
}

function isTestFile(path: string): boolean {
  return /(^|\/)(test_[^/]*|tests?|[^/]*_test)\.py$/.test(path);
}

/**
 * Before Python 3.12, unittest passes when it finds no test. So it is chosen only where it is sure to find them all;
 * pytest runs the same tests, and fails when there are none.
 */
function otherRunner(project: Manifests, tests: string[]): string | undefined {
  if (project.has('manage.py')) return 'manage.py test';
  if (tests[0] === undefined) return undefined;
  const folder = dirname(tests[0]);
  const isFound = (path: string): boolean =>
    dirname(path) === folder &&
    /^(tests?\/)?test\w*\.py$/.test(path) &&
    /^class .*TestCase\b/m.test(project.text(path));
  if (!tests.every((path) => isFound(path) && !/^(async )?def test|pytest/m.test(project.text(path))))
    return '-m pytest';
  if (folder === '.' || project.has(`${folder}/__init__.py`)) return '-m unittest discover';
  return `-m unittest discover -s ${folder}`;
}

/** For projects of uv or Poetry. `tools` are needed for the tests, but not declared. */
function managedInstall(project: Manifests, pyproject: Pyproject, tools: string[]): string[] | undefined {
  const extras = testExtras(pyproject);
  if (project.has('uv.lock')) {
    const groups = TEST_GROUPS.filter((name) => name !== 'dev' && name in pyproject['dependency-groups']);
    const options = [...extras.map((name) => ` --extra ${name}`), ...groups.map((name) => ` --group ${name}`)];
    return [`uv sync --locked${options.join('')}`, ...tools.map((tool) => `uv pip install ${tool}`)];
  }
  if (!project.has('poetry.lock') && !('poetry' in pyproject.tool)) return undefined;
  const options = extras.map((name) => ` --extras ${name}`).join('');
  return [
    `POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction${options}`,
    ...(project.has('poetry.lock') ? [] : ['git clean -fq poetry.lock']),
    ...tools.map((tool) => `${VENV_PYTHON} -m pip install -q ${tool}`),
  ];
}

function pipInstall(packages: string[]): string[] {
  if (packages.length === 0) return [];
  return [
    "python3 -m venv --clear .venv && echo '*' > .venv/.gitignore",
    `${VENV_PYTHON} -m pip install -q ${packages.join(' ')}`,
  ];
}

/** The install is editable, so that the tests see the workspace's code and not a copy from the time of set-up. */
function packageArguments(project: Manifests, pyproject: Pyproject): string[] {
  const extras = testExtras(pyproject);
  // Only recent versions of pip read dependency groups, so their members are named one by one.
  const listed = (groups: Record<string, unknown>): unknown[] => TEST_GROUPS.flatMap((name) => groups[name] ?? []);
  const wanted = listed(pyproject['dependency-groups']);
  const isPackage =
    project.has('setup.py') || pyproject['build-system'] !== undefined || (pyproject.project && project.has('src'));
  if (!isPackage && pyproject.project) {
    wanted.push(...pyproject.project.dependencies, ...listed(pyproject.project['optional-dependencies']));
  }
  const quoted = wanted.flatMap((item) => (typeof item === 'string' ? [`'${item.replaceAll("'", `'\\''`)}'`] : []));
  return isPackage ? [extras.length > 0 ? `-e '.[${extras.join(',')}]'` : '-e .', ...quoted] : quoted;
}

function testExtras(pyproject: Pyproject): string[] {
  return TEST_GROUPS.filter((name) => name in (pyproject.project?.['optional-dependencies'] ?? {}));
}
