import type { EventBus } from '../../src/events/bus.ts';
import { type FakeDrain, node } from '../control/fake-drain.ts';

/** Puts a fake drain in the middle of a run with something of everything. */
export function stageSampleRun(drain: FakeDrain, bus: EventBus) {
  const started_at = new Date(Date.now() - 130_000).toISOString();
  const running = { status: 'in_progress', mark: 'running', parent: 'shop-1', attempts: 1, cost_usd: 0.42 } as const;
  drain.nodes = [
    node('shop-1', { title: 'Checkout', type: 'epic', priority: 1 }),
    node('shop-2', { title: 'Add the cart', parent: 'shop-1', status: 'closed' }),
    node('shop-3', { title: 'Round totals to whole cents before adding tax', ...running }),
    node('shop-4', { title: 'Send a receipt', parent: 'shop-1', blockers: ['shop-3'] }),
    node('shop-5', { title: '配送料を計算する 🚚 送料無料の条件も', ...running }),
    node('shop-6', { title: 'Upgrade the database', status: 'blocked', mark: 'abandoned', attempts: 5, cost_usd: 3.1 }),
    node('shop-7', { title: 'Fix the flaky test', mark: 'backing_off', attempts: 1 }),
    node('shop-8', { title: 'Write the manual', mark: 'ready', priority: 3 }),
    node('shop-9', { title: 'Gift cards', status: 'deferred' }),
  ];
  const bead = (id: string) => ({ id, title: drain.nodes.find((each) => each.id === id)?.title ?? '', started_at });
  drain.current = {
    state: 'working',
    started_at,
    branch: 'main',
    workers: 3,
    epic: { id: 'shop-1', title: 'Checkout', closed: 1, total: 4 },
    active: [
      {
        ...bead('shop-3'),
        worker: 1,
        phase: 'working',
        attempt: 1,
        turn: 7,
        activity: 'Bash: npm test',
        cost_usd: 0.42,
      },
      { ...bead('shop-5'), worker: 2, phase: 'repairing', attempt: 2, turn: 12, cost_usd: 1.05 },
    ],
    counts: { landed: 1, ready: 1, waiting: 1, backing_off: 1, abandoned: 1 },
    cost_usd: 4.57,
    budget_usd: 20,
  };
  const tool = { bead_id: 'shop-3', tool_id: 't1' };
  const input = JSON.stringify({ command: 'npm test', description: 'Run the whole suite' });
  bus.emit({ type: 'drain.start', branch: 'main', workers: 3, gates: ['npm test'] });
  bus.emit({
    type: 'bead.landed',
    bead_id: 'shop-2',
    title: 'Add the cart',
    branch: 'main',
    commit: 'c0ffee1',
    gated: true,
  });
  bus.emit({ type: 'claude.text', bead_id: 'shop-5', text: '送料の計算を直します。👩‍💻 テストから始めます。' });
  bus.emit({ type: 'claude.tool_use', ...tool, tool: 'Bash', summary: 'npm test', input });
  bus.emit({ type: 'claude.tool_result', ...tool, is_error: false, content: '12 passing\nsecond line of output' });
}
