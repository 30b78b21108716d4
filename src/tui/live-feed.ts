import type { BeadNode, DrainStatus, UiSettings } from '../control/api.ts';
import { type ControlClient, NotRunningError } from '../control/client.ts';
import type { AtariEvent } from '../events/event.ts';
import { messageOf } from '../support/errors.ts';

/** Phases and clocks move without an event. */
const STATUS_INTERVAL_MS = 500;
const STATUS_GAP_MS = 100;
/** Sending a large graph costs the drain a few milliseconds. */
const GRAPH_GAP_MS = 1000;
/** After a slow fetch the gap is this many times as long, so that a huge backlog does not keep the drain answering. */
const REST_FACTOR = 10;
const MOVES_GRAPH = /^(bead|iteration|epic)\./;

export interface LiveFeedListener {
  onStatus(status: DrainStatus): void;
  onGraph(beads: readonly BeadNode[]): void;
  onEvent(event: AtariEvent | { missed: number }): void;
  onTrouble(message: string): void;
}

/** Keeps the UI up to date. It only ever pulls, so a UI that is stuck asks nothing of the drain. */
export class LiveFeed {
  readonly status: Refresher;
  readonly graph: Refresher;
  readonly #client: ControlClient;
  readonly #settings: UiSettings['graph'];
  readonly #listener: LiveFeedListener;

  constructor(client: ControlClient, settings: UiSettings['graph'], listener: LiveFeedListener) {
    this.#client = client;
    this.#settings = settings;
    this.#listener = listener;
    const onError = (error: unknown): void => {
      // The end of the event stream tells that.
      if (!(error instanceof NotRunningError)) listener.onTrouble(messageOf(error));
    };
    this.status = new Refresher(() => client.status().then((status) => listener.onStatus(status), onError), {
      gapMs: STATUS_GAP_MS,
      intervalMs: STATUS_INTERVAL_MS,
    });
    this.graph = new Refresher(() => client.graph().then((beads) => listener.onGraph(beads), onError), {
      gapMs: Math.min(GRAPH_GAP_MS, settings.auto_refresh_interval || Infinity),
      intervalMs: settings.auto_refresh_interval,
    });
  }

  /** Resolves when the drain has stopped, with the event that says why. */
  async follow(signal: AbortSignal): Promise<AtariEvent | undefined> {
    let stop: AtariEvent | undefined;
    this.status.wanted = true;
    await this.#client.watch({
      signal,
      onDropped: (missed) => this.#listener.onEvent({ missed }),
      onEvent: (event) => {
        this.#listener.onEvent(event);
        if (event.type === 'drain.stop') stop = event;
        this.status.soon();
        if (this.#settings.refresh_on_event && MOVES_GRAPH.test(event.type)) this.graph.soon();
      },
    });
    return stop;
  }
}

/** Runs a fetch when asked and at an interval (0 is never), one at a time, with a gap between two. */
class Refresher {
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
