import { digest } from '../fingerprint.ts';
import { type Audit, filesInScope } from '../runs/run.ts';
import type { Gap } from '../stages/answers.ts';
import type { LineRange } from './line-ranges.ts';
import { isDone, piecesOf, ShownLines } from './shown.ts';
import type { StageTask } from './stage-task.ts';

export interface OpenGap extends Gap {
  id: string;
}

export interface UnreadFile {
  path: string;
  lines: number;
  unread: LineRange[];
}

/** What hunters could not finish and what was past a limit, unless a gapfill pass took it up. */
export function openGaps({ tasks }: Audit, from: (task: StageTask) => boolean = () => true): OpenGap[] {
  const taken = new Set(tasks.of('gapfill').flatMap(({ result }) => result?.takenGaps ?? []));
  const gaps = tasks.all.filter(from).flatMap(({ result }) => {
    if (result !== undefined && 'gaps' in result) return result.gaps;
    return result !== undefined && 'excess' in result ? result.excess : [];
  });
  const byId = new Map(gaps.map((gap) => [`gap-${digest([gap.area, gap.reason], 8)}`, gap]));
  return [...byId].filter(([id]) => !taken.has(id)).map(([id, gap]) => ({ id, ...gap }));
}

/** What a gapfill pass is shown. A run that builds on a complete one does not go over that one's leftovers again. */
export function unreviewed(audit: Audit): { gaps: OpenGap[]; unread: UnreadFile[] } {
  const { inputs, tasks } = audit;
  const focus = inputs.focus && new Set(inputs.focus);
  const isTaken = ({ state, failure }: StageTask): boolean => state === 'pending' || failure?.refused === true;
  const spokenFor = new Set(
    tasks.of('hunt').flatMap((hunt) => (isTaken(hunt) && !hunt.pack ? hunt.task.target_files : [])),
  );
  const shown = new ShownLines([
    ...tasks.all.flatMap(({ reads }) => reads),
    ...piecesOf(tasks, (hunt) => isDone(hunt) || isTaken(hunt)),
  ]);
  return {
    gaps: openGaps(audit, ({ reused }) => focus === null || !reused),
    unread: filesInScope(inputs)
      .filter(({ path, lines }) => lines > 0 && !spokenFor.has(path) && (focus?.has(path) ?? true))
      .map(({ path, lines }) => ({ path, lines, unread: shown.missing({ path }, lines) }))
      .filter(({ unread }) => unread.length > 0),
  };
}
