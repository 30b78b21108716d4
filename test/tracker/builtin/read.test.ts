import { appendFileSync, rmSync, statSync, truncateSync, utimesSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { UsageError } from '../../../src/support/errors.ts';
import { RecordError, toBead, toDetail } from '../../../src/tracker/record.ts';
import { makeProject } from '../../support/fixtures.ts';
import { beadLine } from '../../support/project.ts';
import { trackerOf } from '../../support/trackers.ts';

const FILE = '.beads/issues.jsonl';
const [A, B] = [beadLine({ id: 'a', labels: ['x'] }), beadLine({ id: 'b', needs: ['a'] })] as [string, string];

async function open(content: string | Buffer) {
  const project = makeProject({ git: false });
  project.write({ [FILE]: content });
  return { project, tracker: await trackerOf(project) };
}

const beadsIn = async (content: string) => [...(await (await open(content)).tracker.read()).beads.values()];

test.each([
  ['a BOM and CRLF', `\ufeff${A}\r\n${B}\r\n`],
  ['blank lines, blanks and no final newline', `\n  ${A}\t\n \n${B}`],
  ['lines that are not beads', `{"_schema":1}\n${A}\n{"_type":"memory","key":"k"}\n${B}\n`],
  ['other letter case', `${A.replace('"status":"open"', '"Status":"OPEN"')}\n${B.replace('"blocks"', '"Blocks"')}`],
  ['a single value for a list', `${A.replace('["x"]', '"x"')}\n${B.replace(/\[(.*)\]/, '$1')}`],
  ['a priority as text', `${A.replace('"priority":2', '"priority":"P2"')}\n${B}`],
  ['another offset', `${A.replace('2026-01-01T00:00:00.000Z', '2025-12-31T16:00:00.000000001-08:00')}\n${B}`],
])('a file with %s gives the same beads', async (_name, content) => {
  expect(await beadsIn(content)).toEqual(await beadsIn(`${A}\n${B}\n`));
});

test.each([
  [`${A}\n\n{"id":"b",\n`, ':3: not valid JSON'],
  [`${A}\n<<<<<<< HEAD\n${B}\n=======\n`, ':2: a git conflict marker'],
  [`\n${A}\n${B}\n${A}\n`, ':4: the id a is on line 2 too'],
  ['[1]', ':1: the line is not a JSON object'],
  ['{"title":"x"}', ':1: it has no "id"'],
  ['{"id":"a","priority":"high"}', ':1: "priority" must be 0 to 4, not "high"'],
  ['{"id":"a","defer_until":"01/02/2027"}', ':1: "defer_until" must be a time'],
  [Buffer.from('{"id":"a","title":"caf\xe9"}', 'latin1'), ':1: this is not UTF-8'],
  [Buffer.from(`\ufeff${A}`, 'utf16le'), ':1: this is not UTF-8'],
])('a bad file is refused with its line, and is not written (%#)', async (content, message) => {
  const { project, tracker } = await open(content);
  await expect(tracker.read()).rejects.toThrow(project.path(FILE) + message);
  await expect(tracker.create({ title: 'New' })).rejects.toThrow(UsageError);
  expect(project.read(FILE)).toBe(content.toString());
});

test('each limit is refused, under a small cap on memory', async () => {
  const project = makeProject({ git: false });
  const refusal = async () =>
    (await project.run(['bead', 'list'], { env: { NODE_OPTIONS: '--max-old-space-size=32' } })).stderr;
  project.write({ [FILE]: `${A}\n${beadLine({ id: 'big', notes: 'x'.repeat(20e6) })}\n` });
  expect(await refusal()).toContain(':2: this bead is larger than the limit of 5 MB');
  project.write({ [FILE]: Array.from({ length: 200_001 }, (_, n) => `{"id":"a-${n}"}`).join('\n') });
  expect(await refusal()).toContain(':200001: more than the limit of 200,000 records');
  truncateSync(project.path(FILE), 501 * 2 ** 20);
  expect(await refusal()).toContain('larger than the limit of 500 MB');
});

test('a bead just under the limit is read', async () => {
  const notes = 'x'.repeat(5 * 2 ** 20 - 200);
  const { tracker } = await open(`${A}\n${beadLine({ id: 'big', notes })}\r\n${B}`);
  expect((await tracker.show('big'))?.notes.length).toBe(notes.length);
  expect((await tracker.read()).beads.size).toBe(3);
});

test("after another program's write, unchanged beads are the same objects", async () => {
  const { project, tracker } = await open(`${A}\n${B}\n`);
  const before = await tracker.read();
  project.write({ [FILE]: `${B}\n${A}\n` });
  expect(await tracker.read()).toBe(before);
  project.write({ [FILE]: `${beadLine({ id: 'c' })}\n${B.replace('Task', 'Work')}\n${A}\n` });
  const { beads } = await tracker.read();
  expect(beads.get('a')).toBe(before.beads.get('a'));
  expect(beads.get('b')?.title).toBe('Work b');
});

test('a rewrite of the same size is seen, however soon it comes', async () => {
  const { project, tracker } = await open(A);
  for (let round = 100; round < 400; round++) {
    if (round % 50 === 0) await tracker.update('a', { title: 'Task 000' });
    const { mtime } = statSync(project.path(FILE));
    project.write({ [FILE]: project.read(FILE).replace(/Task \w+/, `Task ${round}`) });
    if (round === 399) utimesSync(project.path(FILE), mtime, mtime);
    expect((await tracker.read()).beads.get('a')?.title).toBe(`Task ${round}`);
  }
});

test.each(['', `${A}\n{"id":`, undefined])('a file caught while it is being saved is read again (%#)', async (part) => {
  const { project, tracker } = await open(`${A}\n${B}\n`);
  await tracker.read();
  rmSync(project.path(FILE));
  if (part !== undefined) appendFileSync(project.path(FILE), part);
  const reading = tracker.read();
  setImmediate(() => project.write({ [FILE]: `${A}\n${B}\n` }));
  expect((await reading).beads.size).toBe(2);
});

test('any JSON gives a bead, no bead, or a record error', async () => {
  const names = 'id ID _type title status priority labels dependencies comments parent defer_until notes pinned';
  const record = fc.dictionary(fc.constantFrom(...names.split(' ')), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 });
  const property = fc.property(record, (fields) => {
    const value = { id: 'a', ...fields };
    let bead;
    try {
      bead = toBead(value);
    } catch (error) {
      return error instanceof RecordError;
    }
    return bead === undefined || (typeof toDetail(bead, value).notes === 'string' && Number.isInteger(bead.priority));
  });
  await fc.assert(property, { seed: 1, numRuns: 3000 });
});
