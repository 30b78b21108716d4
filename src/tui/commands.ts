import { setTimeout as sleep } from 'node:timers/promises';
import type { DrainStatus } from '../control/api.ts';
import { type ControlClient, NotRunningError } from '../control/client.ts';
import { messageOf } from '../support/errors.ts';
import { countOf } from '../support/text.ts';
import type { Footer } from './footer.ts';

const PATIENCE_MS = 2000;

/** What the keys tell the drain, with the questions before and the notices after. */
export class DrainCommands {
  readonly #client: ControlClient;
  readonly #footer: Footer;
  readonly #onDone: () => void;
  /** Commands go one after another, so that the drain gets them in the order of their keys. */
  #latest: Promise<unknown> = Promise.resolve();

  constructor(client: ControlClient, footer: Footer, onDone: () => void) {
    this.#client = client;
    this.#footer = footer;
    this.#onDone = onDone;
  }

  pause(): void {
    this.#run(async () => {
      const { active } = await this.#client.pause();
      return `Paused. ${active.length > 0 ? 'Running attempts finish first. ' : ''}Press r to resume.`;
    });
  }

  resume(): void {
    this.#run(() => this.#client.resume().then(() => 'Resumed.'));
  }

  /** Without an id, all that are abandoned or backing off. */
  retry(id: string | undefined, { counts }: DrainStatus): void {
    const retry = (): void =>
      this.#run(async () => {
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
    const stop = (force: boolean): void => this.#run(() => this.#client.stop(force).then(() => undefined));
    this.#run(async () => {
      const { state, active } = await this.#client.status();
      const work = countOf(active.length, 'bead');
      if (state === 'stopping') this.#footer.confirm('Cut the running work short? It is kept.', () => stop(true));
      else if (active.length > 0) this.#footer.confirm(`Stop the drain with ${work} in progress?`, () => stop(false));
      else stop(false);
      return undefined;
    });
  }

  /** Runs `then` once the commands so far have reached the drain, or after a moment if it does not answer. */
  afterwards(then: () => void): void {
    void Promise.race([this.#latest, sleep(PATIENCE_MS)]).then(then);
  }

  #run(command: () => Promise<string | undefined>): void {
    this.#latest = this.#latest
      .then(command)
      .then((notice) => notice !== undefined && this.#footer.say(notice))
      .catch((error: unknown) => error instanceof NotRunningError || this.#footer.say(messageOf(error), 'bad'))
      .finally(this.#onDone);
  }
}
