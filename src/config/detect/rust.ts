import { type Detected, type Manifests, requireTests } from './manifests.ts';

const TEST = 'cargo test --workspace';
const TEST_ATTRIBUTE = /^\s*#\[(\w+::)*\w*test\w*[\](]/m;
const DOC_TEST = /^\s*(\/\/[/!]\s*```|#!?\[doc *= *include_str)/m;

export function detectRust(project: Manifests): Detected | undefined {
  if (!project.has('Cargo.toml')) return undefined;
  const setup = project.has('Cargo.lock') ? ['cargo fetch'] : [];
  const holds = (names: RegExp, sign: RegExp): boolean =>
    project.files(names).some((name) => sign.test(project.source(name)));
  // A harness of the project's own need not be able to list its tests.
  if (holds(/(^|\/)Cargo\.toml$/, /^\[\[test\]\][^[]*^harness *= *false/m)) return { setup, verify: [TEST] };
  const kind = holds(/\.rs$/, TEST_ATTRIBUTE) ? ' --tests' : holds(/\.rs$/, DOC_TEST) ? '' : undefined;
  if (kind === undefined) return { setup, verify: [TEST], onlyBuilds: true };
  return { setup, verify: [requireTests(TEST, `${TEST}${kind} -- --list 2>/dev/null | grep -q ': test$'`)] };
}
