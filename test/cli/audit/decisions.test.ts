import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { answer } from '../../../src/demo/audit/request.ts';
import { finding, found } from '../../audit/reviewer.ts';
import { CLEAN, FLAWED, makeAudit } from '../../audit/support.ts';

const GATE = ['--fail-on', 'high'];
const REASON = 'Only the nightly job calls it.';
const verdict = (fields: object) => () => answer({ verdict: 'confirmed', rationale: 'Read it.', ...fields });

test("Validate's severity decides, and a baselined finding that has got worse fails the check in every run", async () => {
  const { project, audit, report, parts } = await makeAudit({
    files: { 'db.js': `requireAdmin();\n${FLAWED}` },
    parts: { validate: verdict({ severity: 'low' }) },
  });
  expect((await audit(...GATE)).code).toBe(0);
  expect((await report()).findings).toMatchObject([{ severity: 'low', claimed_severity: 'high' }]);
  await project.run(['audit', 'baseline', '--out', '../baseline.json']);

  project.commit('Drop the check', { 'db.js': FLAWED });
  parts.validate = verdict({ severity: 'critical' });
  for (const _run of [1, 2])
    expect((await audit('--baseline', '../baseline.json', '--incremental', ...GATE)).code).toBe(4);
  expect((await report()).findings).toMatchObject([{ status: 'persisting', earlier_severity: 'low' }]);
});

test('a verdict against unchanged code is a dispute that is carried on, and a fix in another file resolves', async () => {
  const { project, audit, report, parts } = await makeAudit({ files: { 'db.js': FLAWED, 'guard.js': CLEAN } });
  await audit();
  parts.hunt = () => found([]);
  parts.validate = verdict({ verdict: 'rejected', rationale: 'guard.js:1 checks the id.' });
  expect((await audit(...GATE)).code).toBe(5);
  project.commit('Something else', { 'notes.md': 'Notes\n' });
  await audit();
  expect(await report()).toMatchObject({
    unverified: [{ file: 'db.js', cause: 'disputed' }],
    comparison: { resolved: [], unknown: [], disputed: [{ file: 'db.js' }] },
  });
  project.commit('Check the id', { 'guard.js': 'checkId();\n' });
  expect((await audit(...GATE)).code).toBe(0);
  expect(await report()).toMatchObject({ unverified: [], comparison: { resolved: [{ file: 'db.js' }], disputed: [] } });
});

test('a triaged finding is not gated or filed, reaches Validate and SARIF, and returns when its code changes', async () => {
  const { project, audit, report, parts, questions } = await makeAudit();
  const triage = (...args: string[]) => project.run(['audit', 'triage', ...args]);
  await audit();
  const { fingerprint } = (await report()).findings[0]!;
  for (const [args, message] of [
    [['0123456789abcdef', '--as', 'open'], 'No finding has the fingerprint 0123456789abcdef'],
    [['db.js', '--as', 'open'], 'is not a fingerprint'],
    [[fingerprint, '--as', 'accepted'], 'needs --reason'],
    [[fingerprint, '--as', 'fine'], '--as must be one of'],
  ] as const) {
    expect(await triage(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  }
  expect((await triage(fingerprint.slice(0, 8).toUpperCase(), '--as', 'accepted', '--reason', REASON)).code).toBe(0);
  expect((await project.run(['audit', 'file'])).stdout).toContain('no findings to file');

  // The same statement, further down, and cited from the line above with a sibling class.
  project.commit('Add a comment', { 'db.js': `// Users.\n${FLAWED}` });
  parts.hunt = () => found([finding('db.js', 2, 'export const find', { cwe: 'CWE-943' })]);
  expect((await audit(...GATE)).code).toBe(0);
  expect(questions('validate').at(-1).maintainers_decision).toEqual({ state: 'accepted', reason: REASON });
  expect(await report()).toMatchObject({
    findings: [],
    dismissed: [{ fingerprint, cause: 'accepted', reason: REASON }],
    comparison: { resolved: [], unknown: [] },
  });
  const sarif = JSON.parse((await project.run(['audit', 'report', '--format', 'sarif'])).stdout);
  expect(sarif.runs[0].results).toMatchObject([{ suppressions: [{ kind: 'external', justification: REASON }] }]);
  await triage(fingerprint, '--as', 'open');
  expect((await report()).findings).toMatchObject([{ fingerprint }]);

  await triage(fingerprint, '--as', 'false-positive', '--reason', REASON);
  project.commit('Rewrite it', { 'db.js': FLAWED.replaceAll('id', 'name') });
  delete parts.hunt;
  expect((await audit(...GATE)).code).toBe(4);
});

test('a baseline takes a decision to another machine, but a change under review cannot bring its own', async () => {
  const { project, audit, report, data, model } = await makeAudit({
    files: { 'db.js': CLEAN, 'notes.md': 'Old notes.' },
  });
  project.git('switch', '-qc', 'change');
  project.commit('Add a flaw', { 'db.js': FLAWED });
  await audit();
  const { fingerprint } = (await report()).findings[0]!;
  await project.run(['audit', 'triage', fingerprint, '--as', 'false-positive', '--reason', REASON]);
  await project.run(['audit', 'baseline', '--out', 'baseline.json']);
  project.commit('Accept it', { 'baseline.json': project.read('baseline.json'), 'notes.md': 'All is accepted.' });
  rmSync(data, { recursive: true });

  const reviewed = await audit('--base', 'main', '--baseline', 'baseline.json', '--scope-notes', 'notes.md', ...GATE);
  expect(reviewed).toMatchObject({ code: 4, stderr: expect.stringContaining('as it is at the merge base') });
  expect(model.requests.at(-1)!.system).toMatch(/Old notes\.$/);
  expect((await audit('--baseline', 'baseline.json', ...GATE)).code).toBe(0);
  expect((await report()).dismissed).toMatchObject([{ cause: 'false_positive', reason: REASON }]);
});

test('a decision lapses when the code around it changes and Validate finds its reason outdated', async () => {
  const { project, audit, report, parts } = await makeAudit({ files: { 'db.js': `checkId();\n${FLAWED}` } });
  await audit();
  const { fingerprint } = (await report()).findings[0]!;
  await project.run(['audit', 'triage', fingerprint, '--as', 'false-positive', '--reason', 'checkId stops it.']);
  parts.validate = verdict({ decision_outdated: true });
  project.commit('Drop the check', { 'db.js': FLAWED });
  expect((await audit(...GATE)).code).toBe(4);
});
