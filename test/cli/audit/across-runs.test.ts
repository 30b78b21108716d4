import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { answer } from '../../../src/demo/audit/request.ts';
import { finding, found, plan, task } from '../../audit/reviewer.ts';
import { CLEAN, FLAWED, makeAudit, numbered } from '../../audit/support.ts';

const FIXED = FLAWED.replace(/unsafe\(.*/, 'query("SELECT * FROM users WHERE id = ?", id);');

test('--base keeps hunts and findings to the change, and an earlier finding outside it is unknown', async () => {
  const { project, audit, report, parts, questions, takeRoles } = await makeAudit({
    files: { 'old.js': FLAWED, 'edited.js': `check(user);\n${CLEAN}` },
  });
  await audit();
  takeRoles();
  project.git('switch', '-qc', 'change');
  project.commit('Change', { 'edited.js': CLEAN });
  project.write({ 'added.js': FLAWED });
  parts.recon = () => plan([task('old.js'), task('edited.js', { target_files: ['edited.js', 'old.js'] })]);
  parts.hunt = ({ task: hunted }) =>
    hunted.attack_class === 'any' ? undefined : found([finding('old.js', 1, 'export const find', { cwe: 'CWE-79' })]);

  expect((await audit('--base', 'main', '--fail-on', 'high')).code).toBe(4);
  expect(questions('hunt').map(({ task: hunted }) => hunted.target_files)).toEqual([['edited.js'], ['added.js']]);
  expect(questions('hunt')[0].changes[0].diff).toContain('-check(user);');
  expect(questions('validate').map((question) => question.finding.file)).toEqual(['added.js']);
  expect(await report()).toMatchObject({
    scope: { kind: 'diff', base: 'main', changed_files: ['added.js', 'edited.js'] },
    findings: [{ file: 'added.js', status: 'new' }],
    dismissed: [{ file: 'old.js', cause: 'out_of_scope' }],
    comparison: { resolved: [], unknown: [{ file: 'old.js' }] },
    coverage: { files_total: 2 },
  });
});

test('--base with nothing changed asks nothing, and a clone too shallow for the merge base is refused', async () => {
  const { project, audit, model } = await makeAudit();
  expect((await audit('--base', 'main')).code).toBe(0);
  project.git('branch', 'change');
  project.commit('Later on main');
  project.git('clone', '-q', '--depth=1', '--no-single-branch', '-b', 'change', `file://${project.root}`, '../shallow');
  const refused = await audit('--repo', '../shallow', '--base', 'origin/main');
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('too shallow') });
  expect(model.requests).toEqual([]);
});

test('a baseline excuses its findings on another machine, also when they have moved, and no others', async () => {
  const { project, audit, report, data } = await makeAudit();
  await audit();
  await project.run(['audit', 'baseline', '--out', '../baseline.json']);
  const baseline = project.read('../baseline.json');
  expect(baseline).not.toMatch(/Injection|SELECT|Outside input/);
  project.write({ '../baseline.json': `\ufeff${baseline.replaceAll('\n', '\r\n')}` });
  rmSync(data, { recursive: true });
  const gate = ['--baseline', '../baseline.json', '--fail-on', 'high'];

  project.commit('Move and reformat', { 'db.js': `// Users.\n\n${FLAWED.replaceAll('"', "'").replace(';', '')}` });
  expect((await audit(...gate)).code).toBe(0);
  project.commit('Add a flaw', { 'db.js': `unsafe(other);\n${FLAWED}` });
  expect((await audit(...gate)).code).toBe(4);
  expect((await report()).findings.map(({ status }) => status)).toEqual(['new', 'persisting']);
  // The run before has seen the new finding, which does not excuse it.
  expect((await audit(...gate, '--incremental')).code).toBe(4);
});

test('a finding that hunters miss is resolved only when Validate says so', async () => {
  const { project, audit, report, parts } = await makeAudit({ files: { 'missed.js': FLAWED, 'fixed.js': FLAWED } });
  await audit();
  project.commit('Fix one', { 'fixed.js': FIXED });
  parts.hunt = () => found([]);
  parts.validate = ({ code_changed: changed }) => (changed ? { error: { status: 400 } } : undefined);
  expect((await audit()).code).toBe(5);
  expect(await report()).toMatchObject({
    findings: [{ file: 'missed.js', status: 'persisting' }],
    comparison: { resolved: [], unknown: [{ file: 'fixed.js' }] },
  });
  delete parts.validate;
  expect((await audit('--resume')).code).toBe(0);
  expect(await report()).toMatchObject({
    dismissed: [],
    comparison: { persisting: 1, resolved: [{ file: 'fixed.js' }], unknown: [] },
  });
});

test('--incremental asks nothing when nothing changed, and else hunts what did and traces again', async () => {
  let routed = false;
  const { project, audit, report, questions, takeRoles } = await makeAudit({
    files: { ...numbered(2), 'live.js': FLAWED, 'dead.js': FLAWED, 'notes.md': 'Nobody reads this.\n' },
    stages: { loops: {} },
    parts: {
      trace: ({ finding: { file } }) =>
        file === 'dead.js' && !routed
          ? answer({ reachable: false, rationale: 'Nothing calls it.', call_chain: [] })
          : undefined,
    },
  });
  await audit('--incremental');
  const full = await report();
  takeRoles();
  expect((await audit('--incremental')).code).toBe(0);
  expect(takeRoles()).toEqual([]);
  expect(await report()).toMatchObject({
    cost_usd: 0,
    findings: [{ ...full.findings[0], status: 'persisting' }],
    coverage: full.coverage,
  });

  routed = true;
  project.commit('Add a route', { 'f1.js': `${CLEAN}${CLEAN}`, 'routes.js': 'import "./dead.js";\n' });
  expect((await audit('--incremental')).code).toBe(0);
  expect(questions('hunt').map((question) => [question.task.target_files, question.review_for_every_class])).toEqual([
    [['f1.js'], ['f1.js']],
    [['routes.js'], undefined],
  ]);
  expect(takeRoles()).toEqual(['feedback', 'hunt', 'hunt', 'report', 'trace', 'trace']);
  expect((await report()).findings).toMatchObject([
    { file: 'dead.js', status: 'new' },
    { file: 'live.js', status: 'persisting' },
  ]);
});
