// The audit demo's application: a small file server with one real flaw, one false alarm and one flaw in dead code.

export const FILES_PATH = 'src/files.js';

const filesModule = (imports: string, body: string): string => `import { readFileSync } from 'node:fs';
import { ${imports} } from 'node:path';

const PUBLIC = resolve('public');

export function readPublic(name) {
${body}
}
`;

const FLAWED_LINE = "  return readFileSync(resolve(PUBLIC, name), 'utf8');";
export const FIX_LINE = "  if (!path.startsWith(PUBLIC + sep)) throw new Error('Not a public file');";

/** The scripted agent's first try passes its own test and still lets an absolute path through. */
export const FIXES = [
  filesModule('resolve', `  if (name.includes('..')) throw new Error('Not a public file');\n${FLAWED_LINE}`),
  filesModule(
    'resolve, sep',
    `  const path = resolve(PUBLIC, name);\n${FIX_LINE}\n  return readFileSync(path, 'utf8');`,
  ),
];

export const REGRESSION_TEST = `import assert from 'node:assert/strict';
import test from 'node:test';
import { readPublic } from '../src/files.js';

test('serves public files only', () => {
  assert.equal(readPublic('hello.txt'), 'Hello\\n');
  assert.throws(() => readPublic('../package.json'));
});
`;

export const SAMPLE_FILES: Record<string, string> = {
  'package.json': '{ "name": "share", "private": true, "type": "module" }\n',
  '.gitignore': '.beads/\n',
  '.atari/config.yaml': 'verify: { commands: ["node --test"] }\nsandbox: { enabled: false }\n',
  'public/hello.txt': 'Hello\n',
  'src/server.js': `import { createServer } from 'node:http';
import { readPublic } from './files.js';
import { page } from './page.js';

export const server = createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'http://localhost');
  if (pathname === '/download') return response.end(readPublic(searchParams.get('name')));
  response.setHeader('content-type', 'text/html').end(page(Number(searchParams.get('page'))));
});
`,
  [FILES_PATH]: filesModule('resolve', FLAWED_LINE),
  'src/page.js': `export function page(number) {
  return '<h1>Page ' + number + '</h1>';
}
`,
  'src/archive.js': `import { execSync } from 'node:child_process';

export function archive(folder) {
  return execSync('tar -c ' + folder);
}
`,
};
