import type { RecordFields } from '../record.ts';
import type { TrackerProgram } from './program.ts';

const SHORTEST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 60_000;

/** Newer versions of bd let a claim lapse after five minutes without `bd heartbeat`. Older ones show no lease. */
export class LeaseKeeper {
  readonly #program: TrackerProgram;
  readonly #timers = new Map<string, NodeJS.Timeout>();

  constructor(program: TrackerProgram) {
    this.#program = program;
  }

  /** Renews the lease that a row shows, for as long as the bead is ours and this process lives. */
  notice({ id, status, assignee, lease_expires_at: expiry }: RecordFields): void {
    const left = typeof expiry === 'string' ? Date.parse(expiry) - Date.now() : Number.NaN;
    if (Number.isNaN(left) || status !== 'in_progress' || assignee !== this.#program.actor) return;
    this.#renewIn(String(id), Math.min(Math.max(left / 3, SHORTEST_WAIT_MS), LONGEST_WAIT_MS));
  }

  #renewIn(id: string, waitMs: number): void {
    if (this.#timers.has(id)) return;
    const renew = async (): Promise<void> => {
      // bd refuses once the claim has ended, which `show` then confirms.
      const renewed = await this.#program.run({ command: 'heartbeat', operands: [id] }).then(
        () => true,
        () => false,
      );
      const rows = await this.#program.rows({ command: 'show', operands: [id] }).catch(() => []);
      this.#timers.delete(id);
      // After a failure, the tracker's next reading starts this again.
      if (renewed) for (const row of rows) this.notice(row);
    };
    this.#timers.set(id, setTimeout(() => void renew(), waitMs).unref());
  }
}
