import type { BeadNode, DrainStatus, InboxItem, UiSettings } from '../control/api.ts';
import { type ControlClient, NotRunningError } from '../control/client.ts';
import type { AtariEvent } from '../events/event.ts';
import { messageOf } from '../support/errors.ts';
import { Refresher } from './refresher.ts';

/** Phases and clocks move without an event. */
const STATUS_INTERVAL_MS = 500;
const STATUS_GAP_MS = 100;
/** Sending a large graph costs the drain a few milliseconds. */
const GRAPH_GAP_MS = 1000;
const INBOX_GAP_MS = 250;
/** Events tell of nearly every change, and a fetch asks the tracker. */
const INBOX_INTERVAL_MS = 30_000;
const MOVES_GRAPH = /^(bead|iteration|epic)\./;

export interface LiveFeedListener {
  onStatus(status: DrainStatus): void;
  onGraph(beads: readonly BeadNode[]): void;
  onInbox(items: InboxItem[]): void;
  onEvent(event: AtariEvent | { missed: number }): void;
  onTrouble(message: string): void;
}

/** Keeps the UI up to date. It only ever pulls, so a UI that is stuck asks nothing of the drain. */
export class LiveFeed {
  readonly status: Refresher;
  readonly graph: Refresher;
  readonly inbox: Refresher;
  #inboxIds = new Set<string | undefined>();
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
    const onInbox = (items: InboxItem[]): void => {
      this.#inboxIds = new Set(items.map(({ id }) => id));
      listener.onInbox(items);
    };
    this.inbox = new Refresher(() => client.inbox().then(onInbox, onError), {
      gapMs: INBOX_GAP_MS,
      intervalMs: INBOX_INTERVAL_MS,
    });
  }

  /** Resolves when the drain has stopped, with the event that says why. */
  async follow(signal: AbortSignal): Promise<AtariEvent | undefined> {
    let stop: AtariEvent | undefined;
    this.status.wanted = this.inbox.wanted = true;
    await this.#client.watch({
      signal,
      onDropped: (missed) => this.#listener.onEvent({ missed }),
      onEvent: (event) => {
        this.#listener.onEvent(event);
        if (event.type === 'drain.stop') stop = event;
        this.status.soon();
        const mayWait = event.type === 'iteration.end' && event.result !== 'landed';
        if (mayWait || event.type === 'bead.waiting' || this.#inboxIds.has(event.bead_id)) this.inbox.soon();
        if (this.#settings.refresh_on_event && MOVES_GRAPH.test(event.type)) this.graph.soon();
      },
    });
    return stop;
  }
}
