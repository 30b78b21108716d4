import type { InboxItem } from '../control/api.ts';
import type { ControlClient } from '../control/client.ts';
import { UsageError } from '../support/errors.ts';
import type { CommandQueue } from './command-queue.ts';
import type { Footer } from './footer.ts';

const TELL_LABELS: Record<InboxItem['kind'] | 'other', (id: string) => string> = {
  question: (id) => `Answer ${id}`,
  approval: (id) => `Send ${id} back to its agent with this text`,
  abandoned: (id) => `Reopen ${id} with this text`,
  other: (id) => `Tell the agent of ${id}`,
};

/** What the keys do to one bead, with the questions before. */
export class BeadCommands {
  readonly #client: ControlClient;
  readonly #footer: Footer;
  readonly #queue: CommandQueue;
  /** Typed text that the drain has not taken, by the label of its prompt. */
  readonly #drafts = new Map<string, string>();

  constructor(client: ControlClient, footer: Footer, queue: CommandQueue) {
    this.#client = client;
    this.#footer = footer;
    this.#queue = queue;
  }

  tell(id: string, waitsFor: InboxItem['kind'] | undefined): void {
    this.#prompt(TELL_LABELS[waitsFor ?? 'other'](id), (text) => this.#client.tell(id, text));
  }

  add(): void {
    this.#prompt('Title of a new bead, which an agent may start at once', (title) => this.#client.add({ title }));
  }

  prioritise(id: string): void {
    this.#footer.prompt(`Priority of ${id}, from 0 (most urgent) to 4`, '', (text) =>
      this.#queue.run(async () => {
        const digit = /^p?([0-4])$/i.exec(text)?.[1];
        if (digit === undefined) throw new UsageError(`"${text}" is no priority. Give a number from 0 to 4.`);
        return this.#client.prioritise(id, Number(digit));
      }),
    );
  }

  /** `head` is that of the diff on the screen. */
  approve(id: string, head: string): void {
    this.#footer.confirm(`Land ${id} as shown (${head.slice(0, 7)})?`, () =>
      this.#queue.runLong(`Landing ${id}…`, () => this.#client.approve(id, head)),
    );
  }

  stop(id: string): void {
    this.#footer.confirm(`Stop ${id}? Its work is kept, and it waits until you reopen it.`, () =>
      this.#queue.runLong(`Stopping ${id}…`, () => this.#client.stopBead(id)),
    );
  }

  undo(id: string): void {
    this.#footer.confirm(`Revert the commit of ${id}, and park the bead?`, () =>
      this.#queue.runLong(`Reverting ${id}…`, () => this.#client.undo(id)),
    );
  }

  #prompt(label: string, send: (text: string) => ReturnType<ControlClient['tell']>): void {
    this.#footer.prompt(label, this.#drafts.get(label) ?? '', (text) => {
      this.#drafts.delete(label);
      this.#queue.run(() =>
        send(text).catch((error: unknown) => {
          this.#drafts.set(label, text);
          throw error;
        }),
      );
    });
  }
}
