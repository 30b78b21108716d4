// One file that the provider refuses, or a small context, must not cost the review of a whole pack.
import type { SessionEnd } from '../../runners/session.ts';
import type { StageTask } from '../pipeline/stage-task.ts';
import { bytesOf, type Piece } from './pack.ts';
import { sweepHunt } from './plan.ts';

/** If this little code does not fit, the prompt is what fills the context. */
const SMALLEST_BYTES = 4000;

type Halves = [Piece[], Piece[]];

/** If a smaller hunt may end better, leaves `task` the first half of its code, and gives a new hunt for the rest. */
export function splitSweep(task: StageTask, end: SessionEnd): StageTask | undefined {
  if (task.stage !== 'hunt' || task.state === 'done' || task.pack === undefined) return undefined;
  const { pack } = task;
  const isTooLarge = end.kind === 'failed' && end.tooLarge && bytesOf(pack.pieces) > SMALLEST_BYTES;
  // A file that is refused is not cut up to get it past the provider.
  const halves = isTooLarge ? bySize(pack.pieces) : end.kind === 'refused' ? byFile(pack.pieces) : undefined;
  if (halves === undefined) return undefined;
  const first = sweepHunt({ ...pack, pieces: halves[0] });
  Object.assign(task, { task: first.task, pack: first.pack, attempt: task.attempt + 1 });
  return sweepHunt({ ...pack, pieces: halves[1] });
}

function byFile(pieces: Piece[]): Halves | undefined {
  const files = halve([...Map.groupBy(pieces, ({ path }) => path).values()]);
  return files && [files[0].flat(), files[1].flat()];
}

function bySize(pieces: Piece[]): Halves | undefined {
  const [piece] = pieces;
  if (pieces.length > 1 || piece === undefined || piece.to <= piece.from) return halve(pieces);
  const middle = Math.floor((piece.from + piece.to) / 2);
  const half = { ...piece, bytes: Math.ceil(piece.bytes / 2) };
  return [[{ ...half, to: middle }], [{ ...half, from: middle + 1 }]];
}

function halve<T>(items: T[]): [T[], T[]] | undefined {
  const middle = Math.floor(items.length / 2);
  return middle === 0 ? undefined : [items.slice(0, middle), items.slice(middle)];
}
