import type { DrainStatus } from '../control/api.ts';
import type { ControlClient } from '../control/client.ts';
import { countOf } from '../support/text.ts';
import type { CommandQueue } from './command-queue.ts';
import type { Footer } from './footer.ts';

/** What the keys tell the whole drain, with the questions before. */
export class DrainCommands {
  readonly #client: ControlClient;
  readonly #footer: Footer;
  readonly #queue: CommandQueue;

  constructor(client: ControlClient, footer: Footer, queue: CommandQueue) {
    this.#client = client;
    this.#footer = footer;
    this.#queue = queue;
  }

  pause(): void {
    this.#queue.run(async () => {
      const { active } = await this.#client.pause();
      return `Paused. ${active.length > 0 ? 'Running attempts finish first. ' : ''}Press r to resume.`;
    });
  }

  resume(): void {
    this.#queue.run(() => this.#client.resume().then(() => 'Resumed.'));
  }

  /** Without an id, all that are abandoned or backing off. */
  retry(id: string | undefined, { counts }: DrainStatus): void {
    const retry = (): void =>
      this.#queue.run(async () => {
        const ids = await this.#client.retry(id);
        return ids.length === 0 ? 'No bead is abandoned or backing off.' : `Retrying ${ids.join(', ')}.`;
      });
    const stuck = counts.abandoned + counts.backing_off;
    if (id === undefined && stuck > 1)
      this.#footer.confirm(`Retry all ${stuck} abandoned or backing-off beads?`, retry);
    else retry();
  }

  /** Asks the drain what is running, since the screen may be a moment behind. */
  stop(): void {
    const stop = (force: boolean): void => this.#queue.run(() => this.#client.stop(force).then(() => undefined));
    this.#queue.run(async () => {
      const { state, active } = await this.#client.status();
      const work = countOf(active.length, 'bead');
      if (state === 'stopping')
        this.#footer.confirm('Cut the running work short? It is kept.', () => stop(true), 'ctrl+c');
      else if (active.length > 0)
        this.#footer.confirm(`Stop the drain with ${work} in progress?`, () => stop(false), 'ctrl+c');
      else stop(false);
      return undefined;
    });
  }
}
