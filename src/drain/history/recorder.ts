import { appendFileSync, mkdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { rm, stat } from 'node:fs/promises';
import { dirname, isAbsolute, join } from 'node:path';
import type { EventListener } from '../../events/bus.ts';
import type { AtariEvent } from '../../events/event.ts';
import { codeOf, messageOf } from '../../support/errors.ts';
import { clipStart } from '../../support/text.ts';
import { type HistoryPart, historyFolder, listHistory, transcriptFile } from './files.ts';

const MB = 1024 * 1024;
/** Past these, the files that were written longest ago are removed. */
const MOST_BYTES: Record<HistoryPart, number> = { runs: 64 * MB, beads: 256 * MB };
/** A transcript of this size becomes the older half, and takes the place of the one before. A run goes on in a new file. */
const FILE_BYTES = 16 * MB;
const PRUNE_AFTER_BYTES = 4 * MB;
const OUTLINE_OUTPUT_LIMIT = 2000;

export interface RecorderOptions {
  statePath: string;
  /** For the one text that has not come with an event: a gate's whole output. */
  mask(this: void, text: string): string;
  /** Hears of the first failure of each spell in which the history cannot be written. */
  onTrouble(this: void, message: string): void;
}

/** Keeps events for `atari log` and `atari report`. It never throws: what the disk refuses is left out. */
export function recordHistory({ statePath, mask, onTrouble }: RecorderOptions): EventListener {
  const run = new Date().toISOString().replaceAll(':', '');
  let part = 1;
  let unpruned = PRUNE_AFTER_BYTES;
  let failing = false;

  /** Says whether the file is full. The line break comes first, so that a torn line takes no other with it. */
  function append(file: string, event: AtariEvent): boolean {
    const line = `\n${JSON.stringify(event)}`;
    const size = statSync(file, { throwIfNoEntry: false })?.size;
    if (size === undefined) mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    appendFileSync(file, line, { mode: 0o600 });
    unpruned += line.length;
    return (size ?? 0) + line.length > FILE_BYTES;
  }

  function record(event: AtariEvent): void {
    if (event.source !== 'claude' || event.type === 'turn.complete') {
      const outline = join(historyFolder(statePath, 'runs'), `${run}_${String(part).padStart(4, '0')}.jsonl`);
      const output = 'output' in event && event.output && { output: clipStart(event.output, OUTLINE_OUTPUT_LIMIT) };
      if (append(outline, { ...event, ...output })) part++;
    }
    if (event.type === 'turn.complete') return;
    const whole = event.type === 'gate.end' ? { ...event, output: wholeOutput(event, mask) } : event;
    for (const id of 'bead_ids' in event ? event.bead_ids : [event.bead_id ?? []].flat()) {
      const file = transcriptFile(statePath, id);
      if (append(file, whole)) renameSync(file, `${file}.older`);
    }
  }

  return (event) => {
    if (event.source === 'tracker') return;
    try {
      record(event);
      failing = false;
    } catch (error) {
      if (!failing) onTrouble(`Cannot write the history for \`atari log\` and \`atari report\`: ${messageOf(error)}`);
      failing = true;
    }
    if (unpruned < PRUNE_AFTER_BYTES) return;
    unpruned = 0;
    // What fails now is tried again with the next few megabytes.
    for (const folder of ['runs', 'beads'] as const) prune(statePath, folder).catch(() => {});
  };
}

/** A remote worker's file, named `HOST:PATH`, is out of reach. */
function wholeOutput(
  gate: { output?: string; output_file?: string },
  mask: RecorderOptions['mask'],
): string | undefined {
  try {
    return gate.output_file && isAbsolute(gate.output_file)
      ? mask(readFileSync(gate.output_file, 'utf8'))
      : gate.output;
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
    return gate.output;
  }
}

async function prune(statePath: string, part: HistoryPart): Promise<void> {
  const files = [];
  // One at a time, so that the drain's own file operations never queue behind thousands of these.
  for (const path of listHistory(statePath, part)) files.push({ path, stats: await stat(path) });
  let bytes = 0;
  for (const { path, stats } of files.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)) {
    bytes += stats.size;
    if (bytes > MOST_BYTES[part]) await rm(path, { force: true });
  }
}
