import { expect, test } from 'vitest';
import { FAULT_KINDS, planFor } from './plan.ts';
import { lacking, runSeed } from './run-seed.ts';

/** Small backlogs whose faults all come before the last landing, and an audit. */
const PLANS = [5, 14, 118, 166, 174, 11].map(planFor);

test('the fixed seeds hold every kind of fault, and both jobs', () => {
  expect(new Set(PLANS.flatMap(({ faults }) => faults.map(({ kind }) => kind)))).toEqual(new Set(FAULT_KINDS));
  expect(new Set(PLANS.map(({ job }) => job))).toEqual(new Set(['drain', 'audit']));
});

for (const plan of PLANS) {
  const kinds = plan.faults.map(({ kind }) => kind);
  const lack = lacking(plan);
  const name = `seed ${plan.seed}: the ${plan.job} survives ${kinds.join(', ')}${lack ? ` (needs ${lack})` : ''}`;
  test.skipIf(lack)(name, { timeout: 600_000 }, async () => {
    const { violations, struck, diary } = await runSeed(plan);
    expect(violations, diary.join('\n')).toEqual([]);
    expect(struck.toSorted(), diary.join('\n')).toEqual(kinds.toSorted());
  });
}
