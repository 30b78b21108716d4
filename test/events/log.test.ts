import { readdirSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { openEventLog } from '../../src/events/log.ts';
import { tailEvents } from '../../src/events/read.ts';
import { makeProject } from '../support/fixtures.ts';
import { runScript } from '../support/script.ts';
import { numbered, ROTATION } from './samples.ts';

function setUp(files = {}) {
  const project = makeProject({ git: false, files });
  const backups = () =>
    readdirSync(project.path('logs'))
      .filter((name) => name !== 'log')
      .sort();
  const numbers = () => project.lines('logs/log').map((event) => event.turn ?? event.message);
  return { project, path: project.path('logs/log'), backups, numbers };
}

test('an event is in the file at once, for the owner only', async () => {
  const { project, path } = setUp();
  const log = openEventLog(path, ROTATION);
  log.write(numbered(1));
  expect(project.lines(path)).toEqual([numbered(1)]);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  await log.close();
});

test('a line that a crash tore does not take the next event with it', async () => {
  const { path, numbers } = setUp({ 'logs/log': '{"type":"tur' });
  const log = openEventLog(path, ROTATION);
  log.write(numbered(1));
  await log.close();
  expect(numbers()).toEqual([1]);
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test('it goes on after its folder is deleted', async () => {
  const { project, path, numbers } = setUp();
  const log = openEventLog(path, ROTATION);
  log.write(numbered(1));
  rmSync(project.path('logs'), { recursive: true });
  log.write(numbered(2));
  await log.close();
  expect(numbers()).toEqual([2]);
});

test.each([true, false])('it rotates by size and keeps the newest backups (compress: %s)', async (compress) => {
  const { project, path, backups, numbers } = setUp();
  const log = openEventLog(path, { ...ROTATION, max_backups: 2, compress });
  for (let turn = 0; turn < 9; turn++) log.write(numbered(turn, 400_000));
  await log.close();
  const contents = backups().map((name) => {
    const bytes = readFileSync(project.path(`logs/${name}`));
    expect(statSync(project.path(`logs/${name}`)).mode & 0o777).toBe(0o600);
    return String(compress ? gunzipSync(bytes) : bytes).match(/(?<="turn":)\d/g);
  });
  expect(contents).toEqual([
    ['4', '5'],
    ['6', '7'],
  ]);
  expect(numbers()).toEqual([8]);
});

test('a log that is a link stays one, and its backups are read', async () => {
  const { project, path, backups } = setUp({ 'logs/log': '' });
  const link = project.path('linked.log');
  symlinkSync(path, link);
  const log = openEventLog(link, ROTATION);
  for (let turn = 0; turn < 3; turn++) log.write(numbered(turn, 400_000));
  await log.close();
  expect([readlinkSync(link), backups().length]).toEqual([path, 1]);
  expect(await tailEvents(link, { count: 5 })).toMatchObject([{ turn: 0 }, { turn: 1 }, { turn: 2 }]);
});

test('opening deletes old backups, finishes a compression that was cut short, and leaves other files', async () => {
  const [old, recent] = ['log.2026-01-01T00-00-00.000Z.gz', 'log.2026-01-02T00-00-00.000Z'];
  const names = [old, recent, `${recent}.part`, 'log.daemon'];
  const { project, path, backups } = setUp(Object.fromEntries(names.map((name) => [`logs/${name}`, 'x'])));
  for (const name of [old, 'log.daemon']) utimesSync(project.path(`logs/${name}`), 0, Date.now() / 1000 - 8 * 86_400);
  await openEventLog(path, ROTATION).close();
  expect(backups()).toEqual([`${recent}.gz`, 'log.daemon']);
});

test('while it cannot write it says so once, holds a bounded backlog, and then owns up to the rest', async () => {
  const { project, path, numbers } = setUp({ 'logs/keep': '' });
  symlinkSync(project.path('missing/log'), path);
  const troubles = [];
  const log = openEventLog(path, { ...ROTATION, max_size_mb: 10 }, (message) => troubles.push(message));
  for (let turn = 0; turn < 5; turn++) log.write(numbered(turn, 400_000));
  rmSync(path);
  log.write(numbered(5));
  await log.close();
  expect(troubles).toEqual([expect.stringContaining('Cannot write the event log')]);
  expect(numbers()).toEqual([0, 1, expect.stringContaining('The log lacks 3 events'), 5]);
});

test('a write that the disk cuts short leaves no half line', () => {
  const { project, path } = setUp();
  const from = (file) => JSON.stringify(new URL(file, import.meta.url).href);
  const script = `import { openEventLog } from ${from('../../src/events/log.ts')};
    import { numbered, ROTATION } from ${from('./samples.ts')};
    const log = openEventLog(${JSON.stringify(path)}, { ...ROTATION, max_size_mb: 100 });
    for (let turn = 0; turn < 20; turn++) log.write(numbered(turn, 300_000));`;
  const run = runScript(project, script, { smallDisk: true });
  expect(run).toMatchObject({ status: 0, stderr: '' });
  expect(project.read(path).endsWith('}\n')).toBe(true);
  expect(project.lines(path).length).toBeLessThan(20);
});
