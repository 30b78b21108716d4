import type { UiSettings } from '../control/api.ts';
import type { Size } from './screen/canvas.ts';

const BODY_PANES = ['events', 'graph', 'inbox', 'observer'] as const;
export type BodyPane = (typeof BODY_PANES)[number];
export type PaneName = BodyPane | 'workers';

/** With less than this for each, fewer panes are shown at a time, and Tab brings up the others. */
const SMALLEST_PANE: Size = { width: 40, height: 6 };
/** A smaller screen starts with the events alone. */
const ROOMY: Size = { width: 100, height: 30 };

/** Which panes are open, which of them are on the screen, and which has the focus. */
export class Arrangement {
  focus: PaneName = 'events';
  /** The pane in focus fills the screen. */
  zoomed = false;
  readonly #layout: UiSettings['observer']['layout'];
  /** The one that last had the focus comes first. */
  #open: BodyPane[];
  #capacity = 1;

  constructor({ observer, graph }: UiSettings, screen: Size) {
    this.#layout = observer.layout;
    const roomy = observer.layout === 'horizontal' ? screen.width >= ROOMY.width : screen.height >= ROOMY.height;
    this.#open = graph.enabled && roomy ? ['events', 'graph'] : ['events'];
  }

  /** The panes under the workers, in their fixed order. */
  get visible(): BodyPane[] {
    if (this.zoomed) return this.focus === 'workers' ? [] : [this.focus];
    return BODY_PANES.filter((name) => this.#open.slice(0, this.#capacity).includes(name));
  }

  resize(body: Size): void {
    const side = this.#layout === 'horizontal' ? 'width' : 'height';
    this.#capacity = Math.max(Math.floor(body[side] / SMALLEST_PANE[side]), 1);
  }

  toggle(name: BodyPane): void {
    const shown = this.visible.includes(name);
    this.zoomed = false;
    if (!shown) return this.show(name);
    this.#open = this.#open.filter((open) => open !== name);
    if (this.focus === name) this.focus = this.#open[0] ?? 'workers';
  }

  zoom(name: PaneName): void {
    this.zoomed = !(this.zoomed && this.focus === name);
    this.show(name);
  }

  cycle(step: 1 | -1): void {
    const ring: PaneName[] = ['workers', ...BODY_PANES.filter((name) => this.#open.includes(name))];
    this.show(ring.at((ring.indexOf(this.focus) + step) % ring.length) ?? this.focus);
  }

  show(name: PaneName): void {
    this.focus = name;
    if (name !== 'workers') this.#open = [name, ...this.#open.filter((open) => open !== name)];
  }
}
