import { expect, onTestFinished, test, vi } from 'vitest';
import type { ControlClient, EventWatch } from '../../src/control/client.ts';
import { LiveFeed } from '../../src/tui/live-feed.ts';
import { settings } from '../control/fake-drain.ts';

const MINUTE = 60_000;

test.each([
  [{ auto_refresh_interval: '0s' }, 0, 0],
  [{ auto_refresh_interval: '0s', refresh_on_event: true }, 0, 1],
  [{ auto_refresh_interval: '20s' }, 3, 3],
])(
  'with %o, the graph is fetched %i times in a quiet minute and %i after an event',
  async (graph, quiet, afterEvent) => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const watching = Promise.withResolvers<EventWatch>();
    const client = {
      status: async () => ({}),
      inbox: async () => [],
      graph: vi.fn(async () => []),
      watch: (watch: EventWatch) => new Promise(() => watching.resolve(watch)),
    };
    const listener = { onStatus() {}, onGraph() {}, onInbox() {}, onEvent() {}, onTrouble() {} };
    const feed = new LiveFeed(client as unknown as ControlClient, settings({ graph }).graph, listener);
    void feed.follow(new AbortController().signal);
    feed.graph.wanted = true;
    const fetchesAfter = async (action: () => void) => {
      client.graph.mockClear();
      action();
      await vi.advanceTimersByTimeAsync(MINUTE);
      return client.graph.mock.calls.length;
    };
    const { onEvent } = await watching.promise;
    expect(await fetchesAfter(() => {})).toBe(quiet);
    expect(await fetchesAfter(() => onEvent({ type: 'bead.changed' } as never))).toBe(afterEvent);
  },
);
