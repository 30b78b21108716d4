import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { backoffDelay } from '../../src/drain/bead/transition.ts';
import { branchOf } from '../../src/landing/bead-branch.ts';
import { fillTemplate } from '../../src/support/template.ts';
import { Ledger } from '../../src/jobs/ledger.ts';
import { OutageHold } from '../../src/jobs/outage-hold.ts';

const MINUTE = 60_000;
const defaults = { initial: MINUTE, max: 60 * MINUTE, multiplier: 2, max_failures: 5 };

test('a bead backs off for 1, 2, 4 and 8 minutes, and is then abandoned', () => {
  expect([1, 2, 3, 4, 5].map((failures) => backoffDelay(failures, defaults))).toEqual([
    MINUTE,
    2 * MINUTE,
    4 * MINUTE,
    8 * MINUTE,
    undefined,
  ]);
  expect(backoffDelay(5000, { ...defaults, max_failures: 0 })).toBe(60 * MINUTE);
});

test('a template is filled in one pass, whatever its values hold', async () => {
  const value = fc
    .array(fc.oneof(fc.constantFrom('{{.A}}', '{{.B}}', '$&', '$1', '{{', '}}'), fc.string()))
    .map((parts) => parts.join(''));
  const property = fc.property(
    value,
    value,
    (A, B) => fillTemplate('<{{.A}}|{{ .b }}|{{.Other}}>', { A, B }) === `<${A}|${B}|{{.Other}}>`,
  );
  await fc.assert(property, { seed: 1 });
});

test('every id has a branch name that git accepts', async () => {
  const id = fc.array(
    fc.oneof(fc.constantFrom('.', '..', '.lock', '/', '@{', '-', 'a', ' '), fc.string({ unit: 'grapheme' })),
    { minLength: 1, maxLength: 4 },
  );
  await fc.assert(
    fc.property(
      id,
      (parts) => void execFileSync('git', ['check-ref-format', `refs/heads/${branchOf(parts.join(''))}`]),
    ),
    { seed: 1 },
  );
  expect(branchOf('ralph-tui-a3f.1.2')).toBe('atari/ralph-tui-a3f.1.2');
  expect(branchOf('a b')).not.toBe(branchOf('a/b'));
});

test('the ledger admits only what the budget is likely to finish, and learns what work costs', () => {
  const ledger = new Ledger(1);
  const [first, second] = [ledger.open('bead'), ledger.open('bead')];
  expect(ledger.admits('bead')).toBe(false);
  expect(first.book(0.1)).toBe(true);
  first.close(true);
  expect(ledger.admits('bead')).toBe(true);
  expect(second.book(0.9)).toBe(false);
  second.close(false);
  expect(ledger.admits('bead')).toBe(false);
});

test('the outage gate waits longer each time, and a pause outranks a wait', () => {
  const gate = new OutageHold();
  const overload = { cause: 'overloaded', message: 'busy' };
  gate.report(overload, 0);
  expect([gate.holdAt(0)?.until, gate.holdAt(30_000)]).toEqual([30_000, undefined]);
  gate.report(overload, 30_000);
  expect(gate.holdAt(30_000)?.until).toBe(90_000);
  gate.report({ cause: 'login', message: 'log in' }, 40_000);
  gate.report({ cause: 'usage_limit', message: 'limit', resetsAt: 99_000 }, 40_000);
  expect(gate.holdAt(1e9)).toEqual({ message: 'log in' });
});
