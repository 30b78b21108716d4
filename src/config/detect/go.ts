import { type Detected, type Manifests, requireTests } from './manifests.ts';

export function detectGo(project: Manifests): Detected | undefined {
  if (!project.has('go.mod')) return undefined;
  const setup = project.has('go.sum') ? ['go mod download'] : [];
  if (project.files(/_test\.go$/).length === 0) return { setup, verify: ['go build ./...'], onlyBuilds: true };
  const listed = "go list -f '{{.TestGoFiles}}{{.XTestGoFiles}}' ./... | grep -q _test.go";
  return { setup, verify: ['go build ./...', requireTests('go test ./...', listed)] };
}
