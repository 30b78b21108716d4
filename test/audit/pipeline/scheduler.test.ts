import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import type { SessionEnd } from '../../../src/runners/session.ts';
import { exitCodeOf } from '../../../src/audit/report/exit-code.ts';
import type { AuditReport } from '../../../src/audit/report/report.ts';
import { finding, task } from '../reviewer.ts';
import { type Act, type Model, Simulation } from './simulation.ts';
import { chance, makeWorkload, placeOf } from './workload.ts';

const SMALL = { hunts: 6, gapfillTasks: 2, feedbackTasks: 2, findingsPerHunt: 1.5 };
const outage = (cause: any, fields = {}): SessionEnd => ({
  kind: 'outage',
  outage: { cause, message: 'Down.', ...fields },
});
const FAILURES: SessionEnd[] = [
  { kind: 'failed', message: 'It died.' },
  { kind: 'timeout' },
  { kind: 'max_turns' },
  { kind: 'refused', message: 'Declined.' },
  { kind: 'no_answer', message: 'No answer.' },
  { kind: 'finished', text: 'All is well.' },
  outage('overloaded'),
  outage('usage_limit'),
  outage('login'),
];

/** The small workload, with some of its acts replaced. */
function simulate(replace: (...asked: Parameters<Model>) => Partial<Act> | undefined = () => undefined, loops = {}) {
  const workload = makeWorkload(1, SMALL);
  const model: Model = (stage, question, job) => {
    const usual = workload.act(stage, question);
    const other = replace(stage, question, job);
    return (other && 'end' in other ? { seconds: usual.seconds, ...other } : { ...usual, ...other }) as Act;
  };
  return new Simulation(workload.texts, model, loops);
}

function listedIds({ findings, unverified, dismissed }: AuditReport) {
  return [...findings, ...unverified, ...dismissed]
    .flatMap((entry) => [entry, ...entry.variants])
    .map(({ finding_id: id }) => id);
}

test('under random failures and kills, each raw finding is listed once, no failure exits 0, and no answer is paid for twice', async () => {
  const ending = fc.record(
    {
      killAt: fc.nat(1500),
      interruptAt: fc.nat(1500),
      maxUsd: fc.integer({ min: 1, max: 4 }),
      maxConcurrency: fc.integer({ min: 1, max: 5 }),
    },
    { requiredKeys: [] },
  );
  const property = fc.asyncProperty(
    fc.nat(),
    fc.constantFrom(0, 0.1, 0.4),
    fc.array(ending, { maxLength: 3 }),
    async (seed, rate, endings) => {
      const workload = makeWorkload(seed, SMALL);
      let healthy = false;
      const claimed = new Map<string, number>();
      const simulation: Simulation = new Simulation(workload.texts, (stage, question, { id }) => {
        const { seconds, answer } = workload.act(stage, question);
        const roll = (name: string) => chance(seed, id, name);
        if (!healthy && roll('fails') < rate)
          return { seconds, usd: 0.1, end: FAILURES[Math.floor(roll('how') * FAILURES.length)]! };
        if (stage === 'hunt') {
          if (roll('repeats') < 0.3) answer.findings.push(finding('recon-0.js', 1, 'run(input1);'));
          if (!healthy && roll('miscites') < rate) answer.findings.push(finding('missing.js', 1, 'nothing'));
          claimed.set(id, answer.findings.length);
        }
        if (stage === 'dedupe')
          answer.groups = [
            { finding_ids: question.findings.slice(0, 2).map((f: any) => f.finding_id), root_cause: 'One.' },
          ];
        if (stage === 'trace' && chance(seed, placeOf(question.finding)) < 0.3) answer.reachable = false;
        return { seconds, usd: 0.1, answer };
      });

      for (const [index, options] of [...endings, {}, {}].entries()) {
        healthy = index > endings.length;
        const report = await simulation.run(options);
        const stored = simulation.audit.tasks.of('hunt').flatMap(({ result }) => result?.claims ?? []);
        expect(listedIds(report).sort()).toEqual(stored.map(({ finding_id: id }) => id).sort());
        expect(report.funnel.raw).toBe(stored.length);
        const flawless =
          report.state === 'finished' && simulation.audit.tasks.all.every(({ state }) => state === 'done');
        expect(exitCodeOf(report, null) === 0).toBe(flawless);
        if (flawless) expect(report.unverified).toEqual([]);
        if (healthy) expect(flawless).toBe(true);
        if (index === 0) {
          const heard = simulation.of('hunt').filter(({ answered }) => answered !== undefined);
          expect(stored.length).toBe(heard.reduce((sum, { id }) => sum + claimed.get(id)!, 0));
        }
      }
      const answered = simulation.sessions
        .filter((session) => session.answered)
        .map(({ id }) => id.replace(/-\d+$/, ''));
      expect(new Set(answered).size).toBe(answered.length);
      expect(simulation.audit.tasks.of('gapfill').length).toBeLessThanOrEqual(2);
      expect(simulation.audit.tasks.of('feedback').length).toBeLessThanOrEqual(1);
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 40 });
});

test('stages overlap, find what barriers would, and every reachable finding reaches Feedback', async () => {
  const workload = makeWorkload(2);
  const simulation = new Simulation(workload.texts, workload.act);
  const report = await simulation.run();
  const barriers = workload.withBarriers(simulation.audit.run.settings.stages);
  expect(report.findings.map(placeOf).sort()).toEqual(barriers.findings);
  expect(barriers.seconds / (simulation.now / 1000)).toBeGreaterThan(1.8);
  const firstHuntsEnd = Math.max(
    ...simulation
      .of('hunt')
      .slice(0, 50)
      .map(({ end }) => end!),
  );
  for (const stage of ['validate', 'gapfill', 'trace'] as const)
    expect(simulation.of(stage)[0]!.start).toBeLessThan(firstHuntsEnd);
  const fedBack = simulation.of('feedback').flatMap(({ question }) => question.findings.map(placeOf));
  expect(fedBack.sort()).toEqual(barriers.findings.filter((place) => !place.startsWith('like')));
});

test("keeps to each stage's concurrency, and to --max-concurrency for all together", async () => {
  const peak = (sessions: Simulation['sessions']) =>
    Math.max(
      ...sessions.map(({ start }) => sessions.filter((other) => other.start <= start && start < other.end!).length),
    );
  const simulation = simulate();
  const { stages } = simulation.audit.run.settings;
  await simulation.run({ maxConcurrency: 4, stages: { ...stages, hunt: { ...stages.hunt, concurrency: 3 } } });
  expect([peak(simulation.of('hunt')), peak(simulation.sessions)]).toEqual([3, 4]);
});

test('a loop is off at 0, and ends early when a pass brings nothing new', async () => {
  const off = simulate(undefined, { gapfill_iterations: 0, feedback_iterations: 0 });
  await off.run();
  expect([off.of('gapfill'), off.of('feedback')]).toEqual([[], []]);

  const repeat = { answer: { tasks: [task('recon-0.js')] } };
  const dry = simulate((stage) => (stage === 'gapfill' || stage === 'feedback' ? repeat : undefined), {
    gapfill_iterations: 5,
    feedback_iterations: 5,
  });
  await dry.run();
  expect([dry.of('gapfill').length, dry.of('feedback').length, dry.of('hunt').length]).toEqual([1, 1, 6]);
});

test('tasks past a limit, and gaps that no pass takes up, are listed as gaps', async () => {
  const many = (count: number, name: string) =>
    Array.from({ length: count }, (_, at) =>
      task('recon-0.js', { scope_hint: `${name} ${at}`, priority: at === 0 ? 5 : 1 }),
    );
  const gaps = [
    { area: 'gap1-0.js', reason: 'Taken up.' },
    { area: 'elsewhere', reason: 'Left.' },
  ];
  const simulation = simulate(
    (stage, question) => {
      if (stage === 'recon') return { answer: { subsystems: [], entry_points: [], tasks: many(81, 'recon') } };
      if (stage === 'hunt')
        return { answer: { findings: [], gaps: question.task.scope_hint === 'recon 1' ? gaps : [] }, seconds: 10 };
      const tasks = many(25, 'pass').map((one) => ({ ...one, gap_ids: [] }));
      return stage === 'gapfill' ? { answer: { tasks: [...tasks, task('gap1-0.js')] } } : undefined;
    },
    { gapfill_iterations: 1 },
  );
  const { coverage } = await simulation.run();
  expect(simulation.of('hunt')).toHaveLength(80 + 25);
  expect(coverage.gaps.map(({ reason }) => reason)).toEqual([
    'Past the limit of 80 tasks: sql_injection. recon 0',
    'Left.',
    'Past the limit of 25 tasks: sql_injection. pass 0',
  ]);
});

test('identical findings are validated once, and a variant is traced only if its lead is unreachable', async () => {
  const findings = [1, 2, 3].map((line) => finding('recon-0.js', line, `run(input${line});`));
  const simulation = simulate(
    (stage, question) => {
      if (stage === 'hunt') return { answer: { findings, gaps: [] } };
      if (stage === 'validate') return { answer: { verdict: 'confirmed', rationale: 'Yes.' }, seconds: 4 };
      if (stage === 'dedupe')
        return {
          answer: { groups: [{ finding_ids: question.findings.map((f: any) => f.finding_id), root_cause: 'One.' }] },
        };
      const unreachable = stage === 'trace' && question.finding.line_start === 1;
      return unreachable ? { answer: { reachable: false, rationale: 'Dead code.', call_chain: [] } } : undefined;
    },
    { gapfill_iterations: 0, feedback_iterations: 0 },
  );
  const report = await simulation.run();
  expect([simulation.of('validate').length, simulation.of('trace').length]).toEqual([3, 2]);
  expect(report.funnel).toEqual({ raw: 18, distinct: 3, confirmed: 3, root_causes: 1, reported: 1 });
  expect(report.findings[0]!.line_start).toBe(2);
});

test('with --wait, a usage limit holds all dispatch until the reset', async () => {
  const resetsAt = 3_600_000;
  const simulation: Simulation = simulate((stage) =>
    stage === 'hunt' && simulation.now < resetsAt
      ? { end: outage('usage_limit', { resetsAt }), seconds: 1 }
      : undefined,
  );
  expect((await simulation.run({ wait: true })).complete).toBe(true);
  expect(simulation.sessions.filter(({ start }) => start < resetsAt)).toHaveLength(2);
  expect(simulation.notices).toEqual([expect.stringContaining('until 1970-01-01T01:00:01')]);
});

test('a short rate limit is sat out unasked and halves the pace, and one that never ends stops the run', async () => {
  const limit = (simulation: Simulation) => ({
    end: outage('usage_limit', { resetsAt: simulation.now + 65_000 }),
    seconds: 1,
  });
  const once: Simulation = simulate((stage) =>
    stage === 'hunt' && once.of('hunt').length > 1 && once.notices.length === 0 ? limit(once) : undefined,
  );
  expect((await once.run()).complete).toBe(true);
  const [first, ...hunts] = once.of('hunt');
  const [limited, again] = [hunts.slice(0, 5), hunts.slice(5)];
  expect(again[0]!.start).toBeGreaterThanOrEqual(limited[0]!.start + 65_000);
  expect(first!.answered).toBe(true);
  expect(again.filter(({ start }) => start === again[0]!.start).length).toBeLessThan(limited.length);

  const always: Simulation = simulate((stage) => (stage === 'hunt' ? limit(always) : undefined));
  expect((await always.run()).state).toBe('outage');
});

test('a provider that stays overloaded ends the run, and one work that always meets an error does not', async () => {
  const down = simulate((stage) => (stage === 'hunt' ? { end: outage('overloaded') } : undefined));
  expect((await down.run({ maxConcurrency: 1 })).state).toBe('outage');
  const cursed = simulate((_stage, { task: hunted }) =>
    hunted?.target_files[0] === 'recon-3.js' ? { end: outage('overloaded') } : undefined,
  );
  expect(await cursed.run()).toMatchObject({ state: 'finished', coverage: { failed_tasks: [{ stage: 'hunt' }] } });
});

test('a small budget finishes some findings instead of starting every hunt', async () => {
  const workload = makeWorkload(2);
  const simulation = new Simulation(workload.texts, (stage, question) => ({
    ...workload.act(stage, question),
    usd: 0.3,
  }));
  const report = await simulation.run({ maxUsd: 10 });
  expect(report.state).toBe('budget');
  expect(report.cost_usd).toBeLessThanOrEqual(10.3);
  expect(report.findings.length).toBeGreaterThanOrEqual(3);
});

test('a journal that cannot be written stops every session and fails the run', async () => {
  const simulation = simulate();
  const save = () => {
    if (simulation.of('hunt').length > 1) throw new Error('The disk is full.');
  };
  await expect(simulation.run({ journal: { save, log() {}, replay: () => [] } })).rejects.toThrow('The disk is full.');
  expect(simulation.sessions.every(({ end }) => end !== undefined)).toBe(true);
});
