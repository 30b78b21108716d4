import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { describeEvent, formatEvent } from '../../src/events/describe.ts';
import { tellingLine } from '../../src/events/telling-line.ts';

vi.stubEnv('TZ', 'UTC');
const effort = { duration_ms: 192_000, cost_usd: 0.42 };
const gate = { type: 'gate.end', bead_ids: ['b-1', 'b-2'], commit: 'abc', duration_ms: 2300 };

const LINES = [
  [
    { type: 'drain.start', branch: 'main', workers: 2, gates: ['npm test'] },
    'Draining onto main with 2 workers; gates: npm test',
  ],
  [
    { type: 'drain.stop', reason: 'queue empty', landed: 1, cost_usd: 3 },
    'Stopped with 1 bead landed and $3.00 spent: queue empty',
  ],
  [{ type: 'drain.state_changed', from: 'paused', to: 'working' }, 'Resumed'],
  [
    {
      type: 'drain.state_changed',
      from: 'working',
      to: 'waiting',
      reason: 'usage limit',
      until: '2026-01-01T05:00:00+02:00',
    },
    'Waiting until 2026-01-01 03:00:00: usage limit',
  ],
  [{ type: 'iteration.start', title: 'Fix it', priority: 1, attempt: 2 }, 'Started (P1, attempt 2): Fix it'],
  [{ type: 'iteration.end', result: 'landed', ...effort }, 'Done (3m12s, $0.42)'],
  [
    { type: 'iteration.end', result: 'failed', reason: 'no change', retry_at: '2026-01-01T03:00:00Z', ...effort },
    'Attempt failed (3m12s, $0.42; next try at 2026-01-01 03:00:00): no change',
  ],
  [{ type: 'session.start', purpose: 'repair', model: 'sonnet' }, 'Repair session started (sonnet)'],
  [
    { type: 'session.end', end: 'max_turns', turns: 5, ...effort },
    'Session reached its turn limit (5 turns, 3m12s, $0.42)',
  ],
  [{ type: 'session.timeout', timeout_ms: 3_600_000 }, 'Session silent for 1h, so it is being ended (claude.timeout)'],
  [{ type: 'claude.text', text: 'One\n\ntwo' }, '“One two”'],
  [{ type: 'claude.tool_use', tool: 'mcp__atari__close_bead', summary: 'Fixed' }, 'close_bead: Fixed'],
  [{ type: 'claude.tool_result', is_error: false, content: 'a\nb\nc\n' }, '↳ a (+2 lines)'],
  [
    { type: 'claude.tool_result', is_error: true, content: '<tool_use_error>No file</tool_use_error>' },
    '↳ failed: No file',
  ],
  [{ type: 'turn.complete', turn: 3, cost_usd: 0.012 }, 'Turn 3 ($0.012)'],
  [{ ...gate, passed: true, bead_ids: [] }, 'Gates passed on the landing branch (2.3s)'],
  [
    { ...gate, passed: false, command: 'npm test', output: 'not ok 1 - adds\n# fail 1\n' },
    'Gate failed (2.3s): npm test → not ok 1 - adds',
  ],
  [
    { type: 'bead.changed', title: 'Fix it', status: 'closed', old_status: 'open' },
    'Changed in the tracker (open → closed): Fix it',
  ],
  [
    { type: 'bead.landed', title: 'Fix it', branch: 'main', commit: '0123456789', gated: false },
    'Landed 0123456 on main (ungated): Fix it',
  ],
  [{ type: 'bead.landed', title: 'Fix it', branch: 'main', gated: true }, 'Closed without a change: Fix it'],
  [
    { type: 'bead.abandoned', bead_id: 'b-1', attempts: 5, reason: 'no change' },
    'Abandoned after 5 attempts (reopen with "atari retry b-1"): no change',
  ],
  [{ type: 'epic.closed', title: 'Login' }, 'Epic complete: Login'],
  [{ type: 'error', message: 'It broke' }, 'Error: It broke'],
  [{ type: 'from.elsewhere' }, 'from.elsewhere'],
  [{ type: 'session.start', title: 'Another shape' }, 'session.start'],
];

test.each(LINES)('%j', (event, line) => {
  expect(describeEvent(event)).toBe(line);
});

test("today's events show only the time, and a shared gate shows all its beads", () => {
  vi.setSystemTime('2026-01-01T20:00:00Z');
  const line = formatEvent({ ...gate, passed: true, timestamp: '2026-01-01T09:08:07Z' });
  vi.useRealTimers();
  expect(line).toBe('09:08:07  b-1,b-2  Gates passed (2.3s)');
});

test('whatever a field holds, the result is one line without controls', async () => {
  const hostile = fc.string({
    unit: fc.constantFrom('\u001b[2J', '\u001b]0;x\u0007', '\u009b', '\r', '\n', '\u202e', '\u2028', 'a'),
  });
  await fc.assert(
    fc.property(
      fc.constantFrom(...LINES),
      fc.nat(),
      hostile,
      fc.oneof(hostile, fc.jsonValue(), fc.constant({ toString: 1 })),
      ([sample], pick, text, value) => {
        const event = { timestamp: text, bead_id: text, ...sample };
        const fields = Object.keys(event).filter((name) => name !== 'type' && name !== 'timestamp');
        expect(formatEvent({ ...event, [fields[pick % fields.length]]: value })).not.toMatch(/[\p{Cc}\u202e\u2028]/u);
      },
    ),
    { seed: 20260101, numRuns: 1000 },
  );
});

test.each([
  ['✖ adds (1ms)\nℹ fail 1\n✖ failing tests:\n✖ adds (1ms)\n  AssertionError: 1 == 2\n    at a.js:1', '✖ adds (1ms)'],
  [' FAIL  a.test.ts > adds\nAssertionError: no\n Tests  1 failed\n Duration 1s', 'FAIL  a.test.ts > adds'],
  ['a.ts(1,7): error TS2322: Wrong type.\nnpm error Lifecycle script failed', 'a.ts(1,7): error TS2322: Wrong type.'],
  ['  3:1  error  Unused  no-unused-vars\n✖ 1 problem (1 error)', '3:1  error  Unused  no-unused-vars'],
  [
    'FAILED tests/test_a.py::test_a - assert 1 == 2\n=== 1 failed in 0.1s ===',
    'FAILED tests/test_a.py::test_a - assert 1 == 2',
  ],
  ['--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tx\t0.002s', '--- FAIL: TestA (0.00s)'],
  ['error[E0425]: cannot find `x`\nerror: could not compile `a`', 'error[E0425]: cannot find `x`'],
  ['working\r\u001b[31mtwo is not three\u001b[0m\n\n', 'two is not three'],
  ['', ''],
])('the telling line of %j', (output, line) => {
  expect(tellingLine(output)).toBe(line);
});
