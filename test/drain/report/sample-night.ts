// An invented night, written through the real recorder into a project with real commits.
import { recordHistory } from '../../../src/drain/history/recorder.ts';
import type { Project } from '../../support/project.ts';

const TITLES = [
  'Round invoice totals half up',
  'Add a `--dry-run` flag to the importer',
  'Retry a webhook with backoff',
];
const source = (n: number) =>
  Array.from(
    { length: 12 },
    (_, part) =>
      `/** Rounds half up. */\nexport function total${part}(lines: Line[]): number {\n  return round(sum(lines, 'net') * ${n});\n}\n`,
  ).join('\n');

/** `count` beads on four workers. Every ninth fails. `text` is what agents and gates say. */
export function writeNight(
  project: Project,
  count: number,
  text = 'Totals now use `roundHalfUp`, as the invoices do. Two tests cover the boundary.',
) {
  const ids = Array.from({ length: count }, (_, n) => `shop-${n + 1}`);
  const fails = (n: number) => n % 9 === 4;
  const title = (n: number) => TITLES[n % TITLES.length];
  project.setBeads(ids.map((id, n) => ({ id, title: title(n), status: fails(n) ? 'blocked' : 'closed' })));
  const commits = ids.map(
    (id, n) =>
      `commit refs/heads/night\ncommitter T <t@example.invalid> 0 +0000\ndata ${id.length}\n${id}\n${n === 0 ? 'from refs/heads/main\n' : ''}M 644 inline src/part-${n % 7}.ts\ndata ${source(n).length}\n${source(n)}\n`,
  );
  project.gitWithInput(commits.join(''), 'fast-import', '--quiet');
  const hashes = project.git('rev-list', '--reverse', 'main..night').trim().split('\n');

  const start = Date.now() - 9 * 3_600_000;
  const slot = (8 * 3_600_000) / Math.ceil(count / 4);
  const events: [number, object][] = [[0, { type: 'drain.start', branch: 'main', workers: 4, gates: ['npm test'] }]];
  for (const [n, bead_id] of ids.entries()) {
    const from = slot * (Math.floor(n / 4) + 0.03 * (n % 4) + 0.01);
    const work = slot * (0.35 + ((n * 7) % 10) / 30);
    const at = (ms: number, type: string, fields: object) => events.push([from + ms, { type, bead_id, ...fields }]);
    at(0, 'iteration.start', { title: title(n), priority: 2, attempt: 1 });
    at(1, 'session.start', { purpose: 'work', model: 'scripted', worker: (n % 4) + 1 });
    for (let turn = 1; turn <= 10; turn++) {
      at((work * turn) / 11, 'claude.text', { text, source: 'claude' });
      at((work * turn) / 11, 'turn.complete', { turn, cost_usd: 0.03, cost_guessed: n === 1 || undefined });
    }
    at(work, 'session.end', { end: 'finished', turns: 10, cost_usd: 0.3, duration_ms: work });
    const end = work + slot * 0.15;
    at(end, 'gate.end', { bead_ids: [bead_id], passed: !fails(n), duration_ms: slot * 0.14 });
    if (fails(n)) at(end + 1, 'iteration.end', { result: 'failed', reason: text, cost_usd: 0.3, duration_ms: end });
    else at(end + 1, 'bead.landed', { title: title(n), summary: text, branch: 'main', commit: hashes[n], gated: true });
    if (n === 2) at(end, 'gate.flaky', { bead_ids: [bead_id], command: 'npm test', output: text });
    if (n === 3) at(end, 'bead.filed', { filed_id: 'shop-1', title: text });
  }
  events.push([8 * 3_600_000, { type: 'drain.stop', reason: 'queue empty', cost_usd: 0.3 * count }]);
  const statePath = project.path('.atari/state.json');
  const record = recordHistory({ statePath, mask: (same) => same, onTrouble: console.error });
  for (const [ms, event] of events.sort(([a], [b]) => a - b))
    record({ source: 'atari', timestamp: new Date(start + ms).toISOString(), ...event } as never);
  const parked = ids
    .filter((_, n) => fails(n))
    .slice(0, 2)
    .map((id, n) => ({
      id,
      stage: { kind: 'parked', why: n ? 'abandoned' : 'question', text },
      attempts: 1,
      failures: 1,
      costUsd: 0.3,
      conflicts: [],
    }));
  project.write({ '.atari/state.json': JSON.stringify({ format: 'atari-drain', version: 2, beads: parked }) });
}
