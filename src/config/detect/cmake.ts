import type { Detected, Manifests } from './manifests.ts';

const ENABLES_TESTS = /^[^#\n]*\b(enable_testing\s*\(|include\s*\(\s*CTest\b)/im;
const TEST_OPTION = /^\s*option\s*\(\s*((?:\w+_)?(?:TESTS?|TESTING|BUILD_?TESTS|UNITTESTS))\s/gm;
const COSTLY_TESTS = /FUZZ|PERF|BENCH|SLOW|LONG|CUDA|INSTALL|DISABLE|SKIP|(^|_)NO_|COVERAGE|VALGRIND|NETWORK/;

export function detectCMake(project: Manifests): Detected | undefined {
  const top = project.source('CMakeLists.txt');
  if (
    top === '' ||
    !project.files(/(^|\/)CMakeLists\.txt$|\.cmake$/).some((name) => ENABLES_TESTS.test(project.source(name)))
  )
    return undefined;
  const options = [...top.matchAll(TEST_OPTION)].flatMap(([, name = '']) =>
    COSTLY_TESTS.test(name) ? [] : ` -D${name}=ON`,
  );
  const folder = project.files(/^build\//).length === 0 ? 'build' : 'build-atari';
  const build = [
    `cmake -S . -B ${folder}${[...new Set(options)].join('')}`,
    `echo '*' > ${folder}/.gitignore`,
    `cmake --build ${folder} --parallel $(getconf _NPROCESSORS_ONLN)`,
  ];
  // One command, as the build is of no use without the tests, nor they without it.
  return {
    setup: [],
    verify: [[...build, `ctest --test-dir ${folder} --output-on-failure --no-tests=error`].join(' && ')],
  };
}
