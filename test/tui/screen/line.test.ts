import { stripVTControlCharacters } from 'node:util';
import * as fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, it } from 'vitest';
import { fit, render, span, spread } from '../../../src/tui/screen/line.ts';
import { wrapLine } from '../../../src/tui/screen/width.ts';

const options = { seed: 6, numRuns: 500 };
const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 60 });
const VISIBLE = ['a', 'word', ' ', 'é', 'e\u0301', '日', '한', '🚚', '👩‍💻', '🇯🇵', '❤️', '→', '↔️', '─'];
const visible = textOf(...VISIBLE);
const hostile = textOf(...VISIBLE, '\x1b', '[', ']', '2J', ';', '\x07', '\x9b', '\x9d', '\r', '\n', '\t', '\0', '\x0e');
const width = fc.integer({ min: 0, max: 80 });

it('renders any line at exactly its width', async () => {
  await fc.assert(
    fc.property(fc.array(visible), visible, width, (left, right, cells) => {
      const spans = left.map((text) => span(text, 'good'));
      expect(stringWidth(render(spans, cells, true))).toBe(cells);
      const both = spread(spans, [span(right)], cells);
      expect(stringWidth(both.map(({ text }) => text).join(''))).toBe(cells);
    }),
    options,
  );
});

it('lets no control character through, wherever a text is split or cut', async () => {
  await fc.assert(
    fc.property(fc.array(hostile), width, (texts, cells) => {
      const line = texts.map((text) => span(text));
      expect(render(line, cells, true)).not.toMatch(/\p{Cc}/u);
    }),
    options,
  );
});

it('marks a cut, and never splits a wide character', () => {
  const shown = (text: string, cells: number) =>
    stripVTControlCharacters(render(fit([span(text)], cells), cells, false));
  expect(shown('abcdef', 6)).toBe('abcdef');
  expect(shown('abcdefg', 6)).toBe('abcde…');
  expect(shown('日本語です', 6)).toBe('日本… ');
});

it('wraps within the width and loses only spaces', async () => {
  expect(wrapLine('one two three', 7)).toEqual(['one two', 'three']);
  await fc.assert(
    fc.property(visible, fc.integer({ min: 2, max: 40 }), (text, cells) => {
      const rows = wrapLine(text, cells);
      expect(Math.max(...rows.map((row) => stringWidth(row)))).toBeLessThanOrEqual(cells);
      expect(rows.join('').replaceAll(' ', '')).toBe(text.replaceAll(' ', ''));
    }),
    options,
  );
});
