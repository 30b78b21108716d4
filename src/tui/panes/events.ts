import { localTime } from '../../events/describe.ts';
import type { AtariEvent } from '../../events/event.ts';
import { Cursor } from '../input/cursor.ts';
import type { KeyInput } from '../input/keys.ts';
import type { Size } from '../screen/canvas.ts';
import { cell, type Line, span, type Tone } from '../screen/line.ts';
import { eventDetails } from './details.ts';
import { type EventFilter, EventList, EventRow } from './event-list.ts';
import type { Hint, PaneHost, Pane } from './pane.ts';
import { Sheet } from './sheet.ts';

export class EventsPane implements Pane {
  readonly #host: PaneHost;
  readonly #list = new EventList();
  readonly #cursor = new Cursor();
  #following = true;
  #idWidth = 0;

  constructor(host: PaneHost) {
    this.#host = host;
  }

  add(content: AtariEvent | { missed: number }): void {
    // The workers' rows show the turn and the cost.
    if ('type' in content && content.type === 'turn.complete') return;
    const row = new EventRow(content);
    this.#idWidth = Math.max(this.#idWidth, row.beads[0]?.length ?? 0);
    this.#cursor.dropFirst(this.#list.add(row, !this.#following));
  }

  /** Shows only the events of this bead, or all again if it is the one shown already. */
  toggleBead(bead: string | undefined): void {
    this.#setFilter({ bead: bead === this.#list.filter.bead ? undefined : bead });
  }

  heading(): ReturnType<Pane['heading']> {
    const { bead, search } = this.#list.filter;
    const detail = [bead && `of ${bead}`, search && `/${search}`].filter(Boolean).join(' ');
    const note = this.#following ? 'following' : `${this.#cursor.index + 1}/${this.#list.shown.length}`;
    return { title: 'Events', detail, note };
  }

  draw(size: Size, focused: boolean): Line[] {
    const { shown } = this.#list;
    if (shown.length === 0) return [[span(this.#filtered ? ' No event matches.' : ' No events yet.', 'dim')]];
    if (this.#following) this.#cursor.index = shown.length - 1;
    return this.#cursor.draw(shown, size, focused && !this.#following, (row, width) => this.#line(row, width));
  }

  hints(): Hint[] {
    const hints: Hint[] = [
      this.#following ? ['↑', 'scroll'] : ['G', 'follow'],
      ['enter', 'open'],
      ['L', 'log'],
      ['D', 'diff'],
    ];
    if (this.#filtered) return [['esc', 'all events'], ...hints];
    return this.#following ? hints : [...hints, ['f', 'only this bead'], ['t', 'tell'], ['/', 'search']];
  }

  onInput(input: KeyInput): boolean {
    if (!('key' in input)) return false;
    const { key } = input;
    const count = this.#list.shown.length;
    // What is on the screen stays under the cursor, although more may have come since it was drawn.
    const event = this.#list.shown[this.#cursor.index]?.event;
    if (key === 'enter' && event !== undefined) {
      this.#host.open(new Sheet('Event', eventDetails(event), event.bead_id));
    } else if (key === '/') {
      this.#host.search(this.#list.filter.search, (search) => this.#setFilter({ search }));
    } else if (key === 'escape' && this.#filtered) {
      this.#setFilter({ bead: undefined, search: '' });
    } else if (this.#following && (key === 'up' || key === 'k')) {
      this.#following = count === 0;
    } else {
      const before = this.#cursor.index;
      if (!this.#cursor.move(key, count)) return false;
      const upwards = this.#cursor.index < before || /^(up|k|g|home)$/.test(key);
      this.#following = !upwards && (this.#following || this.#cursor.index >= count - 1);
    }
    return true;
  }

  selectedBead(): string | undefined {
    return this.#list.filter.bead ?? this.#list.shown[this.#cursor.index]?.beads[0];
  }

  get #filtered(): boolean {
    return this.#list.filter.bead !== undefined || this.#list.filter.search !== '';
  }

  #setFilter(change: Partial<EventFilter>): void {
    const selected = this.#following ? undefined : this.#list.shown[this.#cursor.index];
    this.#list.filter = { ...this.#list.filter, ...change };
    const index = selected === undefined ? -1 : this.#list.shown.indexOf(selected);
    this.#following = index === -1;
    this.#cursor.index = this.#following ? Math.max(this.#list.shown.length - 1, 0) : index;
  }

  #line({ event, beads, text }: EventRow, width: number): Line {
    if (event === undefined) return [span(text, 'warn')];
    const id = beads.length > 1 ? `${beads.length} beads` : (beads[0] ?? '');
    const showsId = this.#list.filter.bead === undefined && this.#idWidth > 0;
    return [
      ...(width >= 50 ? [span(`${localTime(event.timestamp).slice(-8)} `, 'dim')] : []),
      ...(showsId ? cell(id, Math.min(this.#idWidth, width >> 2), 'accent') : []),
      ...(event.type === 'claude.tool_use' && event.diff ? editSize(event.diff) : []),
      span(text, toneOf(event)),
    ];
  }
}

function editSize(diff: string): Line {
  const count = (sign: RegExp): number => diff.match(sign)?.length ?? 0;
  return [span(`+${count(/^\+/gm)} `, 'good'), span(`-${count(/^-/gm)} `, 'bad')];
}

function toneOf(event: AtariEvent): Tone {
  switch (event.type) {
    case 'error':
    case 'bead.abandoned':
    case 'session.timeout':
      return 'bad';
    case 'bead.landed':
    case 'epic.closed':
      return 'good';
    case 'gate.flaky':
    case 'bead.question':
    case 'bead.waiting':
    case 'bead.undone':
      return 'warn';
    case 'gate.end':
      return event.passed ? 'good' : 'bad';
    case 'iteration.end':
      return event.result === 'landed' ? 'dim' : event.result === 'failed' ? 'bad' : 'warn';
    case 'drain.state_changed':
      return event.to === 'working' || event.to === 'idle' ? 'dim' : 'warn';
    case 'claude.tool_result':
      return event.is_error ? 'warn' : 'dim';
    case 'claude.text':
    case 'claude.tool_use':
      return 'plain';
    case 'drain.start':
    case 'drain.stop':
    case 'iteration.start':
      return 'strong';
    default:
      return 'dim';
  }
}
