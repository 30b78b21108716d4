interface Visit<T> {
  node: T;
  order: number;
  /** The lowest order that is reachable and still without a group. */
  low: number;
  targets: readonly T[];
  next: number;
}

/**
 * Calls `onGroup` for each set of nodes that reach one another, after every group that it points to (Tarjan's
 * algorithm). It keeps its own stack, as a chain of beads can be far deeper than the call stack.
 */
export function forEachGroup<T>(
  starts: Iterable<T>,
  targetsOf: (node: T) => readonly T[],
  onGroup: (group: T[], isCycle: boolean) => void,
): void {
  const GROUPED = 2 ** 30 - 1;
  const orders = new Map<T, number>();
  const ungrouped: T[] = [];
  const path: Visit<T>[] = [];
  const enter = (node: T): void => {
    path.push({ node, order: orders.size, low: orders.size, targets: targetsOf(node), next: 0 });
    orders.set(node, orders.size);
    ungrouped.push(node);
  };
  for (const start of starts) {
    if (!orders.has(start)) enter(start);
    for (let visit = path.at(-1); visit !== undefined; visit = path.at(-1)) {
      const target = visit.targets[visit.next++];
      if (target !== undefined) {
        const order = orders.get(target);
        if (order === undefined) enter(target);
        else visit.low = Math.min(visit.low, order);
        continue;
      }
      path.pop();
      const caller = path.at(-1);
      if (caller !== undefined) caller.low = Math.min(caller.low, visit.low);
      if (visit.low < visit.order) continue;
      const group = ungrouped.splice(ungrouped.lastIndexOf(visit.node));
      for (const node of group) orders.set(node, GROUPED);
      onGroup(group, group.length > 1 || visit.targets.includes(visit.node));
    }
  }
}
