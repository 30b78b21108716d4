/** After a slow fetch the gap is this many times as long, so that a huge backlog does not keep the drain answering. */
const REST_FACTOR = 10;

/** Runs a fetch when asked and at an interval (0 is never), one at a time, with a gap between two. */
export class Refresher {
  readonly #fetch: () => Promise<void>;
  readonly #gapMs: number;
  readonly #intervalMs: number;
  #wanted = false;
  #asked = false;
  #resting = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(fetch: () => Promise<void>, { gapMs, intervalMs }: { gapMs: number; intervalMs: number }) {
    this.#fetch = fetch;
    this.#gapMs = gapMs;
    this.#intervalMs = intervalMs;
  }

  /** Nothing is fetched while nobody looks at it. */
  set wanted(wanted: boolean) {
    if (wanted === this.#wanted) return;
    this.#wanted = wanted;
    this.soon();
  }

  soon(): void {
    this.#asked = true;
    if (this.#resting || !this.#wanted) return;
    [this.#asked, this.#resting] = [false, true];
    clearTimeout(this.#timer);
    if (this.#intervalMs > 0) this.#timer = setTimeout(() => this.soon(), this.#intervalMs).unref();
    const start = performance.now();
    void this.#fetch().then(() => {
      const slowness = Math.min(performance.now() - start, this.#gapMs);
      setTimeout(() => this.#wake(), Math.max(this.#gapMs, REST_FACTOR * slowness)).unref();
    });
  }

  #wake(): void {
    this.#resting = false;
    if (this.#asked) this.soon();
  }
}
