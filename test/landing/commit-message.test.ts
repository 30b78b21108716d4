import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { withTrailer, wrapLines } from '../../src/landing/commit-message.ts';

const pieces = ['word', ' ', ' ', '\n', '\n\n', 'x'.repeat(80), 'Bead: a-1', 'Change-Id: I1', '---', '$1'];
const text = fc.array(fc.constantFrom(...pieces), { maxLength: 60, size: 'max' }).map((parts) => parts.join(''));

test('whatever a hook makes of the message, it ends with a block of trailers that names the bead', async () => {
  const property = fc.property(text, (body) => {
    const message = withTrailer(`Subject\n\n${body}`, { id: 'a-1' });
    const trailers = message
      .trimEnd()
      .split(/\n\s*\n/)
      .slice(1)
      .at(-1)
      .split('\n');
    expect(trailers).toContain('Bead: a-1');
    expect(trailers.filter((line) => !/^[\w-]+: /.test(line))).toEqual([]);
  });
  await fc.assert(property, { seed: 1 });
});

test('wrapping keeps every word, and leaves only single words and indented lines over 72 columns', async () => {
  const property = fc.property(text, (summary) => {
    expect(wrapLines(summary).match(/\S+/g)).toEqual(summary.match(/\S+/g));
    expect(
      wrapLines(summary)
        .split('\n')
        .filter((line) => line.length > 72 && /^\S+ +\S/.test(line)),
    ).toEqual([]);
  });
  await fc.assert(property, { seed: 1 });
});
