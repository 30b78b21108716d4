import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { countMatches, labelsSchema, measures } from '../../eval/score.ts';
import { hasShared, SHARED } from '../support/needs.ts';

test.skipIf(!hasShared)("counts six scanner runs as RealVuln's own scorer does (needs ../shared)", () => {
  const read = (name: string) => readFileSync(join(SHARED, 'data/realvuln', name), 'utf8');
  const runs = read('scored-runs.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const counts = runs.map(({ app, findings }) =>
    countMatches(
      findings.map(([file, line, cwe]: any) => ({ file, line, cwe })),
      labelsSchema.parse(JSON.parse(read(`${app}.labels.json`))).findings,
    ),
  );
  expect(counts).toHaveLength(6);
  expect(counts).toEqual(runs.map(({ expected }) => expected));
});

test('a finding within ten lines takes the real flaw before the trap, and each label once', () => {
  const label = { file: './a.py', acceptable_cwes: ['CWE-89'], location: { start_line: 20, end_line: 22 } };
  const labels = [false, true].map((is_vulnerable) => ({ ...label, is_vulnerable }));
  const at = (...lines: number[]) =>
    countMatches(
      lines.map((line) => ({ file: 'a.py', line, cwe: 'CWE-89' })),
      labels,
    );
  expect(at(32)).toEqual({ tp: 1, fp: 0, fn: 0, tn: 1 });
  expect(at(9, 33)).toEqual({ tp: 0, fp: 2, fn: 1, tn: 1 });
  expect(at(10, 20, 21)).toEqual({ tp: 1, fp: 2, fn: 0, tn: 0 });
});

test('F2 and F3 lean toward recall, and no finding scores nothing', () => {
  const { precision, recall, f2, f3 } = measures({ tp: 1, fp: 0, fn: 1, tn: 0 });
  expect([precision, recall, f2, f3]).toEqual([1, 0.5, expect.closeTo(2.5 / 4.5), expect.closeTo(5 / 9.5)]);
  expect(measures({ tp: 0, fp: 0, fn: 0, tn: 4 })).toEqual({ precision: 0, recall: 0, f2: 0, f3: 0 });
});
