// What other versions of bd are reported to print, played by a shell script.
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { makeProject } from '../support/fixtures.ts';
import { until } from '../support/project.ts';
import { trackerOf } from '../support/trackers.ts';

const ROW = '{"id":"x-1","title":"One","status":"open","priority":1,"comment_count":1}';

function open(cases: string) {
  const files = { '.beads/dolt/data': '', 'bin/bd': `#!/bin/sh\ncase "$*" in\n${cases}\nesac\n` };
  const project = makeProject({ git: false, files });
  chmodSync(project.path('bin/bd'), 0o755);
  return trackerOf(project, { env: { PATH: project.path('bin') } });
}

test.each([
  ['an envelope', `*) echo '{"schema_version":1,"data":[${ROW}]}';;`],
  ['a tree unless it gets --flat', `ready*|*--flat*) echo '[${ROW}]';;\n*) echo 'x-1 One';;`],
])('reads a bd that prints %s', async (_name, cases) => {
  expect((await (await open(cases)).read()).readiness(0).ready).toMatchObject([{ id: 'x-1', priority: 1 }]);
});

test('fetches the comments that `show` leaves out', async () => {
  const tracker = await open(`show*) echo '[${ROW}]';;\ncomments*) echo '[{"id":"u-1","text":"Hi"}]';;`);
  expect((await tracker.show('x-1'))?.comments).toMatchObject([{ text: 'Hi' }]);
});

test.each([
  [`*) echo '{"error":"no beads database found"}'; exit 1;;`, '`bd ready` failed: no beads database found'],
  [`*) echo '{"error":"server is down"}';;`, 'printed something unexpected'],
])('an error is never taken for an empty backlog (%#)', async (cases, message) => {
  await expect((await open(cases)).read()).rejects.toThrow(message);
});

test('renews the lease on a bead that is ours, and on no other', async () => {
  const row = (id, assignee) =>
    JSON.stringify({ id, title: id, status: 'in_progress', assignee, lease_expires_at: new Date().toISOString() });
  const tracker = await open(`heartbeat*) echo "$*" >>.beads/beats; echo '{}';;
    *) echo '[${row('x-2', 'someone')},${row('x-1', 'atari')}]';;`);
  await tracker.read();
  const file = `${tracker.folder}/beats`;
  const beats = () => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : []);
  await until(() => beats().length >= 2);
  expect(new Set(beats())).toEqual(new Set(['heartbeat --json --actor=atari -- x-1']));
});
