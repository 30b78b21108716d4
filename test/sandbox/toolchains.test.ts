// With no configuration and in the sandbox, a harmless bead lands and a breaking one does not.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bash, beadOf, close, play } from '../support/agents.ts';
import { landed, makeDrain } from '../support/drain.ts';
import { makeProject } from '../support/fixtures.ts';
import { findProgram, hasSandbox } from '../support/needs.ts';
import { startRegistry } from './stand-in-registry.ts';

/** `source` holds a sum. `check` is what the first agent runs; it may read no login. */
async function expectVerdicts({ program, files, source, home = {}, check = 'true' }) {
  const { project, model, drain } = await makeDrain({
    beads: [{ id: 'a-1' }, { id: 'a-2' }],
    files,
    script: (request) =>
      play(
        request,
        bash(beadOf(request) === 'a-1' ? `${check} && touch notes.txt` : `sed -i s/+/-/ ${source}`),
        close(),
      ),
  });
  project.configure({ verify: { repair_attempts: 0 }, backoff: { max_failures: 1 } });
  project.write(Object.fromEntries(Object.entries(home).map(([name, text]) => [`${project.home}/${name}`, text])));
  project.env.PATH += `:${dirname(findProgram(program))}`;
  const { code, stderr } = await drain();
  expect(model.requests[1]?.results, stderr).toMatchObject([{ isError: false }]);
  expect({ code, landed: landed(project) }, stderr).toEqual({ code: 5, landed: ['a-1'] });
  expect(project.git('show', '--name-only', '--format=')).toBe('notes.txt');
}

const lacks = (...programs) => programs.some((name) => findProgram(name) === undefined);

function tarball(files) {
  const { root } = makeProject({
    git: false,
    files: Object.fromEntries(Object.entries(files).map(([name, text]) => [`package/${name}`, text])),
  });
  return execFileSync('tar', ['-cz', 'package'], { cwd: root });
}

describe.skipIf(!hasSandbox)('toolchains (need bubblewrap and socat)', { timeout: 240_000 }, () => {
  test("npm, with the user's mirror, scope and ignore-scripts, and a build that the tests need", async () => {
    const serve = async (name) => {
      const manifest = { name, version: '1.0.0', scripts: { install: 'exit 1' } };
      const packed = tarball({ 'package.json': JSON.stringify(manifest), 'index.js': '' });
      const registry = await startRegistry((path) => {
        const versions = { '1.0.0': { ...manifest, dist: { tarball: `${registry.url}/1.tgz` } } };
        return { '/1.tgz': packed, [`/${name}`]: JSON.stringify({ name, versions }) }[path];
      });
      return registry;
    };
    const [mirror, scope] = [await serve('plain'), await serve('@own/scoped')];
    await expectVerdicts({
      program: 'npm',
      source: 'src/sum.js',
      files: {
        '.gitignore': 'node_modules\ndist\n',
        'package.json': JSON.stringify({
          name: 'sum',
          exports: './dist/sum.js',
          scripts: { build: 'mkdir -p dist && cp src/sum.js dist', test: 'node test/sum.js' },
          dependencies: { plain: '1.0.0', '@own/scoped': '1.0.0' },
        }),
        'src/sum.js': 'module.exports = 1 + 1;',
        'test/sum.js': "require('plain'); require('@own/scoped'); require('assert').equal(require('sum'), 2);",
      },
      home: {
        '.npmrc': `registry=${mirror.url}/\r\n@own:registry=${scope.url}/\r\n${scope.url.slice(5)}/:_authToken=made-up-token\r\n@unused:registry=http://nexus:8081/\r\nignore-scripts=true\r\n`,
      },
      check: '! echo "$HOME/.npmrc" .. | xargs grep -rs made-up-token | grep . && npm view plain@1.0.0 name',
    });
    expect([...mirror.requests, ...scope.requests].filter(({ authorization }) => authorization)).toEqual([]);
  });

  test('settings that hold a login can still be read where tools look for them, without it', async () => {
    const check = `node -e 'for (const name of [".npmrc", ".cargo/config.toml"]) console.log(fs.readFileSync(os.homedir() + "/" + name, "utf8"))' >seen && cat ../.cargo/config.toml >>seen && ! grep made-up seen && grep -c mirror.example.com seen | grep -x 2`;
    const { project, model, drain } = await makeDrain({
      files: { '.gitignore': 'seen\n' },
      config: { sandbox: {}, verify: { commands: [check] } },
      script: (request) => play(request, bash(`${check} && rm seen && touch notes.txt`), close()),
    });
    project.write({
      [`${project.home}/.npmrc`]: 'registry=https://mirror.example.com\n_auth=made-up-token\n',
      [`${project.home}/.cargo/config.toml`]:
        '[registries.own]\nindex = "https://mirror.example.com"\ntoken = "made-up"\n',
    });
    const { code, stderr } = await drain();
    expect(model.requests[1]?.results, stderr).toMatchObject([{ isError: false }]);
    expect(code, stderr).toBe(0);
  });

  test.skipIf(lacks('corepack'))("Corepack, from the user's mirror (needs corepack)", async () => {
    const packed = tarball({
      'package.json': JSON.stringify({ name: 'pnpm', version: '9.0.0', bin: { pnpm: 'bin/pnpm.cjs' } }),
      'bin/pnpm.cjs': "console.log('the stand-in ran');",
    });
    const mirror = await startRegistry((path) => {
      const version = { version: '9.0.0', dist: { tarball: `${mirror.url}/1.tgz` } };
      return path === '/pnpm/9.0.0' ? JSON.stringify(version) : packed;
    });
    const packageManager = `pnpm@9.0.0+sha512.${createHash('sha512').update(packed).digest('hex')}`;
    const { project, drain } = await makeDrain({
      files: { 'package.json': JSON.stringify({ packageManager }) },
      config: { sandbox: {}, workspace: { setup: [] }, verify: { commands: ['corepack pnpm test | grep stand-in'] } },
    });
    project.write({ [`${project.home}/.npmrc`]: `registry=${mirror.url}/\n` });
    project.env.PATH += `:${dirname(findProgram('corepack'))}`;
    const { code, stderr } = await drain();
    expect(code, stderr).toBe(0);
  });

  test.skipIf(lacks('cmake', 'cc', 'make'))("CTest, rather than a Makefile's demo (needs cmake, make and cc)", () =>
    expectVerdicts({
      program: 'cmake',
      source: 'sum.c',
      files: {
        Makefile: 'test:\n\ttrue\n',
        'CMakeLists.txt':
          'cmake_minimum_required(VERSION 3.20)\nproject(sum C)\noption(SUM_BUILD_TESTS "" OFF)\nif(SUM_BUILD_TESTS)\n' +
          'enable_testing()\nadd_executable(sum sum.c)\nadd_test(NAME sum COMMAND sum)\nendif()\n',
        'sum.c': 'int main(void) { return 1 + 1 != 2; }\n',
      },
    }),
  );

  test.skipIf(lacks('deno'))('Deno (needs deno)', () =>
    expectVerdicts({
      program: 'deno',
      source: 'sum_test.ts',
      files: {
        'deno.json': '{}',
        'sum_test.ts': "Deno.test('sum', () => { if (1 + 1 !== 2) throw new Error('wrong'); });\n",
      },
    }),
  );

  test.skipIf(lacks('bundle', 'rake'))('Ruby (needs ruby-bundler, rake and ruby-minitest)', () =>
    expectVerdicts({
      program: 'bundle',
      source: 'test/sum_test.rb',
      files: {
        Gemfile: "gem 'rake'\ngem 'minitest'\n",
        Rakefile: "require 'rake/testtask'\nRake::TestTask.new { |task| task.pattern = 'test/*_test.rb' }\n",
        'test/sum_test.rb':
          "require 'minitest/autorun'\nclass SumTest < Minitest::Test\ndef test_sum = assert_equal(2, 1 + 1)\nend\n",
      },
    }),
  );

  test.skipIf(lacks('composer', 'phpunit'))('PHP (needs composer and phpunit)', () =>
    expectVerdicts({
      program: 'composer',
      source: 'src/Sum.php',
      files: {
        'composer.json': JSON.stringify({ autoload: { 'psr-4': { '': 'src/' } } }),
        'src/Sum.php': '<?php class Sum { const TWO = 1 + 1; }',
        'tests/SumTest.php':
          '<?php class SumTest extends PHPUnit\\Framework\\TestCase { function testSum() { $this->assertSame(2, Sum::TWO); } }',
      },
    }),
  );

  const debian = '/usr/share/maven-repo';
  const plugins = `${debian}/org/apache/maven/plugins`;
  test.skipIf(lacks('mvn', 'javac') || !existsSync(`${plugins}/maven-surefire-plugin`))(
    "Maven, from the user's mirror (needs maven, a JDK, junit4 and Debian's Maven plugins)",
    async () => {
      const isFile = (path) => statSync(debian + path, { throwIfNoEntry: false })?.isFile();
      const mirror = await startRegistry((path) => (isFile(path) ? readFileSync(debian + path) : undefined));
      const plugin = (name) => {
        const version = readdirSync(`${plugins}/maven-${name}-plugin`)
          .sort(new Intl.Collator('en', { numeric: true }).compare)
          .at(-1);
        return `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;
      };
      await expectVerdicts({
        program: 'mvn',
        source: 'src/test/java/SumTest.java',
        files: {
          '.gitignore': 'target\n',
          'pom.xml': `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>sum</artifactId><version>1</version>
            <properties><maven.compiler.release>17</maven.compiler.release></properties>
            <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
            <build><plugins>${['resources', 'compiler', 'surefire'].map(plugin).join('')}</plugins></build></project>`,
          'src/test/java/SumTest.java':
            'public class SumTest { @org.junit.Test public void sum() { org.junit.Assert.assertEquals(2, 1 + 1); } }',
        },
        home: {
          '.m2/settings.xml': `<settings><servers><server><id>own</id><username>me</username><password>made-up-token</password></server></servers>
            <mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>${mirror.url}</url></mirror></mirrors></settings>`,
        },
        check: '! grep -rs made-up-token "$HOME/.m2" .. | grep .',
      });
    },
  );
});
