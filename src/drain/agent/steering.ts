import type { TrackerReader } from '../publisher.ts';
import type { StateStore } from '../state/store.ts';
import { digestsOf } from './bead-text.ts';
import { beadUpdate } from './session-prompts.ts';

/** A tracker that is slow to ask gets at most this share of a session's time. */
const SHARE_OF_TIME = 0.05;

/** Passes a person's edits and comments on to a running agent. */
export class Steering {
  readonly #id: string;
  readonly #tracker: TrackerReader;
  readonly #store: StateStore;
  /** What the agent has been sent. It counts as heard once the model has replied to it. */
  #sent: string[] | undefined;
  #nextLook = 0;

  constructor(id: string, tracker: TrackerReader, store: StateStore, sent: string[] | undefined) {
    this.#id = id;
    this.#tracker = tracker;
    this.#store = store;
    this.#sent = sent;
  }

  /** Never rejects: what cannot be read now is read before the work lands. `changed` says that there surely is news. */
  async news(changed: boolean): Promise<string> {
    const startedAt = performance.now();
    if (!changed && startedAt < this.#nextLook) return '';
    const bead = await this.#tracker.show(this.#id).catch(() => undefined);
    const took = performance.now() - startedAt;
    this.#nextLook = took < 50 ? 0 : startedAt + took / SHARE_OF_TIME;
    const text = bead === undefined ? '' : beadUpdate(bead, this.#sent ?? this.#heard());
    if (bead === undefined || text === '') return '';
    this.#sent = digestsOf(bead);
    void this.#store.apply(this.#id, { kind: 'told' });
    return text;
  }

  replied(): void {
    const heard = this.#sent;
    if (heard !== undefined && heard.join() !== this.#heard()?.join())
      void this.#store.apply(this.#id, { kind: 'heard', heard });
  }

  #heard(): string[] | undefined {
    return this.#store.record(this.#id).attempt?.heard;
  }
}
