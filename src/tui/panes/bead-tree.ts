import type { BeadNode } from '../../control/api.ts';

export const VIEWS = ['active', 'backlog', 'closed'] as const;
export type TreeView = (typeof VIEWS)[number];

/** Deeper beads are drawn at this depth, or nothing but guides would fit. */
const DEEPEST_GUIDE = 8;

export interface TreeNode {
  bead: BeadNode;
  parent?: TreeNode;
  children: TreeNode[];
  /** How many of its children are closed. */
  closed: number;
}

export interface TreeRow {
  branch: TreeNode;
  /** The lines that lead to it. */
  guide: string;
  /** False for a bead that is there only because one below it is. */
  matches: boolean;
  /** Whether it has children in this view. */
  folds: boolean;
}

export interface TreeFilter {
  view: TreeView;
  search: string;
  collapsed: ReadonlySet<string>;
}

/** Beads under their parents, by priority. Nothing here recurses, as a chain of parents may be of any length. */
export class BeadTree {
  readonly #branches: TreeNode[];

  constructor(beads: readonly BeadNode[]) {
    const sorted = beads.filter(({ status }) => status !== 'tombstone').sort((a, b) => a.priority - b.priority);
    this.#branches = sorted.map((bead) => ({ bead, children: [], closed: 0 }));
    const byId = new Map(this.#branches.map((branch) => [branch.bead.id, branch]));
    for (const branch of this.#branches) branch.parent = byId.get(branch.bead.parent ?? '');
    breakCycles(this.#branches);
    for (const branch of this.#branches) {
      branch.parent?.children.push(branch);
      if (branch.parent && branch.bead.status === 'closed') branch.parent.closed++;
    }
  }

  parentIds(): string[] {
    return this.#branches.filter(({ children }) => children.length > 0).map(({ bead }) => bead.id);
  }

  rows({ view, search, collapsed }: TreeFilter): TreeRow[] {
    const needle = search.toLowerCase();
    const matches = ({ bead }: TreeNode): boolean =>
      viewOf(bead) === view && (needle === '' || `${bead.id} ${bead.title}`.toLowerCase().includes(needle));
    const shown = new Set<TreeNode>();
    for (const match of this.#branches.filter(matches)) {
      for (let at: TreeNode | undefined = match; at && !shown.has(at); at = at.parent) shown.add(at);
    }
    const rows: TreeRow[] = [];
    const roots = this.#branches.filter((branch) => branch.parent === undefined && shown.has(branch));
    const pending = roots.reverse().map((branch) => ({ branch, guide: '', below: '' }));
    for (let next = pending.pop(); next; next = pending.pop()) {
      const { branch, guide } = next;
      const children = branch.children.filter((child) => shown.has(child));
      rows.push({ branch, guide, matches: matches(branch), folds: children.length > 0 });
      // A search shows all that it finds.
      if (needle === '' && collapsed.has(branch.bead.id)) continue;
      const stem = next.below.slice(0, 2 * DEEPEST_GUIDE);
      for (const [fromEnd, child] of children.reverse().entries()) {
        const [twig, under] = fromEnd === 0 ? ['└ ', '  '] : ['├ ', '│ '];
        pending.push({ branch: child, guide: stem + twig, below: stem + under });
      }
    }
    return rows;
  }
}

function viewOf({ status }: BeadNode): TreeView {
  return status === 'closed' ? 'closed' : status === 'deferred' ? 'backlog' : 'active';
}

/** One bead of each ring of parents becomes a root, so that the ring is shown. */
function breakCycles(branches: TreeNode[]): void {
  const reachedFrom = new Map<TreeNode, TreeNode>();
  for (const start of branches) {
    let at: TreeNode | undefined = start;
    for (; at && !reachedFrom.has(at); at = at.parent) reachedFrom.set(at, start);
    if (at && reachedFrom.get(at) === start) at.parent = undefined;
  }
}
