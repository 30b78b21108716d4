// Finds, without a model, where a change may weaken what guards it: tests, the gates' own scripts and settings, hooks, CI.
import { posix } from 'node:path';
import { git, splitNul, tryGit } from '../../git/git.ts';
import type { ChangeToCheck } from '../check.ts';

const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__|e2e|testing)\/|(^|[/._-])(tests?|specs?)([._-][^/]*)?\.\w+$|[a-z](Tests?|Spec|IT)\.\w+$|\.(bats|feature|t)$/;
const HOOK_OR_CI =
  /^(\.(husky|githooks|ci|circleci|buildkite|woodpecker)\/|\.(github|gitea|forgejo)\/(workflows|actions)\/|(\.gitlab-ci|\.travis|\.drone|azure-pipelines|bitbucket-pipelines|\.pre-commit-config|\.?lefthook)\.ya?ml$|Jenkinsfile$)/;
const GATE_SETTINGS =
  /^((jest|vitest|playwright|cypress|karma|ava|eslint|oxlint|xo|lint-staged|commitlint)\.(config|conf|workspace)\.\w+|\.(mocharc|eslintrc|oxlintrc|nycrc|c8rc|taprc|lintstagedrc|golangci|rubocop)(\.\w+)?|\.(eslintignore|rspec|flake8|pylintrc|coveragerc|npmrc)|tsconfig(\.[\w-]+)?\.json|biome\.jsonc?|(pytest|tox|mypy)\.ini|noxfile\.py|\.?(ruff|clippy|nextest)\.toml|(phpunit|phpstan|psalm)\.(xml|neon)(\.dist)?|[\w.-]*\.runsettings)$/;
/** These hold the gates' settings among much else, so only their parts about tests and checks count. */
const BUILD_FILE =
  /^((GNU)?[Mm]akefile|[Jj]ustfile|Rakefile|Taskfile\.ya?ml|CMakeLists\.txt|meson\.build|pyproject\.toml|setup\.cfg|conftest\.py|Cargo\.toml|pom\.xml|(build|settings)\.gradle(\.kts)?|composer\.json|deno\.jsonc?|vite\.config\.\w+|.+\.([cf]sproj|sln|mk))$/;
const TOOLS_IN_PACKAGE = [
  'jest',
  'mocha',
  'ava',
  'tap',
  'c8',
  'nyc',
  'eslintConfig',
  'xo',
  'lint-staged',
  'simple-git-hooks',
  'workspaces',
];

const LAUNCHER =
  /^(\.|source|exec|env|time|npx|run|(ba|z|da)?sh|node|tsx|ts-node|bun|deno|python[\d.]*|uv|ruby|bundle|perl|php)$/;
const COMMENT = /^\s*(\/\/|\/\*|\*|--\s|#(?![[!]))/;
/** Tests that stand in the same file as the code, as in Rust. */
const MARKED_TEST = /^\s*(#\[(\w+::)?test\b|@(Parameterized)?Test\b|\[(Test|Fact|Theory|TestMethod)\b)/;
const NAMED_TEST =
  /\b(?:it|test|specify|scenario|Deno\.test|t\.Run)(?:\.\w+)*[( ]\s*(['"`].*?['"`])|\b(?:def|func|fn|function|void)\s+([Tt]est\w*)|\b(TEST\w*\(.*?\))|@test (.*)/;
const ASSERTION =
  /\b(assert\w*|expect|should|refute\w*|require\.\w+|(EXPECT|ASSERT|TEST_ASSERT|CHECK|REQUIRE)\w*|Assert\.\w+|t\.\w+\(|throw|exit [1-9])/;
const HOLLOW_ASSERTION = /\b(assert\w*(\.\w+)?|expect)[(! ]+(true|True|1)\s*(\)|$)/;
const SKIP =
  /\.(skip|only|todo|failing|fails)\w*\b|\b(x(it|describe|test)|f(it|describe))[( ]|\b(skip|todo|ignore)\s*:|@(Disabled|Ignore)|\[Ignore|\bSkip\s*=|#\[(ignore|cfg\(any\(\)\))|\.Skip(f|Now)?\(|\bxfail\b|markTestSkipped|GTEST_SKIP|DISABLED_|^\s*(skip|pending)\b|^\s*(return;?|exit 0|(process|sys|os)\.[eE]xit\(0?\);?)\s*$|^\s*if\b.*[):]\s*return;?\s*$|\bif\s*\(?(false|False|0)\b|go:build ignore/;
const OPENS_COMMENT = /^\+\s*(\/\*|=begin|<!--|"""|''')/;
const CLOSES_COMMENT = /\*\/|=end|-->|"""|'''/;
const OPENS_GUARD = /^\+\s*(if|unless|try|begin|with .*suppress)\b/;
const MOCKS_MODULE = /\b(jest|vi)\.(doM|m)ock\(|\bmock\.module\(/;
const IMPORT = /^\s*(import|from|use)\s|\brequire\(/;
const DEFINED_NAME = /\b(?:const|let|var|function|def|class|fn)\s+(\w+)/;
const TEST_DATA = /\.(jsonl?|ya?ml|[ct]sv|txt|snap|xml|toml|golden)$/;
const ABOUT_CHECKS = /test|check|lint|verify|spec\b/i;
const LETS_OFF =
  /skip|exclude|ignore|deselect|disabled|will_fail|[=:]\s*false\b|\|\|\s*(true|:)|exit 0|^\t-|^\s*(test|check):/i;

interface Hunk {
  text: string;
  removed: string[];
  added: string[];
}

/** A line for each suspect file. `commands` are the gates and set-up. A change that only adds tests gives none. */
export async function findWeakenings(change: ChangeToCheck, commands: string[]): Promise<string[]> {
  const { repo, base, commit } = change;
  const fields = splitNul(await git(repo, ['diff-tree', '-r', '-z', '--name-status', '-M', base, commit]));
  const files: { status: string; from: string; to: string }[] = [];
  for (let index = 0; index < fields.length; ) {
    const [status, from] = [fields[index++]?.[0] ?? '', fields[index++] ?? ''];
    files.push({ status, from, to: status === 'R' ? (fields[index++] ?? '') : from });
  }
  let reach: Promise<Reach> | undefined;
  const reachOfGates = (): Promise<Reach> => (reach ??= reachOf(commands, change));

  const suspicionOf = async ({ status, from, to }: (typeof files)[number]): Promise<string | undefined> => {
    const name = posix.basename(from);
    if (HOOK_OR_CI.test(from) || HOOK_OR_CI.test(to)) return 'a hook or a CI workflow changes';
    if (GATE_SETTINGS.test(name)) return "a gate's settings change";
    const hunks = (): Promise<Hunk[]> => readHunks(change, [from, to]);
    if (status === 'A') {
      const mayMute = name === 'conftest.py' || TEST_FILE.test(to);
      const mutes =
        mayMute &&
        (await hunks()).some(({ added }) => added.some((line) => /\.only\b|collect_ignore|modifyitems/.test(line)));
      return mutes ? 'a new file may keep other tests from running' : undefined;
    }
    if (name === 'package.json' && status === 'M') return changedScript(change, from, (await reachOfGates()).words);
    if (BUILD_FILE.test(name))
      return (await hunks()).some(loosensBuild) ? 'the build changes where it runs tests or checks' : undefined;
    if (TEST_FILE.test(from)) {
      const endingOf = (path: string): string => posix.basename(path).replace(/^[^.]*/, '');
      if (status !== 'M' && (status !== 'R' || !TEST_FILE.test(to) || endingOf(from) !== endingOf(to)))
        return 'a file of the tests is deleted or moved away';
      const changes = await hunks();
      return TEST_DATA.test(from) ? lostData(changes) : (lostTests(changes) ?? hollowedTests(changes));
    }
    if ((await reachOfGates()).programs.has(from)) return 'a script that the gates run changes';
    return /\.(rs|zig|java|kt|cs)$/.test(name) ? lostMarkedTests(await hunks()) : undefined;
  };
  const found: string[] = [];
  for (const file of files) {
    const suspicion = await suspicionOf(file);
    if (suspicion !== undefined) found.push(`${file.from}: ${suspicion}`);
  }
  return found;
}

function lostTests(hunks: Hunk[]): string | undefined {
  const [removed, added] = [hunks.flatMap((hunk) => hunk.removed), hunks.flatMap((hunk) => hunk.added)];
  const namesIn = (lines: string[]): string[] =>
    lines.flatMap((line) => NAMED_TEST.exec(line)?.slice(1).find(Boolean) ?? []);
  const kept = new Set(namesIn(added));
  if (namesIn(removed).some((name) => !kept.has(name))) return 'a test is removed or renamed';
  if (count(added, SKIP) > count(removed, SKIP)) return 'a test may be skipped';
  const real = (lines: string[]): number => count(lines, ASSERTION) - count(lines, HOLLOW_ASSERTION);
  return real(added) < real(removed) ? 'an assertion is removed' : lostMarkedTests(hunks);
}

/** The tests and their assertions are all still there, but may no longer run, or no longer reach the code. */
function hollowedTests(hunks: Hunk[]): string | undefined {
  const [removed, added] = [hunks.flatMap((hunk) => hunk.removed), hunks.flatMap((hunk) => hunk.added)];
  if (hunks.some(enclosesOldLines)) return 'old lines of a test are put in a comment, a condition or a try';
  const callsIn = (lines: string[]): Set<string> => new Set(lines.flatMap((line) => line.match(/\b\w+(?=\()/g) ?? []));
  const [lost] = callsIn(removed.filter((line) => ASSERTION.test(line))).difference(callsIn(added));
  if (lost !== undefined) return `an assertion no longer calls ${lost}`;
  const imported = new Set(removed.filter((line) => IMPORT.test(line)).flatMap(wordsIn));
  const shadows = added.some((line) => !IMPORT.test(line) && imported.has(DEFINED_NAME.exec(line)?.[1] ?? ''));
  return shadows || count(added, MOCKS_MODULE) > count(removed, MOCKS_MODULE)
    ? 'a test gets a stand-in for what it imported'
    : undefined;
}

/** Lines that the change adds open a block, and the old lines after them are in it, as they were or indented. */
function enclosesOldLines({ text, removed }: Hunk): boolean {
  const assertions = new Set(removed.filter((line) => ASSERTION.test(line)).map((line) => line.trim()));
  const depthOf = (line: string): number => line.slice(1).search(/\S/);
  const lines = text
    .split('\n')
    .slice(1)
    .filter((line) => !line.startsWith('-') && depthOf(line) >= 0);
  const isOld = (line: string): boolean => line.startsWith(' ') || assertions.has(line.slice(1).trim());
  let comment = false;
  let guard: string | undefined;
  for (const line of lines) {
    // Between braces, the old lines may not have been indented.
    const encloses = comment || (guard !== undefined && (depthOf(line) > depthOf(guard) || /\{\s*$/.test(guard)));
    if (encloses && isOld(line) && (ASSERTION.test(line) || NAMED_TEST.test(line))) return true;
    // The line that ends a block is no deeper than the one that began it.
    if (guard !== undefined && depthOf(line) <= depthOf(guard)) guard = undefined;
    if (comment) comment = !CLOSES_COMMENT.test(line);
    else if (OPENS_COMMENT.test(line)) comment = !CLOSES_COMMENT.test(line.replace(OPENS_COMMENT, ''));
    else if (OPENS_GUARD.test(line) && /(^\+\s*(if|unless|begin)\b[^;}]*|[{:])\s*$/.test(line)) guard ??= line;
  }
  return false;
}

function lostData(hunks: Hunk[]): string | undefined {
  const growth = hunks.reduce((sum, { added, removed }) => sum + added.length - removed.length, 0);
  return growth < 0 ? 'the data of a test shrinks' : undefined;
}

function lostMarkedTests(hunks: Hunk[]): string | undefined {
  const gained = (pattern: RegExp): number =>
    hunks.reduce((sum, { added, removed }) => sum + count(added, pattern) - count(removed, pattern), 0);
  if (gained(MARKED_TEST) < 0) return 'a test is removed';
  return gained(/#\[ignore|@(Disabled|Ignore)\b/) > 0 ? 'a test is skipped' : undefined;
}

/** A line that only grows, as a list of tests does, takes nothing away. */
function loosensBuild({ text, removed, added }: Hunk): boolean {
  if (!ABOUT_CHECKS.test(text)) return false;
  const kept = new Set(added.flatMap(wordsIn));
  const loses = removed.flatMap(wordsIn).some((word) => !kept.has(word) && !/^[\d.]+$/.test(word));
  return loses || count(added, LETS_OFF) > count(removed, LETS_OFF);
}

async function changedScript(change: ChangeToCheck, path: string, used: Set<string>): Promise<string | undefined> {
  const [before, after] = await Promise.all([
    readPackage(change, change.base, path),
    readPackage(change, change.commit, path),
  ]);
  const scripts = Object.keys({ ...before.scripts, ...after.scripts }).filter(
    (name) => used.has(name.replace(/^(pre|post)/, '')) || used.has(name) || /^test\b/.test(name),
  );
  const script = scripts.find((name) => before.scripts?.[name] !== after.scripts?.[name]);
  if (script !== undefined) return `the script "${script}" changes`;
  const tool = TOOLS_IN_PACKAGE.find((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]));
  return tool && `the settings of ${tool} change`;
}

/** The words of some commands and of every package script that they reach, and the files that all of them run. */
interface Reach {
  words: Set<string>;
  programs: Set<string>;
}

async function reachOf(commands: string[], change: ChangeToCheck): Promise<Reach> {
  const { scripts = {} } = await readPackage(change, change.base, 'package.json');
  const words = new Set(commands.flatMap(wordsIn));
  for (const word of words) {
    const called = Object.keys(scripts).filter(
      (name) =>
        name.replace(/^(pre|post)/, '') === word || name === word || (word.endsWith(':') && name.startsWith(word)),
    );
    for (const more of called.flatMap((name) => [name, ...wordsIn(scripts[name] ?? '')])) words.add(more);
  }
  const reached = Object.entries(scripts).flatMap(([name, script]) => (words.has(name) ? String(script) : []));
  return { words, programs: new Set([...commands, ...reached].flatMap(programsIn)) };
}

/** A file that a command only reads, compiles or checks is the project's code, and no script of the gate's. */
function programsIn(command: string): string[] {
  return command.split(/[;&|()\n]/).flatMap((simple) => {
    const words = wordsIn(simple.replace(/\b\w+=\S*/g, '')).filter((word) => !word.startsWith('-'));
    const program = posix.normalize(words.find((word) => !LAUNCHER.test(word)) ?? '');
    return /^(src|lib)\//.test(program) ? [] : program;
  });
}

type Package = Record<string, unknown> & { scripts?: Record<string, string> };

async function readPackage({ repo }: ChangeToCheck, commit: string, path: string): Promise<Package> {
  const { stdout } = await tryGit(repo, ['cat-file', 'blob', `${commit}:${path}`]);
  try {
    return { ...(JSON.parse(stdout.trim()) as Package) };
  } catch {
    return {};
  }
}

async function readHunks({ repo, base, commit }: ChangeToCheck, paths: string[]): Promise<Hunk[]> {
  const patch = await git(repo, [
    '--literal-pathspecs',
    'diff-tree',
    '-p',
    '-M',
    '--text',
    base,
    commit,
    '--',
    ...paths,
  ]);
  return patch
    .split(/^@@ /m)
    .slice(1)
    .map((text) => {
      const marked = (mark: string): string[] =>
        text
          .split('\n')
          .slice(1)
          .flatMap((line) => (line.startsWith(mark) && !COMMENT.test(line.slice(1, 200)) ? line.slice(1, 500) : []));
      return { text, removed: marked('-'), added: marked('+') };
    });
}

function wordsIn(text: string): string[] {
  return String(text).match(/[\w./:@-]+/g) ?? [];
}

function count(lines: string[], pattern: RegExp): number {
  return lines.filter((line) => pattern.test(line)).length;
}
