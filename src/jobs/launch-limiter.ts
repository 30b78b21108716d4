import { availableParallelism } from 'node:os';
import PQueue from 'p-queue';

/** A start that takes longer is waiting for something other than a core, such as set-up or an MCP server. */
const LONGEST_TURN_MS = 1500;

/** Lets as many agents start at once as there are cores. If all shared the cores, each would be as late as the last. */
export class LaunchLimiter {
  readonly #queue: PQueue;

  constructor(cores = availableParallelism()) {
    this.#queue = new PQueue({ concurrency: cores });
  }

  get idle(): boolean {
    return this.#queue.pending === 0;
  }

  /** Waits for a turn, and runs `start` in it. The turn ends when `start` says that the agent is up, or returns. */
  run<T>(start: (isUp: () => void) => Promise<T>): Promise<T> {
    return new Promise((resolve) => {
      const turn = (): Promise<void> =>
        new Promise((end) => {
          setTimeout(end, LONGEST_TURN_MS).unref();
          resolve(start(end).finally(end));
        });
      void this.#queue.add(turn);
    });
  }
}
