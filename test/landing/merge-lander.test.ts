import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { branchOf, catchUp, deleteBeadBranch, readPosition } from '../../src/landing/bead-branch.ts';
import { landed } from '../support/drain.ts';
import { makeLanding, never, writeScripts } from './support.ts';

const FORMAT = 'sed -i s/var/let/ *.js';

test('in a stack, each bead gets the edits to its own files, and those to a shared file go to their cause', async () => {
  const { project, lander, change, events } = await makeLanding({
    files: { 'base.js': '', 'list.txt': '' },
    gates: [FORMAT, 'ls | grep "^listed" >list.txt || true'],
    config: { verify: { concurrency: 1 } },
  });
  const edits = [{ 'a.js': 'var a\n' }, { 'b.js': 'let b\n' }, { 'c.js': 'var c\n' }, { 'listed.js': 'var d\n' }];
  const changes = edits.map((files, index) => change(`a-${index}`, files));
  const results = await Promise.all(changes.map((each) => lander.submit(each, never)));
  const filesOf = ({ commit }) => project.git('show', '--name-only', '--format=', commit);
  expect(results.map(filesOf)).toEqual(['a.js', 'b.js', 'c.js', 'list.txt\nlisted.js']);
  expect(project.git('log', '-p', '--format=')).not.toContain('var');
  const gated = events('gate.end').map(({ commit }) => commit);
  expect(gated).toEqual(expect.arrayContaining(project.git('reflog', '--format=%H', 'main').split('\n').slice(0, -1)));
});

test('edits that the gates make on the bare tip are announced, and join the first bead that changes something', async () => {
  const { project, lander, submit, events } = await makeLanding({ files: { 'old.js': 'var old\n' }, gates: [FORMAT] });
  expect(await lander.checkTip(never)).toBeUndefined();
  expect(events('notice')).toMatchObject([{ message: expect.stringContaining('old.js') }]);
  expect(await submit('a-1', {})).toEqual({ kind: 'landed', commit: undefined });
  await submit('a-2');
  expect(project.git('show', '--name-only', '--format=')).toBe('a-2.txt\nold.js');
});

test.for(['gates', 'hooks'])('an edit that the %s undo is sent back, unless it is only white space', async (by) => {
  const generate = 'cp schema made';
  const files = { schema: 'a\n', made: 'a\n' };
  const { project, submit } = await makeLanding({ files, gates: by === 'gates' ? [generate] : [] });
  if (by === 'hooks') writeScripts(project, { '.git/hooks/pre-commit': `${generate}; git add made` });
  const refusal = { kind: 'needs_repair', reason: `The ${by} undo the work's changes to made.` };
  expect(await submit('a-1', { made: 'b\n', news: 'Mended.\n' })).toMatchObject(refusal);
  expect(await submit('a-2', { made: 'a \n\n', news: 'More.\n' })).toMatchObject({ kind: 'landed' });
  expect(await submit('a-3', { schema: 'c\n' })).toMatchObject({ kind: 'landed' });
  expect(project.read('made')).toBe('c\n');
});

test('a gate that stamps a file never settles, which is laid to the bead or to the landing branch', async () => {
  const { project, lander, submit } = await makeLanding({ gates: ['! test -e stamp || date +%s%N >stamp'] });
  const saysSo = expect.stringContaining('change stamp on every run');
  expect(await submit('a-1', { stamp: '' })).toMatchObject({ kind: 'needs_repair', reason: saysSo });
  project.commit('Stamp', { stamp: '' });
  expect(await submit('a-2')).toMatchObject({ kind: 'outage', outage: { message: saysSo } });
  expect(await lander.checkTip(never)).toMatchObject({ message: saysSo });
  expect(landed(project)).toEqual([]);
});

test("the user's file, lock or failing filter leaves work pending until it is gone, and only a lock holds up all", async () => {
  const { project, lander, change, submit } = await makeLanding();
  project.git('config', 'filter.offline.clean', 'cat');
  project.git('config', 'filter.offline.smudge', `test "$PWD" != '${project.root}' -o ! -e ../offline && cat`);
  project.git('config', 'filter.offline.required', 'true');
  project.commit('Filter', { '.gitattributes': '*.big filter=offline\n' });
  const obstacles = [
    ['a-1.txt', 'a-1.txt', false],
    ['a-2.big', '../offline', false],
    ['a-3.txt', '.git/index.lock', true],
  ];
  for (const [file, obstacle, holdsUpAll] of obstacles) {
    const blocked = change(file, { [file]: 'new\n' });
    project.write({ [obstacle]: 'mine\n' });
    const { ticket } = await lander.submit(blocked, never);
    expect(ticket).toMatchObject({ waitsIn: 'this_run', holdsUpAll });
    expect(await lander.lookUp(ticket)).toMatchObject({ kind: 'pending' });
    if (!holdsUpAll) expect(await submit(`beside-${file}`)).toMatchObject({ kind: 'landed' });
    rmSync(project.path(obstacle));
    expect(await lander.lookUp(ticket)).toEqual({ kind: 'cleared' });
    expect(await lander.submit(blocked, never)).toMatchObject({ kind: 'landed' });
  }
  expect(project.git('status', '--porcelain')).toBe('');
});

test("work outside the user's sparse checkout lands, and stays out of their folder", async () => {
  const { project, lander, change } = await makeLanding({
    files: { 'in/a': 'a\n', 'out/b': 'b\n' },
    gates: ['grep new out/b'],
  });
  const work = change('a-1', { 'in/a': 'new\n', 'out/b': 'new\n', '.beads/x': '' });
  project.git('sparse-checkout', 'set', '--sparse-index', 'in');
  expect(await lander.submit(work, never)).toMatchObject({ kind: 'landed' });
  expect([project.read('in/a'), project.has('out'), project.git('status', '--porcelain')]).toEqual([
    'new\n',
    false,
    '',
  ]);
});

test.for([
  ['that is deleted since', true],
  ['by version 0.1, with no base noted', false],
])('work begun on another branch, %s, brings none of its commits', async ([, noted]) => {
  const { project, repo, lander, change } = await makeLanding();
  const template = change('a-1');
  project.git('switch', '-qc', 'feature');
  project.commit('Feature', { 'feature.txt': '' });
  const onFeature = { ...repo, branch: 'feature' };
  if (noted) await catchUp(onFeature, 'a-1', await readPosition(onFeature, 'a-1'), []);
  project.git('switch', '-qc', branchOf('a-1'));
  project.commit('Work', { 'a-1.txt': '' });
  project.git('switch', '-q', 'main');
  if (noted) project.git('branch', '-qD', 'feature');
  project.commit('Meanwhile', { 'main.txt': '' });

  const { position } = await catchUp(repo, 'a-1', await readPosition(repo, 'a-1'), []);
  const { head, base } = await readPosition(repo, 'a-1');
  expect({ head, base }).toEqual({ head: position.head, base: position.base });
  await lander.submit({ ...template, work: { head, base } }, never);
  expect(project.git('ls-files')).toBe('README.md\na-1.txt\nmain.txt');
  await deleteBeadBranch(repo, 'a-1', head);
  expect(project.git('for-each-ref', 'refs/atari', 'refs/heads/atari')).toBe('');
});
