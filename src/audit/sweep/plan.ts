// The sweep: hunts that carry their code, so that what gets read does not depend on the model.
import { digest } from '../fingerprint.ts';
import type { ShownLines } from '../pipeline/shown.ts';
import { newHunt, type StageTaskOf } from '../pipeline/stage-task.ts';
import { diffLines, filesInScope, type RunInputs } from '../runs/run.ts';
import type { Source } from '../source.ts';
import { cut, fill, type Pack, type Piece } from './pack.ts';
import { isSupporting, priorityOf, riskOf } from './risk.ts';

const SUPPORTING_PRIORITY = 5;

/** Packs all that is in scope and not among `shown`, the riskiest first. */
export function planSweep(inputs: RunInputs, source: Source, shown: ShownLines): Pack[] {
  const risks = new Map<string, number>();
  const piecesOf = (sheet: Pick<Piece, 'path' | 'diff'>, count: number, read: () => string[]): Piece[] => {
    const missing = shown.missing(sheet, count);
    if (missing.length === 0) return [];
    const lines = read();
    risks.set(sheet.path, Math.max(risks.get(sheet.path) ?? 0, riskOf(sheet.path, lines.join('\n'))));
    return missing.flatMap((range) => cut(sheet, lines, range));
  };
  const diffOf = (path: string, patch: string | undefined): Piece[] => {
    const lines = diffLines(patch ?? '');
    return lines.length === 0 ? [] : piecesOf({ path, diff: true }, lines.length, () => lines);
  };
  const patches = new Map(inputs.changes?.map(({ path, patch }) => [path, patch]));
  const pieces = filesInScope(inputs).flatMap(({ path, lines }) => [
    ...diffOf(path, patches.get(path)),
    ...piecesOf({ path }, lines, () => source.lines(path)),
  ]);
  const removed = inputs.removals.flatMap(({ path, patch }) => diffOf(path, patch));

  const packsOf = (some: Piece[], fixed: Partial<Pack> = {}): Pack[] =>
    fill(some)
      .map((packed) => ({ packed, risk: Math.max(...packed.map(({ path }) => risks.get(path) ?? 0)) }))
      .sort((a, b) => b.risk - a.risk)
      .map(({ packed, risk }) => ({ pieces: packed, priority: priorityOf(risk), removals: false, ...fixed }));
  // What fits into one hunt is not split in two.
  const splits = fill(pieces).length > 1;
  const { main = [], supporting = [] } = Object.groupBy(pieces, ({ path }) =>
    splits && isSupporting(path) ? 'supporting' : 'main',
  );
  return [
    ...packsOf(removed, { removals: true }),
    ...packsOf(main),
    ...packsOf(supporting, { priority: SUPPORTING_PRIORITY }),
  ];
}

export function sweepHunt(pack: Pack): StageTaskOf<'hunt'> {
  const task = {
    attack_class: 'any',
    // A hunt's id is made from its task, and two packs may hold different lines of the same files.
    scope_hint: `Sweep ${digest(pack.pieces, 12)}`,
    target_files: [...new Set(pack.pieces.map(({ path }) => path))],
    rationale: 'The sweep shows all that is in scope to a hunter.',
    priority: pack.priority,
  };
  return { ...newHunt(task, 'sweep'), pack };
}
