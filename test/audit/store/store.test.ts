import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Filings } from '../../../src/audit/fixes/filing.ts';
import { buildReport } from '../../../src/audit/report/build.ts';
import { readBaseline } from '../../../src/audit/runs/baseline.ts';
import { inherit } from '../../../src/audit/runs/earlier.ts';
import { toClaims } from '../../../src/audit/stages/claims.ts';
import { Store } from '../../../src/audit/store/store.ts';
import { decide } from '../../../src/audit/triage/decide.ts';
import { SAMPLE_FILES } from '../../../src/demo/audit/sample.ts';
import { makeProject } from '../../support/fixtures.ts';
import { finding, plan } from '../reviewer.ts';
import { makeAudit, makeSource } from '../support.ts';

/** Written by the release that brought in each format, from the scripted demo. Never write them again. */
const FIXTURES = join(import.meta.dirname, 'fixtures');

function placeFixture(folder: string, damage?: (bytes: Buffer) => Buffer) {
  const path = join(folder, 'audit.db');
  mkdirSync(folder, { recursive: true });
  copyFileSync(join(FIXTURES, 'store-1.db'), path);
  if (damage) writeFileSync(path, damage(readFileSync(path)));
  return path;
}

test('opens a store and a baseline of format 1', () => {
  const { home } = makeProject({ git: false });
  placeFixture(home);
  const store = new Store(home);
  const [second, first] = store.runs(5).map((run) => buildReport(store.load(run)));
  expect(first).toMatchObject({
    complete: true,
    funnel: { raw: 4, distinct: 4, confirmed: 3, root_causes: 2, reported: 1 },
    findings: [{ file: 'src/files.js', recommendation: expect.stringContaining('readPublic') }],
  });
  const { fingerprint } = first!.findings[0]!;
  expect(second).toMatchObject({ findings: [], comparison: { resolved: [{ fingerprint }] } });
  expect(new Filings(store.database).get(fingerprint)).toMatchObject({ finding: { cwe: 'CWE-22' } });
  expect(readBaseline(join(FIXTURES, 'baseline-1.json')).map(({ claim }) => claim.fingerprint)).toContain(fingerprint);
});

test('the findings of a store and a baseline of format 1 are recognised, and can be triaged', () => {
  const { home } = makeProject({ git: false });
  placeFixture(home);
  const store = new Store(home);
  const run = store.runs(5).at(-1)!;
  const before = store.load(run);
  const { fingerprint, file, line_start: line, evidence } = buildReport(before).findings[0]!;
  const source = makeSource({ ...SAMPLE_FILES, [file]: `// Moved.\n${SAMPLE_FILES[file]}` });
  const again = finding(file, line + 1, evidence, { cwe: 'CWE-23' }) as any;
  for (const from of [{ before }, { baseline: readBaseline(join(FIXTURES, 'baseline-1.json')) }]) {
    const { earlier } = inherit({ ...from, decisions: [], incremental: false }, before.inputs, source);
    expect(toClaims([again], 0, source, earlier)).toMatchObject([{ fingerprint }]);
  }
  expect(decide(store, [run], fingerprint, { state: 'accepted', reason: 'Known.' })).toHaveLength(2);
  expect(buildReport(store.load(run)).dismissed).toContainEqual(
    expect.objectContaining({ fingerprint, cause: 'accepted' }),
  );
});

test.each([
  ['that is no database', () => Buffer.from('not a database\n'.repeat(100))],
  ['cut short', (bytes: Buffer) => bytes.subarray(0, bytes.length / 2)],
  [
    'with a damaged record',
    (bytes: Buffer) => Buffer.from(bytes.toString('latin1').replaceAll('"stage":', '"stage"#'), 'latin1'),
  ],
])('a store %s is kept aside and named', async (_name, damage) => {
  const { project, data } = await makeAudit();
  const damaged = readFileSync(placeFixture(data, damage));
  const { code, stderr } = await project.run(['audit', 'report']);
  expect(code).toBe(2);
  expect(readFileSync(/It is kept as (\S+),/.exec(stderr)![1]!).equals(damaged)).toBe(true);
});

test('a run goes on with a new store when the old one is damaged', async () => {
  const { audit, report, data } = await makeAudit();
  placeFixture(data, (bytes) => bytes.fill(0xff, 4096, 3 * 4096));
  expect(await audit()).toMatchObject({ code: 0, stderr: expect.stringContaining('audit.db.damaged-') });
  expect((await report()).findings).toHaveLength(1);
});

test('a store or baseline of a newer format is refused, and left as it is', async () => {
  const { project, audit, model, data } = await makeAudit();
  const USER_VERSION_OFFSET = 63;
  const path = placeFixture(data, (bytes) => bytes.fill(3, USER_VERSION_OFFSET, USER_VERSION_OFFSET + 1));
  const before = readFileSync(path);
  expect(await audit()).toMatchObject({ code: 2, stderr: expect.stringContaining('has format 3') });
  expect([readFileSync(path).equals(before), model.requests]).toEqual([true, []]);
  project.write({ 'baseline.json': '{"baseline_version": 2}' });
  expect(() => readBaseline(project.path('baseline.json'))).toThrow('a newer atari wrote it');
});

test('only the latest unfinished runs keep a snapshot, and another is taken again if the code is the same', async () => {
  const { project, audit, data, parts } = await makeAudit({ parts: { recon: () => plan([]) } });
  for (const id of ['a', 'b', 'c', 'd']) expect((await audit('--run-id', id)).code).toBe(5);
  const kept = () => readdirSync(join(data, 'runs')).filter((id) => existsSync(join(data, 'runs', id, 'snapshot')));
  expect(kept()).toEqual(['b', 'c', 'd']);
  delete parts.recon;
  expect((await audit('--resume', '--run-id', 'a')).code).toBe(0);
  expect(kept()).toEqual(['b', 'c', 'd']);

  rmSync(join(data, 'runs/d/snapshot/db.js'));
  project.commit('Change', { 'db.js': 'changed\n' });
  expect(await audit('--resume')).toMatchObject({ code: 2, stderr: expect.stringContaining('has changed since') });
});
