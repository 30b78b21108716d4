import type { AtariEvent } from '../../events/event.ts';
import { type TranscriptLine, transcriptLines } from '../../events/transcript.ts';
import { readHistory, transcriptFile } from './files.ts';

/** All of a bead's attempts, up to now. */
export function readTranscript(statePath: string, id: string): TranscriptLine[] {
  const file = transcriptFile(statePath, id);
  const lines = [`${file}.older`, file].flatMap(readHistory).flatMap(linesOf);
  return lines[0]?.text === '' ? lines.slice(1) : lines;
}

function linesOf(event: AtariEvent): TranscriptLine[] {
  try {
    return transcriptLines(event);
  } catch {
    // A later version may have written it.
    return [];
  }
}
