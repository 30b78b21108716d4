import { join } from 'node:path';
import { expect, test } from 'vitest';
import { copyCommits } from '../../src/git/copy-commits.ts';
import { makeProject } from '../support/fixtures.ts';

function setUp() {
  const project = makeProject();
  const clone = join(project.top, 'a "clone": here');
  project.git('clone', '-q', '--no-hardlinks', '.', clone);
  const there = (input, ...args) =>
    project.gitWithInput(input, '-C', clone, '-c', 'user.name=A', '-c', 'user.email=a@example.invalid', ...args);
  const commitFile = (name) => {
    const tree = there(`100644 blob ${there('work', 'hash-object', '-w', '--stdin')}\t${name}\n`, 'mktree');
    return there('Work', 'commit-tree', tree, '-p', 'HEAD');
  };
  const copy = (head) => copyCommits(project.root, { clone, head, since: project.git('rev-parse', 'HEAD') });
  return { project, commitFile, copy };
}

test('commits arrive whole, and leave no pack', async () => {
  const { project, commitFile, copy } = setUp();
  const head = commitFile('work.txt');
  await copy(head);
  expect(project.git('show', `${head}:work.txt`)).toBe('work');
  expect(project.git('count-objects', '-v')).toContain('packs: 0');
});

test('a malformed or missing commit is refused, and the repository stays sound', async () => {
  const { project, commitFile, copy } = setUp();
  const head = commitFile('.git');
  await expect(copy(head)).rejects.toThrow('hasDotgit');
  await expect(copy('1'.repeat(40))).rejects.toThrow('bad object');
  expect(() => project.git('cat-file', '-e', head)).toThrow('cat-file');
  expect(project.git('fsck', '--strict', '--no-dangling')).toBe('');
});
