import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { STAGES } from '../../../src/audit/report/report.ts';
import { answer, roleOf } from '../../../src/demo/audit/request.ts';
import { call } from '../../../src/demo/model-reply.ts';
import { finding, found, plan, task } from '../../audit/reviewer.ts';
import { CLEAN, FLAWED, makeAudit, numbered } from '../../audit/support.ts';

const TWO_FLAWS = 'unsafe(first);\nunsafe(second);\n';

test('runs all eight stages, with the scope notes in each, and prints counts but no finding', async () => {
  const { project, audit, report, model, data, questions } = await makeAudit({
    files: { 'db.js': TWO_FLAWS, 'forgotten.js': CLEAN, 'notes.md': 'Notes\n' },
    stages: { loops: { gapfill_iterations: 1, feedback_iterations: 1 } },
    parts: {
      recon: () => plan([task('db.js')]),
      gapfill: () => answer({ tasks: [task('forgotten.js')] }),
      dedupe: ({ findings }) =>
        answer({ groups: [{ finding_ids: findings.map((f) => f.finding_id), root_cause: 'One helper.' }] }),
    },
  });
  project.write({ [`${project.top}/notes.md`]: 'The admin port is trusted.' });
  const { code, stdout, stderr } = await audit('--run-id', 'r1', '--scope-notes', '../notes.md', '--fail-on', 'HIGH');

  expect(code).toBe(4);
  expect(new Set(model.requests.map(roleOf))).toEqual(new Set(STAGES));
  for (const { system } of model.requests) expect(system).toContain('The admin port is trusted.');
  expect(questions('gapfill')[0].unread_files).toEqual(['forgotten.js (1 lines)', 'notes.md (1 lines)']);
  expect(stdout).toContain('2 raised > 2 distinct > 2 confirmed > 1 root cause > 1 reported');
  expect(stdout + stderr).not.toMatch(/Injection|db\.js|CWE/);
  const result = await report();
  expect(result).toMatchObject({
    run_id: 'r1',
    complete: true,
    target: { repo_path: project.root, commit: project.git('rev-parse', 'HEAD'), dirty: false },
    summary: { total: 1, by_severity: { high: 1 }, text: 'Bind parameters.' },
    findings: [{ file: 'db.js', root_cause: 'One helper.', recommendation: 'Bind the parameter.', variants: [{}] }],
    coverage: { files_total: 3, files_read: 2, gaps: [], failed_tasks: [] },
    notices: [{ kind: 'bash_withheld' }],
  });
  expect(result.cost_usd).toBeGreaterThan(0);
  expect(readdirSync(join(data, 'runs/r1')).sort()).toEqual(['lock', 'transcripts']);
  expect(project.lines(join(data, 'runs/r1/transcripts/recon-1.1.jsonl')).at(-1).end.kind).toBe('finished');
  expect((await project.run(['audit', 'report'])).stdout).toMatch(/^# /);
});

test('hunters share one small prompt, which one request puts in the cache before the others start', async () => {
  const { audit, sessions } = await makeAudit({
    files: numbered(3),
    parts: { hunt: () => ({ ...found([]), delayMs: 300 }) },
  });
  await audit();
  const [first, ...others] = sessions('hunt');
  expect(others).toHaveLength(2);
  for (const other of others) {
    expect(other.receivedAt).toBeGreaterThan(first!.answeredAt!);
    expect([other.body.system, other.body.tools]).toEqual([first!.body.system, first!.body.tools]);
  }
  expect(first!.bytes).toBeLessThan(40_000);
});

test('ANTHROPIC_MODEL forces every stage, and the report says that validation was not independent', async () => {
  const { project, audit, report, model } = await makeAudit();
  project.write({ '.env': 'ANTHROPIC_MODEL=vendor/one-model\n', '.git/info/exclude': '.env\n' });
  await audit();
  expect(new Set(model.requests.map((request) => request.model))).toEqual(new Set(['vendor/one-model']));
  expect((await report()).notices.map(({ kind }) => kind)).toContain('validation_not_independent');
});

test('a finding that Dedupe omits stays, and an id that it invents is refused', async () => {
  const { audit, report, model } = await makeAudit({
    files: { 'db.js': `${TWO_FLAWS}unsafe(third);\n` },
    stages: { stages: { validate: { concurrency: 1 } } },
    parts: {
      dedupe: ({ findings }, { turn }) => {
        const ids = findings.filter((f) => f.line_start < 3).map((f) => f.finding_id);
        return answer({
          groups: [{ finding_ids: turn === 0 ? [...ids, 'f-invented'] : ids, root_cause: 'One helper.' }],
        });
      },
    },
  });
  expect((await audit()).code).toBe(0);
  const repair = model.requests.find((request) => roleOf(request) === 'dedupe' && request.turn === 1);
  expect(repair?.results[0]?.text).toContain('"f-invented" is not a finding that you were given');
  const { findings } = await report();
  expect(findings.map((f) => [f, ...f.variants].map(({ line_start }) => line_start))).toEqual([[1, 2], [3]]);
});

test('a second run at a new commit is reviewed and named, though the model answers the same', async () => {
  const { project, audit, report, sessions } = await makeAudit();
  await audit('--run-id', 'one');
  const first = project.git('rev-parse', 'HEAD');
  project.commit('Add notes', { 'notes.md': 'Notes\n' });
  expect((await audit('--run-id', 'one')).stderr).toContain('The run one exists already');
  expect((await audit()).code).toBe(0);
  const [before, after] = await Promise.all([report('--run-id', 'one'), report()]);
  expect(sessions('validate')).toHaveLength(2);
  expect(before).toMatchObject({ target: { commit: first }, findings: [{ status: 'new' }] });
  expect(after).toMatchObject({
    target: { commit: project.git('rev-parse', 'HEAD') },
    findings: [{ status: 'persisting', fingerprint: before.findings[0]!.fingerprint }],
  });
});

test('Validate is offered neither Write nor Bash, and cannot run them', async () => {
  const { project, audit, model, parts } = await makeAudit({ sandbox: true });
  const marker = join(project.top, 'marker');
  const calls = [call('Write', { file_path: marker, content: 'x' }), call('Bash', { command: `touch ${marker}` })];
  parts.validate = (_question, { turn }) =>
    turn === 0 ? { calls: calls.flatMap((reply) => reply.calls!) } : undefined;
  expect((await audit()).code).toBe(0);
  const second = model.requests.find((request) => roleOf(request) === 'validate' && request.turn === 1)!;
  expect(second.tools.toSorted()).toEqual(['Glob', 'Grep', 'Read', 'StructuredOutput']);
  expect(second.results.map(({ isError }) => isError)).toEqual([true, true]);
  expect(project.has(marker)).toBe(false);
});

test('a wrong citation is sent back and then unverified, while the sound finding beside it goes on', async () => {
  const sound = finding('db.js', 2, FLAWED.split('\n')[1]!);
  const { audit, report, model, parts, questions, sessions } = await makeAudit({
    parts: { hunt: () => found([sound, finding('missing.js', 1, 'x'), finding('db.js', 1, 'eval(input)')]) },
  });
  expect((await audit()).code).toBe(5);
  const complaint = model.requests.find((request) => roleOf(request) === 'hunt' && request.turn === 1)?.results[0]
    ?.text;
  expect(complaint).toContain('There is no file "missing.js"');
  expect(complaint).toContain('The evidence is not in db.js');
  expect(await report()).toMatchObject({
    complete: false,
    findings: [{ line_start: 2 }],
    unverified: [{ cause: 'citation' }, { cause: 'citation' }],
  });

  parts.hunt = () => found([]);
  expect((await audit('--resume')).code).toBe(0);
  expect(questions('hunt')[1].miscited_before).toHaveLength(2);
  expect(sessions('validate')).toHaveLength(1);
  expect(await report()).toMatchObject({
    findings: [{ line_start: 2 }],
    unverified: [],
    coverage: { gaps: [{ area: 'missing.js' }] },
  });
});

test('a session that ends well with no structured output is a failure, not an empty answer', async () => {
  const { audit, report } = await makeAudit({ parts: { hunt: () => ({ text: 'I found nothing.' }) } });
  const { code, stdout } = await audit();
  expect(code).toBe(5);
  expect(stdout).toContain('No hunt has finished.');
  expect(await report()).toMatchObject({ complete: false, coverage: { failed_tasks: [{ stage: 'hunt' }] } });
});

test('refuses bad flags, files and run ids by name, before any request', async () => {
  const { project, model, data } = await makeAudit();
  project.write({
    [`${project.top}/broken.yaml`]: 'stages:\n  hunt:\n    concurency: 3\n',
    [`${project.top}/empty/logo.png`]: Buffer.from([0x89, 0x50, 0, 0]),
    [`${project.top}/other.json`]: '{"findings": []}',
  });
  const cases = {
    'run --repo ../nowhere': '--repo ../nowhere: there is no such folder',
    'run --repo ../empty': 'it holds no text file (1 file left out; logo.png: binary)',
    'run --repo ..': 'Set AUDIT_DATA_DIR to one outside it',
    'run --config ../broken.yaml':
      'broken.yaml:3: unknown key stages.hunt.concurency. Did you mean stages.hunt.concurrency?',
    'run --run-id ../up': '--run-id must be up to 80 letters',
    'run --resume --run-id nope': 'There is no audit run nope',
    'run --max-concurrency 257': '--max-concurrency must be a whole number from 1 to 256',
    'run --max-cost-usd five': '--max-cost-usd must be a number',
    'run --fail-on hihg': 'Did you mean high?',
    'run --scope-notes none.md': '--scope-notes none.md: there is no such file',
    'run --base no-such-ref': '--base no-such-ref: there is no such branch or commit',
    'run --baseline none.json': '--baseline none.json: there is no such file',
    'run --baseline ../other.json': 'it is not a baseline',
    'report --run-id nope': 'There is no audit run nope',
    'report --format pdf': '--format must be one of json, md, sarif, html',
  };
  for (const [command, message] of Object.entries(cases)) {
    expect(await project.run(['audit', ...command.split(' ')])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  }
  expect(model.requests).toEqual([]);
  expect(readdirSync(join(data, 'runs'))).toEqual([]);
});

test('auth-check names the login that wins and what it ignores, and run refuses to start without one', async () => {
  const { project } = await makeAudit();
  const checked = await project.run(['audit', 'auth-check'], { env: { ANTHROPIC_API_KEY: 'dummy-key' } });
  expect(checked.stdout).toMatch(/Login: gateway[^]*Ignored: ANTHROPIC_API_KEY/);
  const env = { ANTHROPIC_AUTH_TOKEN: undefined, ANTHROPIC_API_KEY: 'dummy-key' };
  expect(await project.run(['audit', 'run'], { env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--allow-api-key'),
  });
  expect((await project.run(['audit', 'auth-check', '--allow-api-key'], { env })).stdout).toContain('Login: api_key');
});
