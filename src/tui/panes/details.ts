// The full text of a bead or an event.
import type { BeadReport } from '../../control/api.ts';
import { describeEvent, localTime } from '../../events/describe.ts';
import type { AtariEvent } from '../../events/event.ts';
import { patchLines } from '../../support/patch.ts';
import { countOf } from '../../support/text.ts';
import { costText } from '../header.ts';
import type { Tone } from '../screen/line.ts';
import type { Paragraph } from '../screen/paragraphs.ts';
import { styleOf } from './bead-style.ts';
import { LINE_TONES } from './long-text.ts';

const LABEL_WIDTH = 13;
const LONGEST_TEXT = 200_000;
const TEXT_FIELDS = new Set(['text', 'content', 'output', 'message', 'reason', 'question']);

export function beadDetails(bead: BeadReport, costGuessed?: boolean): Paragraph[] {
  const { word, tone } = styleOf(bead);
  return [
    { text: bead.title, tone: 'strong' },
    { text: '' },
    ...field('Status', bead.mark === undefined ? bead.status : `${word} (${bead.status})`, tone),
    ...field('Kind', `${bead.type}, P${bead.priority}`),
    ...field('Parent', bead.parent),
    ...field('Blocked by', bead.blockers.join(', '), 'warn'),
    ...field('Assignee', bead.assignee),
    ...field('Labels', bead.labels.join(', ')),
    ...field('Attempts', String(bead.attempts)),
    ...field('Cost', costText(bead.cost_usd, costGuessed)),
    ...field('Next try', bead.retry_at && localTime(bead.retry_at)),
    ...section('Last error', bead.last_error, 'bad'),
    ...section('Changes', bead.diff_summary),
    ...section('Description', bead.description),
  ];
}

export function eventDetails(event: AtariEvent): Paragraph[] {
  const { timestamp, input, diff, ...rest }: Record<string, unknown> = event;
  const fields = Object.entries(rest).map(([name, value]) => ({ name, text: textOf(value) }));
  return [
    { text: describeEvent(event), tone: 'strong' },
    ...fields.flatMap(({ name, text }) => (TEXT_FIELDS.has(name) ? section(name, text) : [])),
    ...(typeof diff === 'string' && diff !== '' ? edit(diff) : typeof input === 'string' ? toolInput(input) : []),
    { text: '' },
    ...field('time', localTime(String(timestamp))),
    ...fields.flatMap(({ name, text }) => (TEXT_FIELDS.has(name) ? [] : field(name, text))),
  ];
}

function edit(diff: string): Paragraph[] {
  return [{ text: '' }, ...patchLines(diff).map(({ kind, text }) => ({ text, tone: LINE_TONES[kind] }))];
}

/** Each argument on its own, so that a script or a file shows as its lines. */
function toolInput(input: string): Paragraph[] {
  try {
    return Object.entries(JSON.parse(input) as object).flatMap(([name, value]) => section(name, textOf(value)));
  } catch {
    // A long input is cut, and then is no longer JSON.
    return section('input', input);
  }
}

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).join(', ');
  return typeof value === 'string' ? value : JSON.stringify(value, null, 2);
}

function field(name: string, text: string | undefined, tone?: Tone): Paragraph[] {
  return text ? [{ label: `${name} `.padEnd(LABEL_WIDTH), text, tone }] : [];
}

function section(name: string, text: string | undefined, tone?: Tone): Paragraph[] {
  if (!text) return [];
  const cut = text.length - LONGEST_TEXT;
  return [
    { text: '' },
    { text: name, tone: 'heading' },
    { text: text.slice(0, LONGEST_TEXT), tone },
    ...(cut > 0 ? [{ text: `… and ${countOf(cut, 'more character')}`, tone: 'dim' as const }] : []),
  ];
}
