import { expect, test } from 'vitest';
import { makeAudit } from '../../audit/support.ts';

const SPENDING_LIMIT =
  'You have reached your specified API usage limits. You will regain access on 2099-02-01 at 00:00 UTC.';

test.for([
  ["an account's spending limit", { error: { status: 400, message: SPENDING_LIMIT } }],
  [
    'a rate limit with a long retry-after',
    { error: { status: 429 }, headers: { 'retry-after': 'Sun, 01 Feb 2099 00:00:00 GMT' } },
  ],
])('%s stops an audit until its date, and the run goes on afterwards', async ([, reply]) => {
  const { audit, parts, report } = await makeAudit({
    stages: { defaults: { runner: 'claude-code' } },
    parts: { hunt: () => reply },
  });
  expect((await audit()).stderr).toContain('2099');
  expect((await report()).complete).toBe(false);
  delete parts.hunt;
  await audit('--resume');
  expect(await report()).toMatchObject({ complete: true, findings: [{ file: 'db.js' }] });
});
