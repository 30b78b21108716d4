// Events as the lines of a transcript: all that was said, where `describe.ts` gives one line.
import { showControls } from '../support/foreign-text.ts';
import { type PatchLine, patchLines } from '../support/patch.ts';
import { plainText } from '../support/text.ts';
import { describeEvent, localTime } from './describe.ts';
import type { AtariEvent } from './event.ts';

/** `text` is one line, safe for a terminal. Only atari's own lines start in the first column. */
export interface TranscriptLine {
  kind: 'heading' | 'note' | 'failure' | 'said' | 'tool' | 'output' | PatchLine['kind'];
  text: string;
}

export function transcriptLines(event: AtariEvent): TranscriptLine[] {
  const timed = (kind: TranscriptLine['kind'], text = describeEvent(event)): TranscriptLine => ({
    kind,
    text: `${localTime(event.timestamp)}  ${text}`,
  });
  switch (event.type) {
    case 'turn.complete':
    case 'bead.changed':
      return [];
    case 'iteration.start':
      return [{ kind: 'note', text: '' }, timed('heading', `── Attempt ${event.attempt} ──`)];
    case 'claude.text':
      return [timed('note', 'The agent says:'), ...quoted('said', showControls(event.text))];
    case 'claude.tool_use': {
      const edit = patchLines(event.diff ?? '').map(({ kind, text }) => ({ kind, text: `    ${text}` }));
      const whole = argumentOf(event.input);
      if (whole === undefined || (whole === event.summary && whole.length < 150)) return [timed('tool'), ...edit];
      return [timed('tool', describeEvent({ ...event, summary: '' })), ...quoted('tool', showControls(whole))];
    }
    case 'claude.tool_result':
      return quoted(event.is_error ? 'failure' : 'output', plainText(event.content));
    case 'gate.end':
      return [timed(event.passed ? 'note' : 'failure'), ...quoted('output', plainText(event.output ?? ''))];
    case 'bead.landed':
      return [timed('heading'), ...quoted('said', showControls(event.summary ?? ''))];
    case 'iteration.end': {
      const kind = event.result === 'failed' ? 'failure' : 'note';
      const head = timed(kind, describeEvent({ ...event, reason: undefined }));
      return [head, ...quoted('said', showControls(event.reason ?? ''))];
    }
    case 'bead.abandoned':
      return [timed('failure', describeEvent({ ...event, reason: '' }))];
    default:
      return [timed(event.type === 'error' ? 'failure' : 'note')];
  }
}

function quoted(kind: TranscriptLine['kind'], text: string): TranscriptLine[] {
  const lines = text.trim() === '' ? [] : text.trimEnd().split('\n');
  return lines.map((line) => ({ kind, text: `  │ ${line}` }));
}

/** The whole of a command or a message, of which a summary has only the start. */
function argumentOf(input: string): string | undefined {
  try {
    const { command, question, summary, reason, text } = JSON.parse(input) as Record<string, unknown>;
    return [command, question, summary, reason, text].find((value) => typeof value === 'string');
  } catch {
    // A long input is cut short.
    return input || undefined;
  }
}
