import type { Detected, Manifests } from './manifests.ts';

export function detectDeno(project: Manifests): Detected | undefined {
  const manifest = ['deno.json', 'deno.jsonc'].find((name) => project.has(name));
  // A Node package may have a deno.json only to be published on JSR.
  if (manifest === undefined || /"test"\s*:/.test(project.text('package.json'))) return undefined;
  const setup = [project.has('deno.lock') ? 'deno install --frozen' : 'deno install --no-lock'];
  if (/"tasks"\s*:\s*\{("(\\.|[^"\\])*"|\{[^{}]*\}|[^"{}])*?"test"\s*:/.test(project.text(manifest)))
    return { setup, verify: ['deno task test'] };
  const hasTests = project.files(/(^|[/._])test\.[mc]?[jt]sx?$|(^|\/)__tests__\//).length > 0;
  return { setup, verify: hasTests ? [`deno test --allow-all${project.has('deno.lock') ? '' : ' --no-lock'}`] : [] };
}
