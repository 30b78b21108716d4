import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ShownLines } from '../../../src/audit/pipeline/shown.ts';
import { exitCodeOf } from '../../../src/audit/report/exit-code.ts';
import { planSweep } from '../../../src/audit/sweep/plan.ts';
import { finding, task } from '../reviewer.ts';
import { Simulation } from './simulation.ts';
import { chance } from './workload.ts';

const FILES = ['src/a.js', 'src/b.js'];
const codeAt = (line: number) => `run(table${line}, request.field${line});`;
const TEXTS = Object.fromEntries(FILES.map((file) => [file, Array.from({ length: 6 }, (_, at) => codeAt(at + 1))]));

/** What the program must mend by itself. */
const SLIPS: ((claim: any) => object)[] = [
  () => ({}),
  () => ({ cwe: 'CWE-89: SQL Injection', severity: 'High', confidence: 90 }),
  () => ({ cwe: [89, 20], confidence: 'high', line_end: undefined }),
  ({ line_start: line }) => ({ line_start: line + 1, line_end: line + 1 }),
  ({ line_start: line }) => ({ line_start: `${line}-${line}`, line_end: null }),
  ({ evidence }) => ({ evidence: `\`${evidence}\``, line_start: 40, line_end: 41 }),
  ({ evidence }) => ({ evidence: evidence.replace('request.', '...') }),
  ({ file }) => ({ file: `/work/project/${file}` }),
];
/** What only the model can correct. */
const ERRORS = [{ evidence: 'other(code);' }, { file: 'missing.js' }, { severity: 'bad' }, { file: null }];

const claims = fc.uniqueArray(
  fc.record({ file: fc.constantFrom(...FILES), line: fc.integer({ min: 1, max: 6 }), isTrue: fc.boolean() }),
  { selector: (claim) => JSON.stringify(claim), maxLength: 10 },
);

test('with a sloppy model every true claim is reported or unverified, and exit 0 means that all was read', async () => {
  const seen = new Set<string>();
  const property = fc.asyncProperty(fc.nat(), claims, fc.constantFrom(0, 0.3), async (seed, planted, errorRate) => {
    const all = planted.map(({ file, line, isTrue }) => {
      const title = `${isTrue ? 'True' : 'False'} ${file}:${line}`;
      return finding(file, line, codeAt(line), { title, description: `About ${title}` });
    });
    const said = new Set<string>();
    const simulation = new Simulation(TEXTS, (stage, question, { id }) => {
      const roll = (...name: unknown[]) => chance(seed, id, JSON.stringify(name));
      const pick = <T>(list: T[], ...name: unknown[]) => list[Math.floor(roll(...name) * list.length)]!;
      const some = <T>(list: T[], name: string) =>
        list.filter((one) => roll(name, one) < 0.7).sort((a, b) => roll('order', a) - roll('order', b));
      const seconds = 1 + roll('time') * 60;
      if (stage !== 'recon' && roll('fails') < errorRate / 2) return { seconds, end: { kind: 'max_turns' } };
      if (stage === 'hunt') {
        const own = [...some(all, 'finds'), ...some(all, 'repeats').slice(0, 2)];
        for (const { title } of own) said.add(title);
        const findings = own.map((claim, at) => ({
          ...claim,
          ...(roll('errs', at) < errorRate ? pick(ERRORS, 'error', at) : pick(SLIPS, 'slip', at)(claim)),
        }));
        return { seconds, answer: { findings }, repair: { findings: JSON.stringify(some(own, 'repairs')) } };
      }
      const ids = question.findings?.map(({ finding_id }: any) => finding_id) ?? [];
      const isTrue = question.finding?.title.startsWith('True');
      const answers = {
        recon: { tasks: FILES.map((file) => task(file, { priority: 'high' })) },
        validate: {
          verdict: pick(isTrue ? ['Confirmed', 'needs more info'] : ['REJECTED'], 'verdict'),
          reason: 'Read.',
        },
        dedupe: { groups: { finding_ids: some(ids, 'groups'), root_cause: 'One.' } },
        trace: {
          reachable: pick([true, 'true', 'unknown'], 'reachable'),
          rationale: 'Followed.',
          call_chain: [{ file: 'a.js', line: '1' }],
        },
        report: { recommendations: some(ids, 'advises').map((id) => ({ id, text: 'Bind it.' })) },
      };
      return { seconds, answer: answers[stage] ?? { tasks: null } };
    });
    simulation.audit.run.minCoverage = 100;
    simulation.audit.inputs.sweep = planSweep(simulation.audit.inputs, simulation.source, new ShownLines([]));

    const report = await simulation.run();
    const titlesIn = (list: typeof report.findings | typeof report.unverified) =>
      list.flatMap((entry) => [entry, ...entry.variants]).map(({ title }) => title);
    const open = [...titlesIn(report.findings), ...titlesIn(report.unverified)];
    for (const title of said) if (title.startsWith('True')) expect(open).toContain(title);
    for (const { title, file, line_start } of report.findings) expect(title).toBe(`True ${file}:${line_start}`);
    const code = exitCodeOf(report, null);
    if (code === 0) expect(report.coverage.lines_read).toBe(12);
    if (errorRate === 0) expect([code, simulation.sessions.filter(({ repaired }) => repaired)]).toEqual([0, []]);
    seen.add(`exit ${code}`).add(`all read: ${report.coverage.percent_read === 100}`);
    for (const { cause } of report.unverified) seen.add(cause);
  });
  await fc.assert(property, { seed: 13, numRuns: 200 });
  expect([...seen].sort()).toEqual([
    'all read: false',
    'all read: true',
    'citation',
    'exit 0',
    'exit 5',
    'failed',
    'undecided',
  ]);
});
