import { expect, test } from 'vitest';
import { gateFailed } from '../../src/landing/refusals.ts';

const reasonFor = (output) => gateFailed({ kind: 'failed', stage: 'command', command: 'check', output }).reason;

test('the reason for a failed gate begins with its cause', () => {
  expect(reasonFor('ok 1 adds\nnot ok 2 rounds')).toBe(
    'The gate `check` failed:\nnot ok 2 rounds\nok 1 adds\nnot ok 2 rounds',
  );
  expect(reasonFor('1 failing')).toBe('The gate `check` failed:\n1 failing');
});
