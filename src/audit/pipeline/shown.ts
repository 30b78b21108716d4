// Which lines agents were shown: by their tools, or in the question of a sweep.
import type { Piece } from '../sweep/pack.ts';
import { type LineRange, missingLines } from './line-ranges.ts';
import type { StageTask, StageTasks } from './stage-task.ts';

type Sheet = Pick<Piece, 'path' | 'diff'>;

export class ShownLines {
  readonly #ranges = new Map<string, LineRange[]>();

  /** A line that comes in parts counts once all of them are there. */
  constructor(pieces: Omit<Piece, 'bytes'>[]) {
    const parts = new Map<string, Set<number>>();
    for (const piece of pieces) {
      const { part } = piece;
      const seen = part && parts.getOrInsert(`${keyOf(piece)}:${piece.from}`, new Set()).add(part.index);
      if (seen?.size === part?.count) this.#ranges.getOrInsert(keyOf(piece), []).push(piece);
    }
  }

  /** All that counts as coverage. Code in a question counts once that question is answered. */
  static in(tasks: StageTasks): ShownLines {
    return new ShownLines([...tasks.all.flatMap(({ reads }) => reads), ...piecesOf(tasks, isDone)]);
  }

  has(sheet: Sheet): boolean {
    return this.#ranges.has(keyOf(sheet));
  }

  missing(sheet: Sheet, lines: number): LineRange[] {
    return missingLines(lines, this.#ranges.get(keyOf(sheet)));
  }
}

export function piecesOf(tasks: StageTasks, counts: (hunt: StageTask) => boolean): Piece[] {
  return tasks.of('hunt').flatMap((hunt) => (hunt.pack && counts(hunt) ? hunt.pack.pieces : []));
}

export function isDone({ state }: StageTask): boolean {
  return state === 'done';
}

function keyOf({ path, diff }: Sheet): string {
  return diff ? `/${path}` : path;
}
