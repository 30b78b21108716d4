import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { missingLines } from '../../../src/audit/pipeline/line-ranges.ts';
import { ShownLines } from '../../../src/audit/pipeline/shown.ts';
import { bytesOf, cut, fill, PACK_BYTES, PACK_PIECES } from '../../../src/audit/sweep/pack.ts';
import { showLine, showPart } from '../../../src/audit/sweep/text.ts';

const SEEDED = { seed: 13, numRuns: 60 };
const line = fc.oneof(
  { weight: 8, arbitrary: fc.constantFrom('', '  call(a);', 'function f() {', '\tπ = "é";') },
  { weight: 2, arbitrary: fc.integer({ min: 1, max: 12_001 }).map((length) => 'x'.repeat(length)) },
  { weight: 1, arbitrary: fc.integer({ min: 3000, max: 40_000 }).map((length) => '漢😀'.repeat(length)) },
);
const tree = fc.dictionary(
  fc.tuple(fc.constantFrom('', 'a/', 'a/b/', 'a-b/', 'c/'), fc.nat(99)).map(([folder, name]) => `${folder}f${name}.js`),
  fc.oneof(fc.array(line, { maxLength: 2 }), fc.array(line, { maxLength: 60, size: 'max' })),
  { maxKeys: 12 },
);
const whole = (path: string, lines: string[]) => cut({ path }, lines, { from: 1, to: lines.length });

test('the packs hold every line once and in order, within their limits, and split only files that must be', async () => {
  await fc.assert(
    fc.property(tree, (files) => {
      const packs = fill(Object.entries(files).flatMap(([path, lines]) => whole(path, lines)));
      for (const pack of packs) expect(bytesOf(pack)).toBeLessThanOrEqual(PACK_BYTES);
      const shown = new ShownLines(packs.flat());
      for (const [path, lines] of Object.entries(files)) {
        const pieces = packs.flat().filter((piece) => piece.path === path);
        const numbers = pieces.flatMap(({ from, to, part }) =>
          part?.index ? [] : Array.from({ length: to - from + 1 }, (_, at) => from + at),
        );
        expect(numbers).toEqual(lines.map((_, at) => at + 1));
        expect(shown.missing({ path }, lines.length)).toEqual([]);
        if (pieces.some(({ part }) => part)) continue;
        const bytes = Buffer.byteLength(lines.map((text, at) => showLine(text, at + 1)).join(''));
        expect([bytesOf(pieces), pieces.length === 1]).toEqual([bytes, bytes <= PACK_BYTES]);
      }
      const bytes = bytesOf(packs.flat());
      expect(packs.length).toBeLessThanOrEqual(1 + (2 * bytes) / PACK_BYTES + packs.flat().length / PACK_PIECES);
    }),
    SEEDED,
  );
});

test('a folder stays together, with its subfolders next to it', () => {
  const paths = ['a/1.js', 'a-b/1.js', 'a/b/1.js', 'a/z.js'];
  expect(fill(paths.flatMap((path) => whole(path, ['x'])))[0]!.map(({ path }) => path)).toEqual([
    'a/1.js',
    'a/z.js',
    'a/b/1.js',
    'a-b/1.js',
  ]);
  expect(fill(Array.from({ length: 101 }, (_, at) => whole(`${at}.js`, [])).flat())).toHaveLength(3);
});

test('a long file is cut before a declaration', () => {
  const lines = Array.from({ length: 400 }, () => ['def f():', ...Array(8).fill('    work(on, things)'), '']).flat();
  expect(whole('a.py', lines).map(({ from }) => lines[from - 1])).toEqual(['def f():', 'def f():']);
});

test('a very long line is shown whole in overlapping parts, and counts only when all were', () => {
  const words = Array.from({ length: 9000 }, (_, at) => `<word ${at}>`);
  const pieces = whole('a.js', [words.join('')]);
  const seen = pieces.flatMap(({ part }) => showPart(words.join(''), 1, part!).match(/<word \d+>/g)!);
  expect([...new Set(seen)]).toEqual(words);
  expect(new ShownLines(pieces.slice(1)).missing({ path: 'a.js' }, 1)).toEqual([{ from: 1, to: 1 }]);
});

test('code that follows a lone carriage return or a line separator does not pass for a comment', () => {
  expect(showLine('// note\rrun()\u2028## "b.js"', 7)).toBe('7\t// note\n7\trun()\n7\t## "b.js"\n');
});

test('the missing lines are exactly those in no range', async () => {
  const range = fc.tuple(fc.integer({ min: 1, max: 40 }), fc.nat(8)).map(([from, more]) => ({ from, to: from + more }));
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 30 }), fc.array(range), (count, ranges) => {
      const holds = (some: typeof ranges, at: number) => some.some(({ from, to }) => from <= at && at <= to);
      const missing = missingLines(count, ranges);
      for (let at = 1; at <= 50; at++) expect(holds(missing, at)).toBe(at <= count && !holds(ranges, at));
    }),
    SEEDED,
  );
});
