import type { ServerResponse } from 'node:http';
import type { AtariEvent } from '../events/event.ts';

const BACKLOG_EVENTS = 1000;
const BACKLOG_SIZE = 1024 * 1024;
/** What may wait for one client. Past it, that client misses events until it has caught up. */
const UNSENT_SIZE = 2 * BACKLOG_SIZE;

/** Sends events to any number of clients as server-sent events, and never waits for one. */
export class EventFeed {
  readonly #backlog: string[] = [];
  #backlogSize = 0;
  /** With the number of events that each has missed. */
  readonly #clients = new Map<ServerResponse, number>();

  publish(event: AtariEvent): void {
    const frame = sseFrame(event);
    this.#backlog.push(frame);
    this.#backlogSize += frame.length;
    while (this.#backlog.length > BACKLOG_EVENTS || this.#backlogSize > BACKLOG_SIZE) {
      this.#backlogSize -= this.#backlog.shift()?.length ?? 0;
    }
    for (const [client, missed] of this.#clients) {
      if (missed > 0 || client.writableLength > UNSENT_SIZE) this.#clients.set(client, missed + 1);
      else client.write(frame);
    }
  }

  /** Sends up to `backlog` recent events, then each new one. */
  add(client: ServerResponse, backlog = BACKLOG_EVENTS): void {
    openStream(client);
    client.write(this.#backlog.slice(Math.max(0, this.#backlog.length - backlog)).join(''));
    this.#clients.set(client, 0);
    client.on('drain', () => this.#tellMissed(client)).on('close', () => this.#clients.delete(client));
  }

  end(): void {
    for (const client of this.#clients.keys()) {
      this.#tellMissed(client);
      client.end();
    }
    this.#clients.clear();
  }

  #tellMissed(client: ServerResponse): void {
    const count = this.#clients.get(client) ?? 0;
    if (count === 0) return;
    this.#clients.set(client, 0);
    client.write(sseFrame({ count }, 'dropped'));
  }
}

export function openStream(response: ServerResponse): void {
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' }).flushHeaders();
}

export function sseFrame(data: object, name?: string): string {
  return `${name === undefined ? '' : `event: ${name}\n`}data: ${JSON.stringify(data)}\n\n`;
}
