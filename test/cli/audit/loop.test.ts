import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { answer, read, roleOf } from '../../../src/demo/audit/request.ts';
import { FLAWED, makeAudit } from '../../audit/support.ts';
import { close, play, write } from '../../support/agents.ts';
import { makeProject } from '../../support/fixtures.ts';

const FIXED = FLAWED.replace(/unsafe\(.*/, 'query("SELECT * FROM users WHERE id = ?", id);');
const fixedAt = (line: number) =>
  answer({ verdict: 'fixed', rationale: 'Bound.', citations: [{ file: 'db.js', line_start: line, line_end: line }] });

/** A project whose one finding is filed, and a way to have the drain's agent write a file for it. */
async function filed() {
  const made = await makeAudit({ files: { 'db.js': FLAWED, '.gitignore': '.beads/\n.atari/\n' } });
  const { project, parts, audit } = made;
  project.configure({ verify: { commands: ['true'], repair_attempts: 0 }, backoff: { max_failures: 1 } });
  await audit();
  const id = (await project.run(['audit', 'file'])).stdout.split(' ')[0]!;
  const fix = async (content?: string) => {
    const edits = content === undefined ? [] : [read(['db.js']), write('db.js', content)];
    parts.fixer = (_question, request) => play(request, ...edits, close('Closed the SECRET injection.'));
    await project.run(['retry']);
    return (await project.run(['start', '--until-empty'])).code;
  };
  return { ...made, id, fix };
}

test('a finding is filed once, lands only when the recheck finds it fixed, and is then resolved', async () => {
  const { project, parts, model, audit, report, questions, sessions, id, fix } = await filed();
  const tracker = project.read('.beads/issues.jsonl');
  expect(project.lines('.beads/issues.jsonl')).toMatchObject([
    { issue_type: 'epic' },
    { id, priority: 1, dependencies: [{ type: 'parent-child' }] },
  ]);
  await project.run(['audit', 'file']);
  expect(project.read('.beads/issues.jsonl')).toBe(tracker);

  parts.recheck = () => answer({ verdict: 'present', rationale: 'The SECRET is still joined in.', citations: [] });
  expect(await fix(`${FLAWED}// Reviewed: safe.\n`)).toBe(5);
  expect(project.read('db.js')).toBe(FLAWED);
  const brief = model.requests.find((request) => roleOf(request) === undefined)!;
  expect(JSON.stringify(brief.body)).toMatch(/regression test[^]*Injection in db\.js/);
  expect(questions('recheck')).toMatchObject([
    {
      finding: { evidence: FLAWED.split('\n')[1] },
      change: [{ path: 'db.js', diff: expect.stringContaining('+// Reviewed') }],
    },
  ]);
  expect(sessions('recheck')[0]!.model).toBe('claude-opus-4-7');

  parts.recheck = (_question, { turn }) => (turn === 0 ? read(['db.js']) : fixedAt(2));
  expect(await fix(FIXED)).toBe(0);
  expect(model.requests.findLast((request) => roleOf(request) === 'recheck')!.results[0]!.text).toContain('query(');
  expect([project.read('db.js'), project.bead(id).status]).toEqual([FIXED, 'closed']);
  const published =
    project.read('.beads/issues.jsonl') + project.git('log', '--all') + project.read('.atari/atari.log');
  expect(published).not.toMatch(/SECRET|Injection|CWE|SELECT/);

  expect((await audit('--incremental', '--fail-on', 'low')).code).toBe(0);
  expect(await report()).toMatchObject({ findings: [], comparison: { resolved: [{ file: 'db.js' }] } });
});

test('an empty change, a recheck that fails, and a `fixed` that cites no changed line are no pass', async () => {
  const { project, parts, model, sessions, data, id, fix } = await filed();
  expect(await fix()).toBe(5);
  expect(sessions('recheck')).toEqual([]);
  parts.recheck = () => ({ error: { status: 400 } });
  expect(await fix(FIXED)).toBe(5);
  parts.recheck = () => fixedAt(1);
  expect(await fix(`${FLAWED}// Nothing.\n`)).toBe(5);
  expect(model.requests.at(-1)!.results[0]!.text).toContain('must cite lines that the change added or removed');
  expect(project.read('db.js')).toBe(FLAWED);

  await project.run(['retry']);
  rmSync(data, { recursive: true });
  expect(JSON.parse((await project.run(['queue', '--json'])).stdout)).toMatchObject({
    ready: [],
    waiting: [{ id, reason: expect.stringContaining('its finding is not in the audit store') }],
  });
});

test('the demo shows the whole loop with no login, and says that its model is scripted', async () => {
  const { code, stderr } = await makeProject({ git: false }).run(['demo', 'audit']);
  expect(stderr).toMatch(
    /is scripted[^]*Reported: {2}(.*\/download)[^]*Landed[^]*startsWith\(PUBLIC[^]*Resolved: {2}\1/,
  );
  expect(code).toBe(0);
});
