import { appendFileSync, chmodSync, closeSync, lstatSync, openSync, statSync, symlinkSync, writeSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { RawObject } from '../../../src/tracker/builtin/raw-json.ts';
import { replaceFile } from '../../../src/tracker/builtin/replace-file.ts';
import { stampAt, stampOf } from '../../../src/tracker/builtin/snapshot.ts';
import { lockTracker } from '../../../src/tracker/lock.ts';
import { makeProject } from '../../support/fixtures.ts';
import { beadLine } from '../../support/project.ts';
import { trackerOf } from '../../support/trackers.ts';

const FILE = '.beads/issues.jsonl';

async function open(content: string) {
  const project = makeProject({ files: { [FILE]: content } });
  return { project, tracker: await trackerOf(project) };
}

test('within the edited line, what is not changed keeps its spelling', async () => {
  const kept =
    '{ "id" : "a", "n": 12345678901234567890.10, "x":{"status":"\\u003c,\\"}"},"comments":[{"id":"u-1","z":1e400}';
  const { project, tracker } = await open(`\ufeff ${kept}],"STATUS":"open","updated_at":"2999-01-01T00:00:00Z"} \r\n`);
  await tracker.update('a', { status: 'closed', comment: 'Done' });
  const line = project.read(FILE);
  expect(line.startsWith(`\ufeff ${kept},{`) && line.endsWith('} \r\n')).toBe(true);
  const times = { updated_at: '2999-01-01T00:00:00.001Z', closed_at: expect.any(String) };
  expect(JSON.parse(line.slice(1))).toMatchObject({ STATUS: 'closed', priority: 2, ...times });
});

test.each([
  ['', /^\{.*\}\n$/],
  ['\ufeff', /^\ufeff\{.*\}\n$/],
  ['{"id":"my-app-1.2"}', /^\{.*\}\n\{"id":"my-app-\w{4}".*\}\n$/],
  ['{"id":"a-1"}\r\n{"id":"a-2"}', /^\{.*\}\r\n\{.*\}\r\n\{.*\}\r\n$/],
])('a new bead follows %j in its manner', async (content, pattern) => {
  const { project, tracker } = await open(content);
  await tracker.create({ title: 'New' });
  expect(project.read(FILE)).toMatch(pattern);
});

test('a link stays a link, the mode stays, and git sees only the file', async () => {
  const project = makeProject({ files: { 'data/beads.jsonl': `${beadLine({ id: 'a' })}\n`, '.beads/README': '' } });
  symlinkSync('../data/beads.jsonl', project.path(FILE));
  chmodSync(project.path('data/beads.jsonl'), 0o660);
  project.commit('Link');
  await (await trackerOf(project)).update('a', { status: 'closed' });
  expect(lstatSync(project.path(FILE)).isSymbolicLink()).toBe(true);
  expect(statSync(project.path(FILE)).mode & 0o777).toBe(0o660);
  expect(project.git('status', '--porcelain', '-uall')).toBe(' M data/beads.jsonl');
});

test('nothing is written once a database has appeared', async () => {
  const { project, tracker } = await open(beadLine({ id: 'a' }));
  project.write({ '.beads/beads.db': '' });
  await expect(tracker.update('a', { status: 'closed' })).rejects.toThrow('br owns this tracker');
  expect(project.read(FILE)).toBe(beadLine({ id: 'a' }));
});

test('a write waits for the lock, up to the timeout', async () => {
  const { project, tracker } = await open(beadLine({ id: 'a' }));
  const lock = await lockTracker(project.path('.beads'), 0);
  const waiting = tracker.update('a', { priority: 0 });
  await expect((await trackerOf(project, { timeoutMs: 100 })).update('a', { priority: 1 })).rejects.toThrow('holds');
  expect(project.bead('a').priority).toBe(2);
  lock.release();
  expect(await waiting).toBe(true);
});

test('a refused write does not take the others of its batch with it', async () => {
  const { tracker } = await open(beadLine({ id: 'a' }));
  const calls = [
    tracker.update('a', { priority: 0 }),
    tracker.create({ title: ' ' }),
    tracker.show('a'),
    tracker.update('a', { priority: 1 }),
  ];
  expect(await Promise.allSettled(calls)).toMatchObject([
    { value: true },
    { status: 'rejected' },
    { value: { priority: 0 } },
    { value: true },
  ]);
});

test('lines that are appended without the lock while we write are all kept', async () => {
  const { project, tracker } = await open(`${beadLine({ id: 'a' })}\n`);
  let appended = 0;
  const append = () => appendFileSync(project.path(FILE), `${beadLine({ id: `x-${appended++}` })}\n`);
  for (let round = 0; round < 60; round++) {
    const update = tracker.update('a', { comment: `Round ${round}` });
    for (let turn = 0; turn < round % 6; turn++) await new Promise(setImmediate).then(append);
    await update;
  }
  expect(project.lines(FILE)).toHaveLength(appended + 1);
  expect((await tracker.read()).beads.size).toBe(appended + 1);
  expect(project.bead('a').comments).toHaveLength(60);
});

test('a line that reaches the old file just after the rename is kept', async () => {
  const project = makeProject({ git: false, files: { [FILE]: 'old\n' } });
  const path = project.path(FILE);
  const old = openSync(path, 'a');
  onTestFinished(() => closeSync(old));
  const beforeRename = () => queueMicrotask(() => writeSync(old, 'late\n'));
  const splices = [{ start: 0, length: 3, bytes: Buffer.from('new') }];
  const stats = await replaceFile(path, { stamp: stampAt(path), splices, beforeRename });
  expect(project.read(FILE)).toBe('new\nlate\n');
  expect(stats && stampOf(stats)).not.toBe(stampAt(path));
});

test('a copy that someone has replaced is not put in place', async () => {
  const project = makeProject({ git: false, files: { [FILE]: 'old\n' } });
  const path = project.path(FILE);
  const beforeRename = () => project.write({ '.beads/.atari-write/issues.jsonl.new': 'half' });
  expect(await replaceFile(path, { stamp: stampAt(path), splices: [], beforeRename })).toBeUndefined();
  expect(project.read(FILE)).toBe('old\n');
});

test('writers in several processes lose nothing, and one claim wins', async () => {
  const { project } = await open(`${beadLine({ id: 'a-1' })}\n`);
  const names = ['p', 'q', 'r', 's'];
  const all = (args: (name: string) => string[]) =>
    Promise.all(names.map((name) => project.run(['bead', ...args(name)])));
  const [claims] = await Promise.all([
    all((name) => ['update', 'a-1', '--claim', '-a', name]),
    all((name) => ['add', name]),
    all((name) => ['update', 'a-1', '-m', name, '-l', name]),
  ]);
  expect(claims.filter(({ code }) => code === 0)).toHaveLength(1);
  expect(project.lines(FILE)).toHaveLength(5);
  expect(project.bead('a-1').comments).toHaveLength(4);
  expect(project.bead('a-1').labels.sort()).toEqual(names);
});

test('after random writes, other lines keep their bytes and the index equals a fresh read', async () => {
  const project = makeProject({ git: false });
  const text = fc.string({ unit: 'binary', maxLength: 30 });
  const line = fc.record({
    extra: fc.json({ maxDepth: 2 }),
    before: fc.constantFrom('', ' ', '\n', '{"_type":"memory"}\n'),
    end: fc.constantFrom('\n', '\r\n', ' \n'),
  });
  const batch = fc.array(fc.record({ target: fc.nat(7), notes: text }), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(
    fc.array(line, { maxLength: 6 }),
    fc.array(batch, { maxLength: 3 }),
    async (lines, batches) => {
      const original = lines.map(({ extra, before, end }, n) => `${before}{"id":"a-${n}","x":${extra}}${end}`).join('');
      project.write({ [FILE]: original });
      const tracker = await trackerOf(project);
      const notes = new Map<string, string>();
      for (const writes of batches) {
        const ids = await Promise.all(
          writes.map(({ target, ...change }) =>
            target < lines.length
              ? tracker.update(`a-${target}`, change).then(() => `a-${target}`)
              : tracker.create({ title: 'New', ...change }),
          ),
        );
        for (const [n, id] of ids.entries()) notes.set(id, writes[n]?.notes ?? '');
      }
      const after = project.read(FILE).split('\n');
      for (const [n, old] of original.split('\n').slice(0, -1).entries()) {
        if (notes.has(/"(a-\d)"/.exec(old)?.[1] ?? '')) expect(after[n]).toContain(old.trimEnd().slice(0, -1));
        else expect(after[n]).toBe(old);
      }
      for (const [id, wanted] of notes) expect((await tracker.show(id))?.notes).toBe(wanted);
      expect((await tracker.read()).beads).toEqual((await (await trackerOf(project)).read()).beads);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('editing JSON as text equals editing the parsed value', async () => {
  const object = fc.dictionary(fc.stringMatching(/^[a-c"\\:,{]{0,3}$/), fc.jsonValue({ maxDepth: 3 }));
  const property = fc.property(
    object,
    fc.option(fc.jsonValue(), { nil: undefined }),
    fc.nat(2),
    (fields, value, indent) => {
      const json = JSON.stringify(fields, null, indent);
      const raw = new RawObject(json);
      expect(raw.toString()).toBe(json);
      raw.set('a', value);
      expect(JSON.parse(raw.toString())).toEqual(JSON.parse(JSON.stringify({ ...fields, a: value })));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
