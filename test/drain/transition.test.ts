import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextStep } from '../../src/drain/bead/next-step.ts';
import { BeadRecord, claimOf, newRecord } from '../../src/drain/bead/record.ts';
import { transition } from '../../src/drain/bead/transition.ts';

const config = {
  backoff: { initial: 1000, max: 9000, multiplier: 2, max_failures: 3 },
  budget: { bead_max_usd: 5 },
  claude: { max_batches: 2, timeout: 1000 },
  follow_up: { enabled: true },
  verify: { repair_attempts: 2 },
};
const kind = (name, fields = {}) => fc.record({ kind: fc.constant(name), ...fields });
const maybe = (value) => fc.option(value, { nil: undefined });
const commit = fc.constantFrom('c1', 'c2', 'c3');
const text = fc.constantFrom('', 'words');
const few = (item) => fc.array(item, { maxLength: 1 });
const claim = fc.record({ assignee: text, branch: fc.constant('main'), since: maybe(commit) });
const ticket = fc.record({
  reason: text,
  waitsIn: fc.constantFrom('this_run', 'any_run'),
  holdsUpAll: fc.boolean(),
  data: text,
});
const outage = kind('outage', { outage: fc.record({ cause: fc.constantFrom('machine', 'login'), message: text }) });
const end = fc.oneof(
  { weight: 8, arbitrary: kind('finished', { text }) },
  ...['max_turns', 'timeout', 'budget', 'cancelled'].map((name) => kind(name)),
  ...['failed', 'refused', 'no_answer'].map((name) => kind(name, { message: text })),
  outage,
);
const rarely = (item) => fc.oneof({ weight: 9, arbitrary: fc.constant([]) }, few(item));
const needsRepair = kind('needs_repair', { advice: text, reason: text, needsPerson: fc.boolean() });
const landed = kind('landed', { commit: maybe(commit) });

/** What each step may come to. */
const OUTCOMES = {
  rest: [
    kind('picked', { claim }),
    kind('retried'),
    kind('undone', { reason: text }),
    kind('rolled_back', { claim }),
    kind('claim_found', { claim }),
  ],
  claim: [kind('claimed')],
  session: [
    kind('prepared', { head: maybe(commit), base: commit, conflicts: few(text), heard: few(text) }),
    kind('decided', {
      decision: fc.record({ kind: fc.constantFrom('close', 'close', 'close', 'release', 'ask'), text }),
    }),
    kind('session_ended', {
      end,
      head: maybe(commit),
      denials: rarely(text),
      leftOut: rarely(fc.record({ path: text, note: text })),
    }),
  ],
  inspect: [kind('inspected', { head: maybe(commit), isEmpty: fc.boolean(), needsChecks: fc.boolean() })],
  check: [kind('checked', { heldBecause: maybe(text) }), needsRepair, kind('cut_short', { end })],
  land: [landed, needsRepair, kind('pending', { ticket }), outage, kind('cancelled')],
  wait: [landed, needsRepair, kind('cleared'), kind('approved', { head: commit }), kind('declined', { reason: text })],
  search: [kind('searched', { commit: fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, commit) })],
  settle: [kind('settled', { at: fc.nat() })],
};
const AT_ANY_TIME = [
  ...['restarted', 'branch_deleted', 'outdated', 'told'].map((name) => kind(name)),
  ...['interrupted', 'branch_in_use'].map((name) => kind(name, { reason: text })),
  kind('spent', { usd: fc.nat(2) }),
  kind('session_started', { sessionId: text }),
  kind('heard', { heard: few(text) }),
];
const fitting = fc.record(Object.fromEntries(Object.entries(OUTCOMES).map(([step, all]) => [step, fc.oneof(...all)])));
const any = fc.oneof(...Object.values(OUTCOMES).flat(), ...AT_ANY_TIME);
/** Mostly an outcome that fits the step, so that walks go deep, and now and then any at all. */
const walk = fc.array(fc.record({ fitting, stray: fc.option(any, { nil: undefined }), roll: fc.nat(4) }), {
  minLength: 40,
  maxLength: 40,
});

function* follow(moves) {
  let record = newRecord('a-1');
  for (const [index, { fitting, stray, roll }] of moves.entries()) {
    const outcome = (roll === 0 && stray) || fitting[nextStep(record)];
    const before = record;
    const stored = JSON.stringify(before);
    record = transition(before, outcome, { config, now: 0, newId: `job-${index}` });
    expect(JSON.stringify(before)).toBe(stored);
    // The walk goes on from what a restart would read.
    record = BeadRecord.parse(JSON.parse(JSON.stringify(record)));
    yield { before, outcome, record };
  }
}

test('from any record and outcome there is a next step, and only a landing closes a bead', async () => {
  const steps = new Set();
  const stages = new Set();
  const property = fc.property(walk, (moves) => {
    let hasLanded = false;
    for (const { before, outcome, record } of follow(moves)) {
      const [was, is] = [nextStep(before), nextStep(record)];
      steps.add(is);
      stages.add(record.stage.kind);
      if (was === 'rest' && is !== 'rest') hasLanded = outcome.kind === 'rolled_back' && before.stage.kind === 'closed';
      hasLanded ||= outcome.kind === 'landed' && (was === 'land' || was === 'wait');
      hasLanded ||= outcome.kind === 'searched' && outcome.commit !== undefined && was === 'search';
      if (record.stage.kind === 'closed') expect(hasLanded).toBe(true);
      expect(Object.keys(OUTCOMES)).toContain(is);
      // A claim is given up only once the tracker has been told, and work goes on to land only on the agent's word.
      if (claimOf(before) && !claimOf(record)) expect([was, outcome.kind]).toEqual(['settle', 'settled']);
      if (['inspect', 'check', 'land'].includes(is)) expect(record.attempt.decision?.kind).toBe('close');
      if (['interrupted', 'restarted', 'outage', 'cancelled'].includes(outcome.kind))
        expect([record.failures, record.attempts]).toEqual([before.failures, before.attempts]);
    }
  });
  await fc.assert(property, { seed: 12, numRuns: 400 });
  expect([steps.size, stages.size]).toEqual([Object.keys(OUTCOMES).length, 8]);
});
