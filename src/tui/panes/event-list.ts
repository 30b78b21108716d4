import { describeEvent } from '../../events/describe.ts';
import type { AtariEvent } from '../../events/event.ts';
import { countOf, oneLine } from '../../support/text.ts';

const KEPT_ROWS = 5000;
const KEPT_SIZE = 8 * 1024 * 1024;
/** Someone who has scrolled back is reading, so more is kept before their rows go. */
const READING_FACTOR = 4;
/** Rows go in batches, as each removal copies the list. */
const SLACK = 1.1;

export interface EventFilter {
  bead?: string;
  search: string;
}

/** An event, or the note that stands for those that were missed. */
export class EventRow {
  readonly event: AtariEvent | undefined;
  readonly beads: string[];
  readonly size: number;
  #text: string | undefined;

  constructor(content: AtariEvent | { missed: number }) {
    const event = 'missed' in content ? undefined : content;
    this.event = event;
    this.beads = event?.type === 'gate.end' ? event.bead_ids : event?.bead_id === undefined ? [] : [event.bead_id];
    this.size = Object.values(content).reduce<number>(
      (sum, field) => sum + (typeof field === 'string' ? field.length : 8),
      0,
    );
    if ('missed' in content) this.#text = `${countOf(content.missed, 'event')} skipped; "atari events" has them all`;
  }

  /** Most rows of a busy run are never seen, so they are put into words only on demand. */
  get text(): string {
    return (this.#text ??= this.event === undefined ? '' : describeHere(this.event));
  }
}

/** Where a log names the command to run, the screen has the inbox. */
function describeHere(event: AtariEvent): string {
  if (event.type === 'bead.question') return `Question (in the inbox): ${oneLine(event.question, 1000)}`;
  if (event.type !== 'bead.waiting' || !event.needs_approval) return describeEvent(event);
  return `${event.held ? 'Held by the review' : 'Passed its gates'}; waits in the inbox for your approval`;
}

/** The latest events in bounded memory, and those of them that pass a filter. */
export class EventList {
  shown: EventRow[] = [];
  #all: EventRow[] = [];
  #size = 0;
  #filter: EventFilter = { search: '' };

  get filter(): EventFilter {
    return this.#filter;
  }

  set filter(filter: EventFilter) {
    this.#filter = filter;
    this.shown = this.#all.filter((row) => this.#passes(row));
  }

  /** Gives the number of rows that went from the start of `shown` to make room. */
  add(row: EventRow, reading: boolean): number {
    this.#all.push(row);
    this.#size += row.size;
    if (this.#passes(row)) this.shown.push(row);
    const factor = reading ? READING_FACTOR : 1;
    const over = (rows: number, limit: number): boolean => rows > KEPT_ROWS * limit || this.#size > KEPT_SIZE * limit;
    if (!over(this.#all.length, factor * SLACK)) return 0;
    let [gone, goneShown] = [0, 0];
    for (const oldest of this.#all) {
      if (oldest === row || !over(this.#all.length - gone, factor)) break;
      this.#size -= oldest.size;
      gone++;
      if (this.shown[goneShown] === oldest) goneShown++;
    }
    this.#all = this.#all.slice(gone);
    this.shown = this.shown.slice(goneShown);
    return goneShown;
  }

  #passes(row: EventRow): boolean {
    const { bead, search } = this.#filter;
    if (row.event === undefined) return true;
    if (bead !== undefined && !row.beads.includes(bead)) return false;
    return search === '' || `${row.beads.join(' ')} ${row.text}`.toLowerCase().includes(search.toLowerCase());
  }
}
