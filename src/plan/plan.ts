// What a plan is, and what makes one sound.
import * as z from 'zod';

const MOST_BEADS = 200;
const title = z.string().trim().min(1).max(200);
const prose = z.string().trim().min(1).max(50_000);

const PlannedBead = z.object({
  key: z.string().trim().min(1).max(100).describe('A short name by which other beads of the plan refer to it.'),
  title,
  description: prose,
  acceptance_criteria: prose,
  type: z.enum(['task', 'feature', 'bug', 'chore']).default('task'),
  priority: z.number().int().min(0).max(4).default(2).describe('0 is the most urgent.'),
  blockers: z.array(z.string().trim()).default([]).describe('The keys of the beads that must land first.'),
});
export type PlannedBead = z.infer<typeof PlannedBead>;

export const Plan = z
  .object({
    epic: z.object({ title, description: prose }),
    beads: z.array(PlannedBead).min(1).max(MOST_BEADS),
  })
  .superRefine(({ beads }, context) => {
    for (const message of graphProblems(beads)) context.addIssue({ code: 'custom', message });
  });
export type Plan = z.infer<typeof Plan>;

/** The beads in rounds: each needs only beads of earlier rounds. Those in a cycle, or behind one, are in none. */
export function inRounds<T extends Pick<PlannedBead, 'key' | 'blockers'>>(beads: T[]): T[][] {
  const rounds: T[][] = [];
  const placed = new Set<string>();
  for (;;) {
    const round = beads.filter(({ key, blockers }) => !placed.has(key) && blockers.every((each) => placed.has(each)));
    if (round.length === 0) return rounds;
    rounds.push(round);
    for (const { key } of round) placed.add(key);
  }
}

function graphProblems(beads: PlannedBead[]): string[] {
  const byKey = Map.groupBy(beads, ({ key }) => key);
  const problems = [
    ...[...byKey].flatMap(([key, same]) => (same.length > 1 ? `Several beads have the key ${key}.` : [])),
    ...beads.flatMap(({ key, blockers }) =>
      blockers.flatMap((each) => (byKey.has(each) ? [] : `${key} is blocked by ${each}, which is not in the plan.`)),
    ),
  ];
  if (problems.length > 0) return problems;
  const placed = new Set(inRounds(beads).flatMap((round) => round.map(({ key }) => key)));
  const path: string[] = [];
  let key = beads.find((bead) => !placed.has(bead.key))?.key;
  for (
    ;
    key !== undefined && !path.includes(key);
    key = byKey.get(key)?.[0]?.blockers.find((each) => !placed.has(each))
  )
    path.push(key);
  return key === undefined
    ? []
    : [`The blockers form a cycle: ${[...path.slice(path.indexOf(key)), key].join(' → ')}.`];
}
