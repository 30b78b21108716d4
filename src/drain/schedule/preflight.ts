import { setTimeout as sleep } from 'node:timers/promises';
import type { OutageHold } from '../../jobs/outage-hold.ts';
import type { Lander } from '../../landing/lander.ts';
import { messageOf } from '../../support/errors.ts';

/** Gates that are known to pass take less, and then a ready bead prepares its own workspace. */
const PREPARE_AFTER_MS = 150;

export interface PreflightParts {
  lander: Lander;
  outages: OutageHold;
  /** For beads that the user named, as one of them may be what mends the gates. */
  skipped: boolean;
  /** Makes a workspace and an agent ready, unless a bead has started. */
  prepareSession(this: void): Promise<void>;
}

/** Keeps money from being spent on a run in which nothing could land: set-up and gates must pass on the tip first. */
export class Preflight {
  readonly #parts: PreflightParts;
  #state: 'due' | 'running' | 'passed' = 'due';

  constructor(parts: PreflightParts) {
    this.#parts = parts;
  }

  get passed(): boolean {
    return this.#state === 'passed';
  }

  get running(): boolean {
    return this.#state === 'running';
  }

  /** Never rejects. A failure holds all work. */
  async run(signal: AbortSignal): Promise<void> {
    const { lander, outages, skipped, prepareSession } = this.#parts;
    this.#state = 'running';
    // Preparing only saves time. If it fails, the job that needs it fails too, and says why.
    sleep(PREPARE_AFTER_MS, undefined, { signal })
      .then(prepareSession)
      .catch(() => {});
    const broken = (error: unknown) => ({ cause: 'machine', message: messageOf(error) }) as const;
    const outage = await lander.checkTip(signal, { skipGates: skipped }).catch(broken);
    this.#state = outage === undefined && !signal.aborted ? 'passed' : 'due';
    if (outage !== undefined) outages.report(outage, Date.now());
    if (this.passed) lander.prepare(signal).catch(() => {});
  }

  /** After a pause, the tip may be another. */
  repeat(): void {
    if (this.passed) this.#state = 'due';
  }
}
