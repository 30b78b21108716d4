import { shellQuote } from '../../support/text.ts';
import type { Detected, Manifests } from './manifests.ts';

const TEST_PROJECT = /Microsoft\.NET\.Test\.Sdk|<IsTestProject>true|MSTest|xunit|NUnit|TUnit/i;

/** Build servers and MSBuild's further processes talk over sockets in /tmp, which the sandbox does not offer. */
const ONE_PROCESS = '--disable-build-servers -m:1';

export function detectDotnet(project: Manifests): Detected | undefined {
  const projects = project.files(/\.(cs|fs|vb)proj$/);
  if (projects.length === 0) return undefined;
  const shared = project.files(/(^|\/)Directory\.Build\.(props|targets)$/).map((name) => project.source(name));
  const isTest = (name: string): boolean =>
    TEST_PROJECT.test(project.source(name)) || (/test/i.test(name) && shared.some((text) => TEST_PROJECT.test(text)));
  const tests = projects.filter(isTest);
  const solutions = project.files(/^(src\/)?[^/]+\.slnx?$/);
  // A sample or a binding in a project of another language has neither.
  if (
    solutions.length === 0 &&
    project.files(/^(package\.json|go\.mod|Cargo\.toml|pom\.xml|CMakeLists\.txt)$/).length > 0
  )
    return undefined;
  const targets = (solutions.length === 1 ? solutions : tests).map(shellQuote);
  // The newer test platform takes other arguments, and fails by itself when it finds no test.
  const test = project.source('global.json').includes('Microsoft.Testing.Platform')
    ? (target: string): string =>
        `dotnet test --no-build --${solutions.length === 1 ? 'solution' : 'project'} ${target}`
    : (target: string): string =>
        `dotnet test ${target} --no-build ${ONE_PROCESS} -- RunConfiguration.TreatNoTestsAsError=true`;
  return {
    setup: targets.map((target) => `dotnet restore ${target} ${ONE_PROCESS}`),
    verify:
      tests.length === 0 ? [] : targets.map((target) => `dotnet build ${target} ${ONE_PROCESS} && ${test(target)}`),
  };
}
