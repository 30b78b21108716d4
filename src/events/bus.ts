import type { AtariEvent, EventBody, EventSource } from './event.ts';

/** Must not throw or block: it runs inside the drain. */
export type EventListener = (event: AtariEvent) => void;

/** Stamps events and hands them to every listener, in order. */
export class EventBus {
  readonly #listeners = new Set<EventListener>();

  emit(body: EventBody): void {
    const head = { type: body.type, timestamp: new Date().toISOString(), source: sourceOf(body.type) };
    const event: AtariEvent = { ...head, ...body };
    for (const listener of this.#listeners) listener(event);
  }

  /** Returns the function that unsubscribes. */
  subscribe(listener: EventListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

function sourceOf(type: EventBody['type']): EventSource {
  if (type === 'bead.changed') return 'tracker';
  return type.startsWith('claude.') || type === 'turn.complete' ? 'claude' : 'atari';
}
