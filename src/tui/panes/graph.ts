import type { BeadNode, DrainStatus } from '../../control/api.ts';
import { Cursor } from '../input/cursor.ts';
import type { KeyInput } from '../input/keys.ts';
import type { Size } from '../screen/canvas.ts';
import { type Line, span } from '../screen/line.ts';
import { beadRow, DENSITIES, type Density } from './bead-row.ts';
import { BeadTree, type TreeRow, VIEWS, type TreeView } from './bead-tree.ts';
import type { Hint, PaneHost, Pane } from './pane.ts';

const NOTHING: Record<TreeView, string> = {
  active: 'No open beads. Press n to add one.',
  backlog: 'No deferred beads.',
  closed: 'No closed beads.',
};

export class GraphPane implements Pane {
  readonly #host: PaneHost;
  readonly #status: () => DrainStatus;
  readonly #cursor = new Cursor();
  #collapsed = new Set<string>();
  #beads: readonly BeadNode[] | undefined;
  #tree = new BeadTree([]);
  #rows: TreeRow[] = [];
  #view: TreeView = 'active';
  #density: Density;
  #search = '';

  constructor(host: PaneHost, status: () => DrainStatus, density: Density) {
    this.#host = host;
    this.#status = status;
    this.#density = density;
  }

  show(beads: readonly BeadNode[]): void {
    if (beads === this.#beads) return;
    this.#beads = beads;
    this.#tree = new BeadTree(beads);
    this.#arrange();
  }

  /** Whether `retry` has anything to do for this bead, as far as the graph knows. */
  isStuck(id: string): boolean {
    const mark = this.#beads?.find((bead) => bead.id === id)?.mark;
    return mark === 'abandoned' || mark === 'backing_off' || mark === 'stopped';
  }

  heading(): ReturnType<Pane['heading']> {
    const detail = `${this.#view} · ${this.#search === '' ? this.#density : `/${this.#search}`}`;
    return {
      title: 'Beads',
      detail,
      note: this.#rows.length > 0 ? `${this.#cursor.index + 1}/${this.#rows.length}` : '',
    };
  }

  draw(size: Size, focused: boolean): Line[] {
    if (this.#rows.length === 0) {
      const why = this.#search === '' ? NOTHING[this.#view] : `No ${this.#view} bead matches.`;
      return [[span(` ${this.#beads === undefined ? 'Loading…' : why}`, 'dim')]];
    }
    const running = new Set(this.#status().active.map(({ id }) => id));
    return this.#cursor.draw(this.#rows, size, focused, (row, width) => {
      const style = {
        density: this.#density,
        collapsed: this.#isCollapsed(row),
        running: running.has(row.branch.bead.id),
        costGuessed: this.#status().cost_guessed,
      };
      return beadRow(row, style, width);
    });
  }

  hints(): Hint[] {
    return [
      ...(this.#search === '' ? [] : [['esc', 'all beads'] satisfies Hint]),
      ['enter', 'details'],
      ['D', 'diff'],
      ['L', 'log'],
      ['t', 'tell'],
      ['P', 'priority'],
      ['n', 'new'],
      ['a', 'view'],
      ['c', 'collapse'],
      ['d', 'density'],
      ['/', 'search'],
    ];
  }

  onInput(input: KeyInput): boolean {
    if (!('key' in input)) return false;
    const { key } = input;
    const row = this.#rows[this.#cursor.index];
    if (key === 'd') {
      this.#density = after(DENSITIES, this.#density);
    } else if (key === 'a') {
      this.#view = after(VIEWS, this.#view);
      this.#arrange(0);
    } else if (key === 'C') {
      this.#collapsed = new Set(this.#collapsed.size > 0 ? [] : this.#tree.parentIds());
      this.#arrange();
    } else if (key === '/') {
      this.#host.search(this.#search, (search) => this.#find(search));
    } else if (key === 'escape' && this.#search !== '') {
      this.#find('');
    } else {
      return (row !== undefined && this.#onRowKey(key, row)) || this.#cursor.move(key, this.#rows.length);
    }
    return true;
  }

  selectedBead(): string | undefined {
    return this.#rows[this.#cursor.index]?.branch.bead.id;
  }

  #onRowKey(key: string, row: TreeRow): boolean {
    const { bead, parent } = row.branch;
    const open = row.folds && !this.#isCollapsed(row);
    if (key === 'enter') {
      this.#host.openBead(bead.id);
    } else if (key === 'c') {
      this.#fold(row.folds ? bead : parent?.bead, open || !row.folds);
    } else if (key === 'left' || key === 'h') {
      if (open && this.#search === '') this.#fold(bead, true);
      else if (parent) this.#cursor.index = this.#rows.findIndex(({ branch }) => branch === parent);
    } else if (key === 'right' || key === 'l') {
      if (open) this.#cursor.index++;
      else this.#fold(bead, false);
    } else {
      return false;
    }
    return true;
  }

  #isCollapsed({ branch }: TreeRow): boolean {
    return this.#search === '' && this.#collapsed.has(branch.bead.id);
  }

  #fold(bead: BeadNode | undefined, collapse: boolean): void {
    if (bead === undefined) return;
    if (collapse) this.#collapsed.add(bead.id);
    else this.#collapsed.delete(bead.id);
    this.#arrange();
  }

  #find(search: string): void {
    this.#search = search;
    this.#arrange();
    if (search !== '')
      this.#cursor.index = Math.max(
        this.#rows.findIndex(({ matches }) => matches),
        0,
      );
  }

  /** Keeps the cursor on its bead, or on the collapsed bead that hides it. If it has left, the cursor goes to `fallback`. */
  #arrange(fallback = this.#cursor.index): void {
    const selected = this.#rows[this.#cursor.index]?.branch;
    const wanted = new Set([selected?.bead.id]);
    for (let at = selected?.parent; at; at = at.parent) if (this.#collapsed.has(at.bead.id)) wanted.add(at.bead.id);
    this.#rows = this.#tree.rows({ view: this.#view, search: this.#search, collapsed: this.#collapsed });
    const index = this.#rows.findLastIndex(({ branch }) => wanted.has(branch.bead.id));
    this.#cursor.index = index === -1 ? Math.max(Math.min(fallback, this.#rows.length - 1), 0) : index;
  }
}

function after<T>(ring: readonly T[], item: T): T {
  return ring[(ring.indexOf(item) + 1) % ring.length] ?? item;
}
