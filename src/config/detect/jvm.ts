import { type Detected, type Manifests, requireTests } from './manifests.ts';

const TEST_SOURCE = /(^|\/)(src\/\w*[tT]est|tests?)\/.*\.(java|kt|groovy|scala|clj)$/;

export function detectJvm(project: Manifests): Detected | undefined {
  const isMaven = project.has('pom.xml');
  if (!isMaven && project.files(/^(build|settings)\.gradle(\.kts)?$/).length === 0) return undefined;
  if (project.files(TEST_SOURCE).length === 0) return { setup: [], verify: [] };
  const command = isMaven
    ? `${project.has('mvnw') ? 'sh mvnw' : 'mvn'} --batch-mode --no-transfer-progress test`
    : `${project.has('gradlew') ? './gradlew' : 'gradle'} --console=plain test`;
  return { setup: [], verify: [requireTests(command, findReport(isMaven ? 'surefire-reports' : 'test-results'))] };
}

/** Both tools pass when they run no test, and their own switch against that would fail a module that has none. */
function findReport(folder: string): string {
  return `find . -path '*/${folder}/*.xml' -exec grep -l '<testcase' {} + | grep -q .`;
}
