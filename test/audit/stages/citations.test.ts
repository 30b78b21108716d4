import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { toClaim } from '../../../src/audit/stages/claims.ts';
import { finding } from '../reviewer.ts';
import { makeSource } from '../support.ts';

const CODE = '\ufeffconst name = query.name;\r\nconst path = join(root, name);\r\nsend(path);\r\n';

function problemWith(fields: object, source = makeSource({ 'my dir/a.js': CODE })) {
  return toClaim(finding('my dir/a.js', 1, 'const name', { line_end: 3, ...fields }) as any, 0, source, []).miscited;
}

test.each([
  { evidence: 'const name=query.name;   const path' },
  { evidence: '```js\nconst name = query.name;\n// ...\nsend(path);\n```' },
  { evidence: '     2\tconst path = join(root, name);\n3: send(path);' },
  { file: './my dir//a.js' },
])('accepts %j', (fields) => {
  expect(problemWith(fields)).toBeUndefined();
});

test.each([
  [{ evidence: '' }, 'The evidence is not in'],
  [{ evidence: '...' }, 'The evidence is not in'],
  [{ evidence: 'send(path);\nconst name = query.name;' }, 'The evidence is not in'],
  [{ evidence: 'const name = query.name;\neval(name);' }, 'The evidence is not in'],
  [{ line_start: 2 }, 'but not within lines 2-3'],
  [{ line_end: 4 }, 'has no line 4'],
  [{ line_start: 3, line_end: 2 }, 'is before line_start'],
  [{ file: '../tree/my dir/a.js' }, 'There is no file'],
  [{ file: 'my dir' }, 'There is no file'],
])('refuses %j', (fields, problem) => {
  expect(problemWith(fields)).toContain(problem);
});

test('accepts any true quote, and never throws on a false one', async () => {
  const line = fc.string({ unit: 'grapheme', maxLength: 12 }).map((text) => `x${text.replace(/[\r\n]/g, '')}`);
  const property = fc.property(fc.array(line, { minLength: 1, maxLength: 4 }), fc.string(), (lines, other) => {
    const source = makeSource({ 'my dir/a.js': `\ufeff${lines.join('\n')}` });
    expect(problemWith({ line_end: lines.length, evidence: lines.join('\n') }, source)).toBeUndefined();
    expect(problemWith({ file: `${other}.py` }, source)).toContain('There is no file');
  });
  await fc.assert(property, { seed: 10, numRuns: 50 });
});
