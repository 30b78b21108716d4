import type { AtariEvent } from '../events/event.ts';
import type { Pane } from './panes/pane.ts';
import { Refresher } from './refresher.ts';

const GAP_MS = 500;

/** The pane that lies over the others, if there is one, kept up to date. */
export class OpenSheet {
  readonly #changed: () => void;
  #pane: Pane | undefined;
  #refresher: Refresher | undefined;

  constructor(changed: () => void) {
    this.#changed = changed;
  }

  get pane(): Pane | undefined {
    return this.#pane;
  }

  set pane(pane: Pane | undefined) {
    if (this.#refresher) this.#refresher.wanted = false;
    this.#pane = pane;
    const fetch = pane?.fetch?.bind(pane);
    this.#refresher = fetch && new Refresher(() => fetch().then(this.#changed), { gapMs: GAP_MS, intervalMs: 0 });
    if (this.#refresher) this.#refresher.wanted = true;
  }

  refresh(): void {
    this.#refresher?.soon();
  }

  onEvent(event: AtariEvent | { missed: number }): void {
    const id = this.#pane?.live ? this.#pane.selectedBead?.() : undefined;
    if (id === undefined) return;
    if ('missed' in event || event.bead_id === id || ('bead_ids' in event && event.bead_ids.includes(id)))
      this.refresh();
  }
}
