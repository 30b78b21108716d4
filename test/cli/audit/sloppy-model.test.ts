import { expect, test } from 'vitest';
import { answer, read, roleOf } from '../../../src/demo/audit/request.ts';
import { finding, found } from '../../audit/reviewer.ts';
import { makeAudit } from '../../audit/support.ts';

const LINES = [1, 2, 3, 4, 5].map((number) => `unsafe(query${number} + request.field${number});`);
const FIVE = { 'db.js': `${LINES.join('\n')}\n` };
const at = (line: number, fields = {}) =>
  finding('db.js', line, LINES[line - 1]!, { title: `Flaw ${line}`, ...fields });

test('sloppy forms in every stage are mended with no further request', async () => {
  const { audit, report, model } = await makeAudit({
    files: FIVE,
    parts: {
      recon: () => answer({ tasks: [{ attack_class: 'sql_injection', target_files: './DB.js', priority: 'P0' }] }),
      hunt: () =>
        answer({
          findings: [
            at(1, { cwe: 'CWE-89: SQL Injection', severity: 'High', confidence: 90 }),
            at(2, { cwe: ['CWE-89', 'CWE-20'], line_start: '2', line_end: null }),
            at(3, { line_start: 4, line_end: 4 }),
            at(4, { evidence: '`unsafe(query4 + ...);`' }),
            at(5, { file: 'db.js:5', line_start: undefined, line_end: undefined }),
          ],
        }),
      validate: () => answer({ verdict: 'Confirmed', reason: 'Nothing escapes it.', location: null }),
      trace: () => answer({ reachable: 'yes', rationale: 'A route.', call_chain: '[{"file": "db.js", "line": "1"}]' }),
    },
  });
  expect((await audit()).code).toBe(0);
  expect(model.requests.filter(({ turn }) => turn > 0)).toEqual([]);
  const { findings } = await report();
  expect(findings.map(({ line_start, cwe }) => [line_start, cwe])).toEqual([1, 2, 3, 4, 5].map((n) => [n, 'CWE-89']));
  expect(findings[0]).toMatchObject({ severity: 'high', confidence: 0.9 });
});

test('a repair that resends only the wrong finding loses none of the others', async () => {
  const { audit, report } = await makeAudit({
    files: FIVE,
    parts: {
      hunt: (_, { turn }) => found(turn > 0 ? [at(3)] : [at(1), at(2), at(3, { evidence: 'other()' }), at(4), at(5)]),
    },
  });
  expect((await audit()).code).toBe(0);
  const { findings, unverified } = await report();
  expect([findings.map(({ line_start }) => line_start), unverified]).toEqual([[1, 2, 3, 4, 5], []]);
});

test('of two claims on one line each is judged, and the true one is reported', async () => {
  const { audit, report } = await makeAudit({
    files: FIVE,
    parts: {
      hunt: () => found([at(1, { title: 'False' }), at(1, { title: 'True' })]),
      validate: ({ finding: { title } }) =>
        title === 'False' ? answer({ verdict: 'rejected', rationale: 'It is a constant.' }) : undefined,
    },
  });
  expect((await audit('--fail-on', 'high')).code).toBe(4);
  expect(await report()).toMatchObject({ findings: [{ title: 'True' }], dismissed: [{ title: 'False' }] });
});

test('a trace that cannot tell leaves a finding unverified, and a key is reported with no chain and masked', async () => {
  const key = 'const password = "Tr0ub4dor&3";';
  const { project, audit, report } = await makeAudit({
    files: { 'db.js': `${key}\n${LINES[1]}\n` },
    parts: {
      hunt: () => found([finding('db.js', 1, key, { cwe: 'CWE-798', description: 'It is Tr0ub4dor&3.' }), at(2)]),
      trace: ({ finding: { cwe } }) =>
        answer({ reachable: cwe === 'CWE-798' || null, rationale: 'The callers are elsewhere.', call_chain: [] }),
    },
  });
  expect((await audit()).code).toBe(0);
  expect(await report()).toMatchObject({
    findings: [{ cwe: 'CWE-798', evidence: 'const password = "[redacted]";' }],
    unverified: [{ cwe: 'CWE-89', cause: 'undecided', reason: 'The callers are elsewhere.' }],
  });
  for (const format of ['json', 'md', 'sarif', 'html']) {
    const { stdout } = await project.run(['audit', 'report', '--format', format]);
    expect([stdout.includes('redacted'), stdout.includes('Tr0ub4dor')]).toEqual([true, false]);
  }
});

test('a hunter that keeps reading is told to answer in time', async () => {
  const { audit, report } = await makeAudit({
    files: FIVE,
    stages: { stages: { hunt: { max_turns: 5 } } },
    parts: {
      hunt: (_, { body }) => (JSON.stringify(body).includes('Stop reading') ? found([at(1)]) : read(['db.js'])),
    },
  });
  expect((await audit()).code).toBe(0);
  expect((await report()).findings).toHaveLength(1);
});

test('stages take an effort and a family name, and a guessed cost is marked in every report', async () => {
  const { project, audit, report, model } = await makeAudit({
    stages: {
      defaults: { effort: 'low' },
      stages: { hunt: { model: 'sonnet' }, validate: { model: 'opus', effort: 'High' }, trace: { model: 'acme-1' } },
    },
  });
  expect((await audit()).stdout).toContain('a guess');
  const sent = (role: string) => model.requests.find((request) => roleOf(request) === role)!.body as any;
  expect(sent('hunt')).toMatchObject({
    model: expect.stringMatching(/^claude-sonnet-/),
    output_config: { effort: 'low' },
  });
  expect(sent('validate')).toMatchObject({
    model: expect.stringMatching(/^claude-opus-/),
    output_config: { effort: 'high' },
  });
  const { cost_guessed, stages } = await report();
  expect([cost_guessed, stages.filter((one) => one.cost_guessed).map(({ stage }) => stage)]).toEqual([true, ['trace']]);
  for (const command of ['report --format md', 'report --format html', 'status']) {
    expect((await project.run(['audit', ...command.split(' ')])).stdout).toContain('a guess');
  }
});

test('a finding is not lost in a second answer, under another name, or in a list that cannot be read', async () => {
  const replies = {
    'second.js': (flaw) => ({ calls: [...found([]).calls!, ...found([flaw]).calls!] }),
    'beside.js': (flaw) =>
      answer({ findings: [], vulnerabilities: [flaw], gaps: [{ file: 'bare.js', reason: 'Odd' }] }),
    'wrapped.js': (flaw) => answer({ result: { findings: [flaw] } }),
    'bare.js': (flaw) => answer(flaw),
    'broken.js': (flaw) => answer({ findings: JSON.stringify([flaw]).slice(0, -2) }),
  };
  const { audit, report } = await makeAudit({
    files: Object.fromEntries(Object.keys(replies).map((name) => [name, LINES[0]!])),
    parts: {
      hunt: ({ task: { target_files: files } }, { turn }) =>
        turn > 0 ? found([]) : replies[files[0]](finding(files[0], 1, LINES[0]!)),
    },
  });
  expect((await audit()).code).toBe(5);
  const { findings, coverage } = await report();
  expect(findings.map(({ file }) => file)).toEqual(['bare.js', 'beside.js', 'second.js', 'wrapped.js']);
  expect(coverage.gaps).toContainEqual({ area: 'bare.js', reason: 'Odd' });
  expect(coverage.failed_tasks).toMatchObject([
    { subject: 'sql_injection in broken.js', reason: expect.stringMatching(/^The answer was not accepted: findings/) },
  ]);
});

test('two verdicts in one reply are sent back, and neither counts', async () => {
  const verdicts = ['rejected', 'confirmed'].flatMap((verdict) => answer({ verdict, rationale: 'So.' }).calls!);
  const { audit } = await makeAudit({
    parts: { validate: (_, { turn }) => (turn === 0 ? { calls: verdicts } : undefined) },
  });
  expect((await audit('--fail-on', 'high')).code).toBe(4);
});
