import type { DrainHandle } from '../drain/handle.ts';
import type { AtariEvent } from '../events/event.ts';
import { clip, clipStart } from '../support/text.ts';

const FIELD_LIMIT = 1500;
/** With more beads at work than this, the observer looks the rest up. */
const BRIEFED_BEADS = 8;

/** What the observer is told with each question: the state, and the latest events of the beads at work. */
export class RunBriefing {
  readonly #drain: DrainHandle;
  readonly #count: number;
  readonly #byBead = new Map<string, AtariEvent[]>();
  readonly #latest: AtariEvent[] = [];

  constructor(drain: DrainHandle, count: number) {
    this.#drain = drain;
    this.#count = count;
  }

  record(event: AtariEvent): void {
    if (!tellsSomething(event)) return;
    if (event.type === 'iteration.start') this.#byBead.set(event.bead_id, []);
    if (event.type === 'iteration.end') this.#byBead.delete(event.bead_id);
    const ids = event.type === 'gate.end' ? event.bead_ids : [event.bead_id ?? ''];
    for (const events of [this.#latest, ...ids.map((id) => this.#byBead.get(id) ?? [])]) {
      if (events.push(event) > this.#count) events.shift();
    }
  }

  prompt(question: string): string {
    const status = this.#drain.status();
    const section = (scope: string, events: AtariEvent[]): string =>
      `<events of=${forModel(scope)}>\n${events.map(forModel).join('\n')}\n</events>`;
    const beads = status.active.slice(0, BRIEFED_BEADS).map(({ id }) => section(id, this.#byBead.get(id) ?? []));
    return [
      `<state at="${new Date().toISOString()}">\n${forModel(status)}\n</state>`,
      ...(beads.length > 0 ? beads : [section('the whole run', this.#latest)]),
      `<question>\n${question}\n</question>`,
    ].join('\n\n');
  }
}

export function tellsSomething(event: AtariEvent): boolean {
  return event.type !== 'turn.complete';
}

/** One line of JSON with long texts cut, and with no `<` by which foreign text could close its section. */
export function forModel(value: unknown): string {
  const shorten = (key: string, field: unknown): unknown => {
    if (typeof field !== 'string' || key === 'description') return field;
    return key === 'output' || key === 'last_error' ? clipStart(field, FIELD_LIMIT) : clip(field, FIELD_LIMIT);
  };
  return JSON.stringify(value, shorten).replaceAll('<', '\\u003c');
}
