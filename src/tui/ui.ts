import type { ObserverHistory, DrainStatus, UiSettings } from '../control/api.ts';
import type { ControlClient } from '../control/client.ts';
import { messageOf } from '../support/errors.ts';
import { Arrangement, type BodyPane, type PaneName } from './arrangement.ts';
import { BeadCommands } from './bead-commands.ts';
import { CommandQueue } from './command-queue.ts';
import { DrainCommands } from './drain-commands.ts';
import { Footer } from './footer.ts';
import { headerLines } from './header.ts';
import type { KeyInput } from './input/keys.ts';
import { LiveFeed } from './live-feed.ts';
import { OpenSheet } from './open-sheet.ts';
import { beadDetails } from './panes/details.ts';
import { DiffPane } from './panes/diff.ts';
import { EventsPane } from './panes/events.ts';
import { GraphPane } from './panes/graph.ts';
import { helpText } from './panes/help.ts';
import { InboxPane } from './panes/inbox.ts';
import { ObserverPane } from './panes/observer.ts';
import type { Hint, PaneHost, Pane } from './panes/pane.ts';
import { Sheet } from './panes/sheet.ts';
import { TranscriptPane } from './panes/transcript.ts';
import { WorkersPane } from './panes/workers.ts';
import type { Size } from './screen/canvas.ts';
import type { Line } from './screen/line.ts';

export interface UiOptions {
  client: ControlClient;
  /** Whether quitting stops the drain. */
  owner: boolean;
  settings: UiSettings;
  status: DrainStatus;
  conversation?: ObserverHistory;
  /** Asks for a repaint. */
  changed: () => void;
  leave: () => void;
}

/** Which panes are on the screen. */
export interface Layout {
  /** 0 when the workers are hidden, or fill the body. */
  workersHeight: number;
  direction: 'row' | 'column';
  body: (PaneName | 'sheet')[];
  focus: PaneName | 'sheet';
}

const PANE_KEYS: Record<string, BodyPane> = { e: 'events', b: 'graph', i: 'inbox', o: 'observer' };
const SHEET_EXITS = new Set(['escape', 'enter', 'q', '?', 'left', 'h', 'backspace']);
const BEAD_KEYS = new Set(['D', 'L', 't', 'A', 'S', 'U', 'P']);
const BORDER_ROWS = 2;

/** The state of the whole UI, and where each key goes. */
export class Ui implements PaneHost {
  readonly live: LiveFeed;
  readonly changed: () => void;
  readonly #options: UiOptions;
  readonly #footer = new Footer();
  readonly #arrangement: Arrangement;
  readonly #queue = new CommandQueue(this.#footer, () => this.#refresh());
  readonly #commands: DrainCommands;
  readonly #beadCommands: BeadCommands;
  readonly #panes: {
    workers: WorkersPane;
    events: EventsPane;
    graph: GraphPane;
    inbox: InboxPane;
    observer: ObserverPane;
  };
  readonly #sheet: OpenSheet;
  #status: DrainStatus;

  constructor(options: UiOptions, screen: Size) {
    const { client, settings, changed } = options;
    this.#options = options;
    this.#status = options.status;
    this.changed = changed;
    this.#arrangement = new Arrangement(settings, screen);
    this.#sheet = new OpenSheet(changed);
    this.#panes = {
      workers: new WorkersPane(this, () => this.#status),
      events: new EventsPane(this),
      graph: new GraphPane(this, () => this.#status, settings.graph.density),
      inbox: new InboxPane(this),
      observer: new ObserverPane(this, client, settings.observer),
    };
    if (options.conversation) this.#panes.observer.restore(options.conversation);
    const thenRepaint =
      <T>(apply: (value: T) => void) =>
      (value: T) => {
        apply(value);
        changed();
      };
    this.live = new LiveFeed(client, settings.graph, {
      onStatus: thenRepaint((status) => (this.#status = status)),
      onGraph: thenRepaint((beads) => this.#panes.graph.show(beads)),
      onInbox: thenRepaint((items) => this.#panes.inbox.show(items)),
      onEvent: thenRepaint((event) => {
        this.#panes.events.add(event);
        this.#sheet.onEvent(event);
      }),
      onTrouble: thenRepaint((message) => this.#footer.say(message, 'bad')),
    });
    this.#commands = new DrainCommands(client, this.#footer, this.#queue);
    this.#beadCommands = new BeadCommands(client, this.#footer, this.#queue);
  }

  layout(screen: Size): Layout {
    const headerHeight = this.header(screen).length;
    const workersHeight = Math.min(this.#panes.workers.wantedRows(), Math.max(screen.height >> 2, 1)) + BORDER_ROWS;
    this.#arrangement.resize({ width: screen.width, height: screen.height - headerHeight - workersHeight - 1 });
    const { visible, zoomed } = this.#arrangement;
    this.live.graph.wanted = visible.includes('graph');
    const direction = this.#options.settings.observer.layout === 'horizontal' ? 'row' : 'column';
    const alone = { direction, workersHeight: 0, focus: this.#arrangement.focus } as const;
    if (this.#sheet.pane) return { ...alone, body: ['sheet'], focus: 'sheet' };
    if (visible.length === 0) return { ...alone, body: ['workers'] };
    return { ...alone, body: visible, workersHeight: zoomed ? 0 : workersHeight };
  }

  pane(name: PaneName | 'sheet'): Pane | undefined {
    return name === 'sheet' ? this.#sheet.pane : this.#panes[name];
  }

  header(screen: Size): Line[] {
    return headerLines(this.#status, this.#panes.inbox.count, this.#options.settings.root, screen);
  }

  footer(width: number): Line[] {
    const { state, counts } = this.#status;
    const hints = this.#focused.hints();
    if (this.#sheet.pane) return this.#footer.lines(hints, [], width);
    if (this.#focused === this.#panes.observer && this.#panes.observer.typing) {
      return this.#footer.lines(hints, [['tab', 'next pane']], width);
    }
    const calls = this.#panes.inbox.count > 0 && !this.#arrangement.visible.includes('inbox');
    if (calls) hints.unshift(['i', 'inbox']);
    for (const [key, name] of Object.entries(PANE_KEYS)) {
      const offered = this.#enabled(name) && !this.#arrangement.visible.includes(name);
      if (offered && !(calls && name === 'inbox')) hints.push([key, name === 'graph' ? 'beads' : name]);
    }
    hints.push(['tab', 'next pane']);
    if (state === 'paused' || state === 'waiting') hints.unshift(['r', 'resume']);
    else hints.push(['p', 'pause']);
    if (counts.abandoned + counts.backing_off > 0 && this.#focused !== this.#panes.inbox) hints.push(['R', 'retry']);
    const quit: Hint = ['q', !this.#options.owner ? 'detach' : state === 'stopping' ? 'force stop' : 'quit'];
    return this.#footer.lines(hints, [['?', 'help'], quit], width);
  }

  onInput(input: KeyInput): void {
    if (this.#footer.onInput(input) || this.#focused.onInput(input) || !('key' in input)) return;
    if (this.#sheet.pane && SHEET_EXITS.has(input.key)) this.#sheet.pane = undefined;
    else if (input.key === 'n') this.#beadCommands.add();
    else if (BEAD_KEYS.has(input.key)) this.#onBeadKey(input.key);
    else if (!this.#onDrainKey(input.key)) this.#onPaneKey(input.key);
  }

  open(sheet: Pane): void {
    this.#sheet.pane = sheet;
  }

  openBead(id: string): void {
    const sheet = new Sheet('Bead', [{ text: 'Loading…', tone: 'dim' }], id);
    this.open(sheet);
    void this.#options.client
      .report(id)
      .then((report) => (sheet.paragraphs = beadDetails(report, this.#status.cost_guessed)))
      .catch((error: unknown) => (sheet.paragraphs = [{ text: messageOf(error), tone: 'bad' }]))
      .finally(this.changed);
  }

  openDiff(id: string): void {
    this.open(new DiffPane(this.#options.client, id, () => this.#panes.inbox.find(id)?.text ?? ''));
  }

  search(text: string, onChange: (text: string) => void): void {
    this.#footer.search(text, onChange);
  }

  get #focused(): Pane {
    return this.#sheet.pane ?? this.#panes[this.#arrangement.focus];
  }

  #onBeadKey(key: string): void {
    const focused = this.#focused;
    const id = focused.selectedBead?.();
    if (id === undefined) this.#footer.say('Select a bead first, in any pane.', 'warn');
    else if (key === 'L') this.open(new TranscriptPane(this.#options.client, id));
    else if (key === 't') this.#beadCommands.tell(id, this.#panes.inbox.find(id)?.kind);
    else if (key === 'S') this.#beadCommands.stop(id);
    else if (key === 'U') this.#beadCommands.undo(id);
    else if (key === 'P') this.#beadCommands.prioritise(id);
    else if (key === 'D' || !(focused instanceof DiffPane)) this.openDiff(id);
    else if (focused.head === undefined) this.#footer.say(`No work of ${id} is shown that waits for approval.`, 'warn');
    else this.#beadCommands.approve(id, focused.head);
  }

  #onDrainKey(key: string): boolean {
    if (key === 'p') this.#commands.pause();
    else if (key === 'r') this.#commands.resume();
    else if (key === 'R') this.#commands.retry(this.#stuckSelection(), this.#status);
    else if (key === 'ctrl+l') this.#refresh();
    else if (key !== 'q' && key !== 'ctrl+c') return false;
    else if (this.#options.owner) this.#commands.stop();
    else this.#queue.afterwards(this.#options.leave);
    return true;
  }

  #onPaneKey(key: string): void {
    const arrangement = this.#arrangement;
    const name = PANE_KEYS[key.toLowerCase()];
    const before = arrangement.focus;
    if (key === '?') return this.open(new Sheet('Keys', helpText(this.#options.owner)));
    if (name !== undefined && !this.#enabled(name)) {
      return this.#footer.say(`This pane is off. Set ${name}.enabled to true and restart.`, 'warn');
    }
    if (name !== undefined && key in PANE_KEYS) arrangement[this.#sheet.pane ? 'show' : 'toggle'](name);
    else if (name !== undefined || key === 'W') arrangement.zoom(name ?? 'workers');
    else if (key === 'tab' || (!this.#sheet.pane && (key === 'right' || key === 'l'))) arrangement.cycle(1);
    else if (key === 'shift+tab' || key === 'left' || key === 'h') arrangement.cycle(-1);
    else if (key === 'escape') arrangement.zoomed = false;
    else if (key === 'f') this.#filterEvents();
    else return;
    this.#sheet.pane = undefined;
    // Only a key that is meant for the observer starts the typing, or a run of other keys would end up in the question.
    if (arrangement.focus !== before) this.#panes.observer.typing = name === 'observer' || key.endsWith('tab');
    if (arrangement.focus !== before && arrangement.focus === 'graph') this.live.graph.soon();
  }

  #filterEvents(): void {
    this.#panes.events.toggleBead(this.#focused.selectedBead?.());
    this.#arrangement.show('events');
  }

  /** The events pane often has no cursor in view, so nothing counts as selected there. */
  #stuckSelection(): string | undefined {
    const id = this.#focused === this.#panes.events ? undefined : this.#focused.selectedBead?.();
    if (id === undefined) return undefined;
    return this.#panes.graph.isStuck(id) || this.#panes.inbox.find(id)?.kind === 'abandoned' ? id : undefined;
  }

  #enabled(name: BodyPane): boolean {
    return name === 'events' || name === 'inbox' || this.#options.settings[name].enabled;
  }

  #refresh(): void {
    this.live.status.soon();
    this.live.graph.soon();
    this.live.inbox.soon();
    this.#sheet.refresh();
    this.changed();
  }
}
