/** Wakes a loop that otherwise polls. A ring while the loop is busy is kept for its next wait. */
export class WakeSignal {
  #rung = false;
  #wake: (() => void) | undefined;

  readonly ring = (): void => {
    this.#rung = true;
    this.#wake?.();
  };

  async wait(ms: number): Promise<void> {
    if (!this.#rung) await within(ms, new Promise<void>((resolve) => (this.#wake = resolve)));
    this.#rung = false;
  }
}

/** Gives undefined if `work` takes longer. Calls to Redis wait for as long as it is away, so some need a limit. */
export async function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  const late = Promise.withResolvers<undefined>();
  using _timer = setTimeout(late.resolve, ms, undefined);
  return await Promise.race([work, late.promise]);
}
