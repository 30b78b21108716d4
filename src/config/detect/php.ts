import * as z from 'zod';
import { type Detected, type Manifests, requireTests } from './manifests.ts';

const table = z.record(z.string(), z.unknown()).catch({});
const composerSchema = z.object({ scripts: table, require: table, 'require-dev': table });

export function detectPhp(project: Manifests): Detected | undefined {
  const isConfigured = project.files(/^phpunit(\.dist)?\.xml(\.dist)?$/).length > 0;
  if (!project.has('composer.json') && !isConfigured) return undefined;
  const manifest = project.parse('composer.json', (text) => composerSchema.parse(JSON.parse(text || '{}')));
  const packages = { ...manifest.require, ...manifest['require-dev'] };
  const setup = project.has('composer.json') ? ['composer install --no-interaction --no-progress'] : [];
  if ('test' in manifest.scripts) return { setup, verify: ['composer run-script --timeout=0 test'] };
  if ('pestphp/pest' in packages) return { setup, verify: ['vendor/bin/pest'] };
  const folder = project.files(/^tests?\/.*Test\.php$/)[0]?.split('/')[0];
  if (!isConfigured && folder === undefined) return { setup, verify: [] };
  const program = Object.keys(packages).some((name) => name === 'phpunit/phpunit') ? 'vendor/bin/phpunit' : 'phpunit';
  const bare = `${setup.length > 0 ? ' --bootstrap vendor/autoload.php' : ''} ${folder}`;
  // Before version 10, PHPUnit passes when it finds no test.
  const listed = `${program}${isConfigured ? '' : bare}`;
  return {
    setup,
    verify: [requireTests(listed, `${listed} --list-tests | grep -q '^ - '`)],
  };
}
