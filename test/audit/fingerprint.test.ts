import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { placeEarlier } from '../../src/audit/runs/earlier.ts';
import { toClaims } from '../../src/audit/stages/claims.ts';
import { finding } from './reviewer.ts';
import { makeSource } from './support.ts';

const FLAW = `db.query("SELECT * FROM t WHERE id = " + id);`;
const WHOLE_TREE = { files: [], leftOut: [], context: [], changes: null, deleted: [] };

/** A hunter's claim on these lines of a file, in a run that knows the `previous` claims. */
function claim(lines: string[], [start, end = start]: number[], { previous = [], file = 'a.js', ...fields }: any = {}) {
  const source = makeSource({ [file]: lines.join('\n') });
  const known = previous.map((old) => ({ claim: old, standing: 'reported' }));
  const raw = finding(file, start!, lines[start! - 1]!, { line_end: end, ...fields });
  return toClaims([raw as any], 'origin', source, placeEarlier({ previous: known }, WHOLE_TREE, source))[0]!;
}

test('survives moved lines, reformatting, other words and a neighbouring CWE', () => {
  const { fingerprint } = claim([FLAW], [1]);
  const reformatted = ['// Moved.', '', 'db.query(', "\t'SELECT * FROM t WHERE id = ' +\r", '\tid,', ')'];
  expect(claim(reformatted, [3, 6]).fingerprint).toBe(fingerprint);
  expect(claim(reformatted, [3, 5]).fingerprint).toBe(fingerprint);
  expect(
    claim([FLAW], [1], { title: 'Other', description: 'Words', severity: 'low', cwe: 'CWE-943' }).fingerprint,
  ).toBe(fingerprint);
});

test('differs for two bugs in one file, on one line, and in two copies of one line', () => {
  const lines = [FLAW, 'db.query("DELETE FROM t WHERE id = " + id);', FLAW];
  const claims = [claim(lines, [1]), claim(lines, [2]), claim(lines, [3]), claim(lines, [1], { cwe: 'CWE-862' })];
  expect(new Set(claims.map(({ fingerprint }) => fingerprint)).size).toBe(4);
});

test('is kept by a later run that cites a line more or less, or finds the file renamed', () => {
  const lines = ['const id = request.id;', FLAW, 'return rows;'];
  const previous = [claim(lines, [1, 2])];
  for (const later of [
    claim(['', ...lines], [3], { previous }),
    claim(lines, [1, 3], { previous }),
    claim(lines, [1, 2], { previous, file: 'b.js' }),
  ]) {
    expect(later.fingerprint).toBe(previous[0]!.fingerprint);
  }
});

test.each([
  ['CWE-306', 'CWE-862', 2],
  ['CWE-94', 'CWE-215', 1],
  ['CWE-204', 'CWE-209', 1],
  ['CWE-1333', 'CWE-400', 3],
])('is kept when %s comes back as %s at line %i of unchanged code, also in an edited file', (cwe, sibling, line) => {
  const lines = ['def update(request):', '  user = find(request.name)', '  user.save()', '', '', '', 'other()'];
  const previous = [claim(lines, [1], { cwe })];
  const { fingerprint } = previous[0]!;
  expect(claim(lines, [line], { previous, cwe: sibling }).fingerprint).toBe(fingerprint);
  expect(claim(['import os', ...lines], [line + 1], { previous, cwe: sibling }).fingerprint).toBe(fingerprint);
  expect(claim(lines, [line], { previous, cwe: 'CWE-22' }).fingerprint).not.toBe(fingerprint);
  expect(claim(lines, [7], { previous, cwe }).fingerprint).not.toBe(fingerprint);
});

test('is not lent to a second flaw that the same answer finds on the next line', () => {
  const lines = [FLAW, 'db.query(more + name);'];
  const previous = [{ claim: claim(lines, [1]), standing: 'reported' as const }];
  const source = makeSource({ 'a.js': lines.join('\n') });
  const both = [2, 1].map((line) => finding('a.js', line, lines[line - 1]!)) as any;
  const claims = toClaims(both, 0, source, placeEarlier({ previous }, WHOLE_TREE, source));
  expect(claims.map(({ fingerprint }) => fingerprint === previous[0]!.claim.fingerprint)).toEqual([false, true]);
});

test('is not lent to new code that is cited together with a known flaw', () => {
  const previous = [claim([FLAW], [1])];
  expect(claim([FLAW, 'db.query(more + name);'], [1, 2], { previous }).fingerprint).not.toBe(previous[0]!.fingerprint);
});

test('stays with its own copy of a line when another copy is fixed or added', () => {
  const inFunction = (name: string, code = FLAW) => [`// ${name.repeat(40)}`, `function ${name}(id) {`, code, '}'];
  const both = [...inFunction('one'), ...inFunction('two')];
  const previous = [claim(both, [3]), claim(both, [7])];
  const [first, second] = previous.map(({ fingerprint }) => fingerprint);
  expect(claim([...inFunction('one', 'safe(id);'), ...inFunction('two')], [7], { previous }).fingerprint).toBe(second);
  const three = [...inFunction('new'), ...both];
  const later = [3, 7, 11].map((line) => claim(three, [line], { previous }).fingerprint);
  expect(later.slice(1)).toEqual([first, second]);
  expect(new Set(later).size).toBe(3);
});

test('an earlier finding is found again at its line, whatever is put around it', async () => {
  const others = fc.array(fc.stringMatching(/^[a-z(){};= ]{0,20}$/), { maxLength: 8 });
  const previous = [{ claim: claim([FLAW], [1]), standing: 'reported' as const }];
  const property = fc.property(others, others, (above, below) => {
    const source = makeSource({ 'a.js': [...above, `  ${FLAW}`, ...below].join('\r\n') });
    const line = above.length + 1;
    expect(placeEarlier({ previous }, WHOLE_TREE, source)).toMatchObject([
      { stale: false, line_start: line, line_end: line },
    ]);
  });
  await fc.assert(property, { seed: 5, numRuns: 50 });
});
