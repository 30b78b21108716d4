import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { toClaims } from '../../../src/audit/stages/claims.ts';
import { finding } from '../reviewer.ts';
import { makeSource } from '../support.ts';

const CODE = '\ufeffconst name = query.name;\r\nconst path = join(root, name);\r\nsend(path);\r\n';

function cite(fields: object, source = makeSource({ 'my dir/a.js': CODE })) {
  return toClaims([finding('my dir/a.js', 1, 'const name', { line_end: 3, ...fields }) as any], 0, source, [])[0]!;
}

const problemWith = (...args: Parameters<typeof cite>) => cite(...args).miscited;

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
  [{ evidence: 'const ... name', line_start: 3 }, 'at line 1, 2, but not within lines 3-3'],
  [{ evidence: 'eval(name);', line_start: 4, line_end: 4 }, 'has no line 4'],
  [{ file: '../tree/my dir/a.js' }, 'There is no file'],
  [{ file: 'my dir' }, 'There is no file'],
])('refuses %j', (fields, problem) => {
  expect(problemWith(fields)).toContain(problem);
});

test.each([
  [{ line_start: 2 }, [1, 1]],
  [{ line_end: 40 }, [1, 3]],
  [{ evidence: 'send(path);', line_start: 3, line_end: 2 }, [2, 3]],
  [{ evidence: '`send(path);`', line_start: 90, line_end: 90 }, [3, 3]],
  [{ evidence: '```js const path = join(..., name); ```', line_end: 1 }, [2, 2]],
  [{ evidence: 'join(root, name); // <- here\n…\nsend(path)', line_end: 1 }, [2, 3]],
  [{ evidence: 'const name = ****;', file: 'A.js' }, [1, 3]],
  [{ file: '/home/ci/project/my dir/a.js' }, [1, 3]],
  [{ file: '`my dir\\a.js`' }, [1, 3]],
])('mends %j', (fields, [line_start, line_end]) => {
  expect(cite(fields)).toMatchObject({ file: 'my dir/a.js', line_start, line_end, anchor: {} });
});

test('of several copies of a quote or a file name, only one that is plainly meant is taken', () => {
  const source = makeSource({ 'my dir/a.js': `run(input);${'\n'.repeat(20)}run(input);\n`, 'other/a.js': CODE });
  const at = (line: number) => cite({ evidence: 'run(input);', line_start: line, line_end: line }, source);
  expect([at(2).line_start, at(20).line_start]).toEqual([1, 21]);
  expect(at(10).miscited).toContain('at line 1, 21');
  expect(problemWith({ file: 'a.js' }, source)).toContain('There is no file');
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
