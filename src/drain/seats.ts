/** The workers, numbered from 1. A bead that comes back for a repair gets one before any new bead does. */
export class Seats {
  readonly #free: number[];
  readonly #waiting = new Set<(seat: number) => void>();

  constructor(count: number) {
    this.#free = Array.from({ length: count }, (_, index) => index + 1);
  }

  get available(): number {
    return this.#free.length;
  }

  take(): number | undefined {
    return this.#free.shift();
  }

  /** Gives undefined if the signal aborts first. */
  wait(signal: AbortSignal): Promise<number | undefined> {
    if (signal.aborted || this.#free.length > 0) return Promise.resolve(signal.aborted ? undefined : this.take());
    return new Promise((resolve) => {
      const end = (seat?: number): void => {
        this.#waiting.delete(end);
        signal.removeEventListener('abort', giveUp);
        resolve(seat);
      };
      const giveUp = (): void => end();
      this.#waiting.add(end);
      signal.addEventListener('abort', giveUp);
    });
  }

  give(seat: number): void {
    const [next] = this.#waiting;
    if (next !== undefined) return next(seat);
    this.#free.push(seat);
    this.#free.sort((a, b) => a - b);
  }
}
