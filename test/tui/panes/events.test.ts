import { expect, it } from 'vitest';
import { EventList, EventRow } from '../../../src/tui/panes/event-list.ts';
import { EventsPane } from '../../../src/tui/panes/events.ts';

const stamp = { timestamp: '2026-01-01T00:00:00Z', source: 'atari' } as const;
const error = (message: string, bead_id = 'a-1') => ({ ...stamp, type: 'error', bead_id, message }) as const;

it('keeps a bounded number of events, and fewer large ones', () => {
  const list = new EventList();
  for (let index = 0; index < 50_000; index++) list.add(new EventRow(error(String(index))), false);
  expect(list.shown.length).toBeLessThan(6000);
  expect(list.shown.at(-1)?.text).toBe('Error: 49999');
  for (let index = 0; index < 100; index++) list.add(new EventRow(error('x'.repeat(1_000_000))), false);
  expect(list.shown.length).toBeLessThan(10);
});

it('filters by the whole id, and counts a shared gate for each of its beads', () => {
  const list = new EventList();
  const gate = { ...stamp, type: 'gate.end', commit: 'c', passed: true, duration_ms: 1000 } as const;
  for (const event of [error('one'), error('ten', 'a-10'), { ...gate, bead_ids: ['a-2', 'a-1'] }]) {
    list.add(new EventRow(event), false);
  }
  list.filter = { bead: 'a-1', search: '' };
  expect(list.shown.map(({ text }) => text)).toEqual(['Error: one', 'Gates passed (1s)']);
});

it('keeps the rows of someone who scrolled back in place while old events go', () => {
  const pane = new EventsPane({} as never);
  const rows = () => pane.draw({ width: 60, height: 5 }, true).map((line) => line.map(({ text }) => text).join(''));
  const add = (count: number) => {
    for (let index = 0; index < count; index++) pane.add(error(String(index)));
  };
  add(5000);
  rows();
  pane.onInput({ key: 'up' });
  const before = rows();
  add(18_000);
  expect(rows()).toEqual(before);
});
