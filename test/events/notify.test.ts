import { expect, test } from 'vitest';
import { EventBus } from '../../src/events/bus.ts';
import { startNotifier } from '../../src/events/notify.ts';
import { makeProject } from '../support/fixtures.ts';

const state = (from, to, more = {}) => ({ type: 'drain.state_changed', from, to, ...more });
const emptied = { type: 'drain.stop', reason: 'queue empty', exit_code: 0 };
const abandoned = { type: 'bead.abandoned', bead_id: 'b-1', reason: '$(touch ran)' };

async function notify(events, options = {}) {
  const project = makeProject({ git: false });
  const bus = new EventBus();
  const warnings = [];
  const diagnostics = { warn: (message) => warnings.push(message) };
  const notifier = startNotifier({
    bus,
    command: 'cat >> told',
    cwd: project.root,
    env: project.env,
    diagnostics,
    ...options,
  });
  for (const event of events) bus.emit(event);
  await notifier.flush();
  return { told: project.lines('told'), warnings };
}

test('a person is told, in order, of what needs them', async () => {
  const events = [
    abandoned,
    state('working', 'paused', { reason: 'Log in' }),
    { type: 'iteration.end', result: 'unlanded' },
    { type: 'error', message: 'Repair the tracker', needs_person: true },
    { type: 'drain.stop', reason: 'budget', exit_code: 3 },
  ];
  expect(await notify(events)).toMatchObject({ told: events, warnings: [] });
});

test('nobody is told of what passes by itself, or of their own doing', async () => {
  const { told } = await notify([
    state('working', 'paused'),
    state('paused', 'idle'),
    state('working', 'waiting', { reason: 'usage limit' }),
    state('working', 'idle', { until: '2026-01-01T00:00:00Z' }),
    { type: 'iteration.end', result: 'failed' },
    { type: 'error', message: 'Passing' },
    { type: 'drain.stop', reason: 'stop', exit_code: 0 },
  ]);
  expect(told).toEqual([]);
});

test('each emptying of the queue is told once', async () => {
  const idle = state('working', 'idle');
  expect((await notify([idle, state('idle', 'working'), idle, state('idle', 'stopping'), emptied])).told).toMatchObject(
    [idle, idle],
  );
  expect((await notify([emptied])).told).toMatchObject([emptied]);
});

test('a failing command is reported', async () => {
  const { warnings } = await notify([abandoned], { command: 'echo no route >&2; exit 7' });
  expect(warnings).toEqual(['notify.command failed: exit code 7 no route']);
  expect((await notify([abandoned], { cwd: '/nowhere' })).warnings).toEqual([expect.stringContaining('ENOENT')]);
});

test('a command that hangs is ended, and those behind it do not hold up the exit', async () => {
  const { warnings } = await notify([abandoned, abandoned], { command: 'sleep 600', timeoutMs: 100 });
  expect(warnings).toHaveLength(2);
  expect(warnings[0]).toBe('notify.command failed: it took too long');
});
