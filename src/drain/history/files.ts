// The history on disk, beside the state file: `runs/` has each run's outline, and `beads/` each bead's transcript.
// Both hold events, one on a line. A change to the format needs a new version, which is the folder's name.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { AtariEvent } from '../../events/event.ts';
import { lastEventsOf, linesIn } from '../../events/lines.ts';
import { codeOf, messageOf, UsageError } from '../../support/errors.ts';

export type HistoryPart = 'runs' | 'beads';

export function historyFolder(statePath: string, part: HistoryPart): string {
  return join(`${statePath}.history`, 'v1', part);
}

/** The hash tells apart ids that differ only in case, or in characters that no file name may hold. */
export function transcriptFile(statePath: string, id: string): string {
  const hash = createHash('sha256').update(id).digest('hex').slice(0, 8);
  return join(historyFolder(statePath, 'beads'), `${id.replace(/[^\w-]/g, '_').slice(0, 60)}-${hash}.jsonl`);
}

/** A run's file is named for its start, so this is from the oldest to the newest. */
export function listHistory(statePath: string, part: HistoryPart): string[] {
  const folder = historyFolder(statePath, part);
  const names = unlessMissing(folder, () => readdirSync(folder)) ?? [];
  return names.sort().map((name) => join(folder, name));
}

export interface StoredRun {
  /** When its last event was stored. */
  writtenAt: number;
  /** Read when they are first asked for. */
  events(): AtariEvent[];
}

/** From the oldest to the newest. A long run has several files, named `START_PART.jsonl`. */
export function listRuns(statePath: string): StoredRun[] {
  const runs = Map.groupBy(listHistory(statePath, 'runs'), (file) => basename(file).split('_')[0]);
  return [...runs.values()].map((files) => {
    let events: AtariEvent[] | undefined;
    const writtenAt = statSync(files.at(-1) ?? '', { throwIfNoEntry: false })?.mtimeMs ?? 0;
    return { writtenAt, events: () => (events ??= files.flatMap(readHistory)) };
  });
}

/** A line that a kill or a full disk has torn is passed over. */
export function readHistory(file: string): AtariEvent[] {
  const bytes = unlessMissing(file, () => readFileSync(file));
  return bytes === undefined ? [] : lastEventsOf(linesIn(bytes, undefined));
}

function unlessMissing<T>(path: string, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw new UsageError(`Cannot read the history in ${path}: ${messageOf(error)}`);
  }
}
