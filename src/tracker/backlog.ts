import { findReadiness } from './readiness.ts';
import { type Backlog, type Bead, PARENT_EDGE, type Readiness } from './tracker.ts';

/** Works out children and readiness on first use, and keeps them. `listed` is the ready list of br or bd. */
export function makeBacklog(beads: ReadonlyMap<string, Bead>, listed?: ReadonlySet<string>): Backlog {
  let families: Map<string, Bead[]> | undefined;
  let known: { since: number; readiness: Readiness } | undefined;
  const children = (id: string): readonly Bead[] => (families ??= groupByParent(beads)).get(id) ?? [];
  const readiness = (now: number): Readiness => {
    if (known === undefined || now < known.since || now >= (known.readiness.changesAt ?? Infinity)) {
      known = { since: now, readiness: findReadiness({ beads, children }, now, listed) };
    }
    return known.readiness;
  };
  return { beads, children, readiness };
}

function groupByParent(beads: ReadonlyMap<string, Bead>): Map<string, Bead[]> {
  const families = new Map<string, Bead[]>();
  for (const bead of beads.values()) {
    for (const { id, type } of bead.dependencies) {
      if (type !== PARENT_EDGE) continue;
      const family = families.get(id);
      if (family === undefined) families.set(id, [bead]);
      else if (family.at(-1) !== bead) family.push(bead);
    }
  }
  return families;
}
