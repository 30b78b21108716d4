import type { EventBus } from '../events/bus.ts';
import type { EventBody } from '../events/event.ts';
import type { Secrets } from '../sandbox/secrets.ts';
import { plainText } from '../support/text.ts';
import { type HandBack, handBack } from '../tracker/claims.ts';
import type { ConfidentialBeads } from '../tracker/confidential-beads.ts';
import type { Bead, NewBead, Tracker } from '../tracker/tracker.ts';

/** What the rest of the drain is given of the tracker: it writes no text there by itself. */
export type TrackerReader = Pick<Tracker, 'read' | 'show'>;

export interface PublisherParts {
  bus: EventBus;
  tracker: Tracker;
  secrets: Secrets;
  confidential: ConfidentialBeads;
  findBead(this: void, id: string): Bead | undefined;
}

export const HIDDEN = 'The details are in the local audit store.';
/** The text fields of events that hold nothing from a model or a gate. Any other, also a new one, is hidden. */
const HARMLESS_FIELDS = new Set(
  'type bead_id title status old_status result purpose agent session_id model end tool tool_id command commit branch retry_at'.split(
    ' ',
  ),
);
const FIELDS_WITH_STAND_IN = new Set(['reason', 'message', 'question']);

/**
 * The one way by which text about a bead leaves the drain: as an event, into the tracker or a commit, or to a viewer.
 * It masks secrets everywhere, and publishes nothing that a model or a gate said about a confidential bead.
 */
export class Publisher {
  readonly #parts: PublisherParts;

  constructor(parts: PublisherParts) {
    this.#parts = parts;
  }

  findBead(id: string): Bead | undefined {
    return this.#parts.findBead(id);
  }

  /** A bead that is not known is taken to be confidential. */
  isConfidential(id: string): boolean {
    const bead = this.#parts.findBead(id);
    return bead === undefined || this.#parts.confidential.includes(bead);
  }

  emit(event: EventBody): void {
    const ids = 'bead_ids' in event ? event.bead_ids : 'bead_id' in event ? [event.bead_id ?? []].flat() : [];
    if (!ids.some((id) => this.isConfidential(id))) return this.announce(event);
    const fields = Object.entries(event).map(([name, value]: [string, unknown]) => {
      if (typeof value !== 'string' || HARMLESS_FIELDS.has(name)) return [name, value];
      return [name, FIELDS_WITH_STAND_IN.has(name) ? HIDDEN : ''];
    });
    if (event.type !== 'claude.text') this.announce(Object.fromEntries(fields) as EventBody);
  }

  /** For an event that is all in atari's own words. */
  announce(event: EventBody): void {
    this.#parts.bus.emit(this.mask(event));
  }

  mask<T>(value: T): T {
    return this.#parts.secrets.mask(value);
  }

  /** What may be shown of something that a model or a gate said. */
  quote(id: string, text: string, standIn = HIDDEN): string {
    return this.isConfidential(id) ? standIn : this.mask(plainText(text));
  }

  async comment(id: string, text: string): Promise<void> {
    if (!this.#keep(id, text)) await this.#parts.tracker.update(id, { comment: this.mask(text) });
  }

  /** Files what the agent of the bead `from` has found. Gives undefined when that must stay out of the tracker. */
  async create(from: string, bead: NewBead): Promise<string | undefined> {
    if (this.#keep(from, `Found while fixing: ${bead.title}\n${bead.description ?? ''}`)) return undefined;
    const id = await this.#parts.tracker.create(this.mask(bead));
    this.emit({ type: 'bead.filed', bead_id: from, filed_id: id, title: bead.title });
    return id;
  }

  /** `note` is in atari's own words, and `detail` follows it. */
  handBack(id: string, { note, ...change }: HandBack, detail = ''): Promise<void> {
    const closes = change.status === 'closed';
    const shown = detail === '' ? '' : this.quote(id, detail, closes ? '' : HIDDEN);
    try {
      if (detail !== '') this.#keep(id, detail);
    } catch {
      // The state has the text too, and an audit store that is away must not hold up the claim.
    }
    const whole = note && this.mask(`${note}${closes ? ' ' : '\n\n'}${shown}`.trim());
    return handBack(this.#parts.tracker, id, { ...change, note: whole });
  }

  #keep(id: string, text: string): boolean {
    const bead = this.#parts.findBead(id);
    if (!this.isConfidential(id)) return false;
    if (bead !== undefined) this.#parts.confidential.keep(bead, this.mask(text));
    return true;
  }
}
