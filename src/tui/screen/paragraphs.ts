import { plainText } from '../../support/text.ts';
import { type Line, span, type Tone } from './line.ts';
import { wrapLine } from './width.ts';

/** Text that wraps. `label` stands before its first row, and the others are indented as far. */
export interface Paragraph {
  text: string;
  tone?: Tone;
  label?: string;
  labelTone?: Tone;
}

const wrapped = new WeakMap<Paragraph, { text: string; width: number; lines: Line[] }>();

export function paragraphLines(paragraphs: Paragraph[], width: number): Line[] {
  return paragraphs.flatMap((paragraph) => {
    const known = wrapped.get(paragraph);
    if (known?.text === paragraph.text && known.width === width) return known.lines;
    const lines = wrap(paragraph, width);
    wrapped.set(paragraph, { text: paragraph.text, width, lines });
    return lines;
  });
}

function wrap({ text, tone, label = '', labelTone = 'dim' }: Paragraph, width: number): Line[] {
  const indent = span(' '.repeat(label.length));
  return plainText(text)
    .replaceAll('\t', '    ')
    .trimEnd()
    .split('\n')
    .flatMap((line) => wrapLine(line, width - label.length))
    .map((row, index) => [index === 0 ? span(label, labelTone) : indent, span(row, tone)]);
}
