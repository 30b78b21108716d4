import { setTimeout as sleep } from 'node:timers/promises';
import type { ActionResult } from '../control/api.ts';
import { NotRunningError } from '../control/client.ts';
import { messageOf } from '../support/errors.ts';
import type { Footer } from './footer.ts';

const PATIENCE_MS = 2000;
/** Enough for a request to reach the drain. */
const HEAD_START_MS = 250;

/** Gives what the footer is to say. */
type Command = () => Promise<ActionResult | string | undefined>;

/** Sends commands one after another, so that the drain gets them in the order of their keys, and tells how they went. */
export class CommandQueue {
  readonly #footer: Footer;
  readonly #onDone: () => void;
  #latest: Promise<unknown> = Promise.resolve();

  constructor(footer: Footer, onDone: () => void) {
    this.#footer = footer;
    this.#onDone = onDone;
  }

  run(command: Command): void {
    this.#latest = this.#latest.then(() => this.#send(command));
  }

  /** For a command that may wait for the gates. Later ones do not wait for its end. */
  runLong(notice: string, command: Command): void {
    this.#footer.say(notice, 'accent');
    this.#latest = this.#latest.then(() => Promise.race([this.#send(command), sleep(HEAD_START_MS)]));
  }

  /** Runs `then` once the commands so far have reached the drain, or after a moment if it does not answer. */
  afterwards(then: () => void): void {
    void Promise.race([this.#latest, sleep(PATIENCE_MS)]).then(then);
  }

  async #send(command: Command): Promise<void> {
    try {
      const result = await command();
      if (typeof result === 'string') this.#footer.say(result);
      else if (result !== undefined) this.#footer.say(result.message, result.done ? 'good' : 'bad');
    } catch (error) {
      if (!(error instanceof NotRunningError)) this.#footer.say(messageOf(error), 'bad');
    }
    this.#onDone();
  }
}
