import { appendFileSync, truncateSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { openEventLog } from '../../src/events/log.ts';
import { followEvents, tailEvents } from '../../src/events/read.ts';
import { makeProject } from '../support/fixtures.ts';
import { numbered, ROTATION } from './samples.ts';

const line = (event) => `${JSON.stringify(event)}\n`;
const turns = (events) => events.map((event) => event.turn);

function follow(path, count) {
  const stop = new AbortController();
  const events = followEvents(path, { count, signal: stop.signal });
  onTestFinished(async () => {
    stop.abort();
    await events.return(undefined);
  });
  return async (wanted) => {
    const taken = [];
    while (taken.length < wanted) taken.push((await events.next()).value);
    return turns(taken);
  };
}

test('the tail is the end of all the files, whatever the line lengths and the damage', async () => {
  const project = makeProject({ git: false });
  const entry = fc.record({
    bead: fc.constantFrom('b-1', 'b-11', 'xb-1'),
    bytes: fc.oneof({ weight: 8, arbitrary: fc.nat(200) }, { weight: 1, arbitrary: fc.nat(600_000) }),
    damage: fc.constantFrom('', '', '\n', '{"bead_id":"b-1","ty\n', 'null\n', '\0\0\n'),
    end: fc.constantFrom('\n', '\r\n'),
  });
  const file = fc.array(entry, { maxLength: 10 });
  await fc.assert(
    fc.asyncProperty(
      fc.tuple(file, file, file),
      fc.nat(30),
      fc.constantFrom(undefined, 'b-1'),
      async (files, count, bead) => {
        const all = [];
        const [oldest, older, live] = files.map((entries) =>
          entries
            .map((item) => {
              all.push(numbered(all.length, item.bytes, item.bead));
              return item.damage + JSON.stringify(all.at(-1)) + item.end;
            })
            .join(''),
        );
        project.write({
          'log.2026-01-01T00-00-00.000Z.gz': gzipSync(oldest),
          'log.2026-01-02T00-00-00.000Z': older,
          log: live.trimEnd(),
        });
        const matching = all.filter((event) => bead === undefined || event.bead_id === bead);
        const expected = matching.slice(Math.max(0, matching.length - count));
        expect(turns(await tailEvents(project.path('log'), { count, bead }))).toEqual(turns(expected));
      },
    ),
    { seed: 20260101, numRuns: 100 },
  );
});

test("a gate on several beads is each one's event, and a mention is not", async () => {
  const gate = { ...numbered(1), bead_id: undefined, bead_ids: ['b-1', 'b-2'] };
  const project = makeProject({ git: false, files: { log: line(gate) + line({ ...numbered(2), text: 'b-2' }) } });
  expect(turns(await tailEvents(project.path('log'), { count: 5, bead: 'b-2' }))).toEqual([1]);
});

test('a damaged backup is named, but only when it is needed', async () => {
  const project = makeProject({
    git: false,
    files: { log: line(numbered(1)), 'log.2026-01-01T00-00-00.000Z.gz': 'junk' },
  });
  expect(await tailEvents(project.path('log'), { count: 1 })).toHaveLength(1);
  await expect(tailEvents(project.path('log'), { count: 2 })).rejects.toThrow('Cannot read the rotated log');
});

test('following a log that does not exist yet misses nothing, even several rotations behind', async () => {
  const path = makeProject({ git: false }).path('logs/log');
  const take = follow(path, 0);
  const first = take(1);
  const log = openEventLog(path, ROTATION);
  log.write(numbered(0));
  expect(await first).toEqual([0]);
  for (let turn = 1; turn <= 9; turn++) log.write(numbered(turn, 400_000));
  await log.close();
  expect(await take(9)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
});

test('following waits for the rest of a line, and starts again in an emptied file', async () => {
  const [head, rest] = [line(numbered(2)).slice(0, 20), line(numbered(2)).slice(20)];
  const path = makeProject({ git: false, files: { log: line(numbered(1)) + head } }).path('log');
  const take = follow(path, 5);
  expect(await take(1)).toEqual([1]);
  appendFileSync(path, rest);
  expect(await take(1)).toEqual([2]);
  truncateSync(path);
  appendFileSync(path, line(numbered(3)));
  expect(await take(1)).toEqual([3]);
});
