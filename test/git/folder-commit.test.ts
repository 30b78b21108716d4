import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { commitFolder, restoreFolder } from '../../src/git/folder-commit.ts';
import { initRepository } from '../../src/git/transfer-remote.ts';
import { makeProject } from '../support/fixtures.ts';

async function carry(folder: string) {
  await initRepository(`${folder}.repo`);
  const commit = await commitFolder(folder, `${folder}.repo`);
  await restoreFolder(`${folder}.repo`, commit, `${folder}.copy`);
  return { commit, copy: `${folder}.copy` };
}

test('names that mean something to git, line ends, links, modes and empty folders all arrive', async () => {
  const files = {
    '.gitattributes': '* text eol=crlf ident\n',
    '.gitignore': '*\n',
    'vendor/.git/config': 'nested',
    'mixed "ends"\n.txt': '$Id$\r\nunix\n',
    'run.sh': '',
    'large.bin': 'x'.repeat(65 * 1024 * 1024),
  };
  const project = makeProject({ git: false, files });
  chmodSync(project.path('run.sh'), 0o755);
  mkdirSync(project.path('empty'));
  symlinkSync('../nowhere', project.path('.gitmodules'));
  const { copy } = await carry(project.root);
  expect(readdirSync(copy, { recursive: true }).sort()).toEqual(readdirSync(project.root, { recursive: true }).sort());
  for (const [name, content] of Object.entries(files))
    expect(project.read(join(copy, name)) === content, name).toBe(true);
  expect(readlinkSync(join(copy, '.gitmodules'))).toBe('../nowhere');
  expect(['run.sh', '.gitignore'].map((name) => statSync(join(copy, name)).mode & 0o100)).toEqual([0o100, 0]);
});

test.skipIf(process.platform !== 'linux')('any bytes in names and contents arrive (needs Linux)', async () => {
  const { top } = makeProject({ git: false });
  const name = fc.uint8Array({ minLength: 3, maxLength: 40, min: 1 }).filter((bytes) => !bytes.includes(47));
  const folders = fc.uniqueArray(fc.tuple(name, fc.uint8Array()), { selector: ([bytes]) => bytes.join() });
  let count = 0;
  const arrives = async (files) => {
    const folder = join(top, `case-${count++}`);
    const path = (inside, bytes) => Buffer.concat([Buffer.from(`${inside}/`), bytes]);
    mkdirSync(folder);
    for (const [bytes, content] of files) writeFileSync(path(folder, bytes), content);
    const { commit, copy } = await carry(folder);
    for (const [bytes, content] of files) expect(readFileSync(path(copy, bytes))).toEqual(Buffer.from(content));
    expect((await carry(copy)).commit).toBe(commit);
  };
  await fc.assert(fc.asyncProperty(folders, arrives), { seed: 7, numRuns: 10 });
});
