import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { makeProject } from '../../support/fixtures.ts';
import { until } from '../../support/project.ts';

const LOG = '.atari/atari.log';
const line = (bead_id, message) =>
  `${JSON.stringify({ type: 'error', timestamp: '2026-01-01T23:30:00.000Z', source: 'atari', bead_id, message })}\n`;
const lines = (count) => Array.from({ length: count }, (_, index) => line(`b-${index % 2}`, `m${index}`));

test('it prints the last 20 events in local time', async () => {
  const project = makeProject({ files: { [LOG]: lines(30).join('') } });
  const printed = (await project.run(['events'], { env: { TZ: 'Asia/Tokyo' } })).stdout.trimEnd().split('\n');
  expect(printed).toHaveLength(20);
  expect(printed.at(-1)).toBe('2026-01-02 08:30:00  b-1  Error: m29');
});

test('--json prints the lines of the log, and --count counts after --bead', async () => {
  const project = makeProject({ files: { 'other.log': lines(6).join('') } });
  const run = await project.run(['--log-file', 'other.log', 'events', '--json', '--count', '2', '--bead', 'b-0']);
  expect(run.stdout).toBe(line('b-0', 'm2') + line('b-0', 'm4'));
});

test('no log is no error', async () => {
  const run = await makeProject().run(['events', '--json']);
  expect(run).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('No events in') });
});

test.each([
  [['--count', 'many'], '--count must be a whole number from 0 to 100000, not "many".'],
  [['--log-file', '.'], 'it is not a file'],
  [['--log-file', 'README.md/log'], 'Check paths.log'],
])('%j exits 2', async (args, message) => {
  expect(await makeProject().run(['events', ...args])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test('--follow prints new events, and ends when its reader has gone', async () => {
  const project = makeProject({ files: { [LOG]: line('b', 'old') } });
  const { child, output, done } = project.start(['events', '--follow']);
  await until(() => output.stdout.includes('old'));
  appendFileSync(project.path(LOG), line('b', 'new'));
  await until(() => output.stdout.includes('new'));
  child.stdout.destroy();
  await until(() => {
    appendFileSync(project.path(LOG), line('b', 'unread'));
    return child.exitCode !== null;
  });
  expect(await done).toMatchObject({ code: 0, stderr: '' });
});
