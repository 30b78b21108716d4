import { expect, test } from 'vitest';
import { createDiagnostics } from '../../src/events/diagnostics.ts';

function capture(logging) {
  const lines = [];
  return { lines, diagnostics: createDiagnostics(logging, { write: (line) => lines.push(line) }) };
}

test('JSON lines are filtered by level, and fields cannot displace the head', () => {
  const { lines, diagnostics } = capture({ level: 'warn', format: 'json' });
  for (const level of ['debug', 'info', 'warn', 'error'])
    diagnostics[level]('note', { level: 'x', cause: new Error('why') });
  expect(lines.map((line) => JSON.parse(line))).toEqual(
    ['warn', 'error'].map((level) => ({ time: expect.any(String), level, message: 'note', cause: 'why' })),
  );
});

test('a text line is one line without controls', () => {
  const { lines, diagnostics } = capture({ level: 'debug', format: 'text' });
  diagnostics.debug('two\n\u001b[2Jlines', { bead: 'a\nb', count: 2, absent: undefined });
  expect(lines.map((line) => line.replace(/^\S+Z /, ''))).toEqual(['DEBUG two lines bead="a\\nb" count=2\n']);
});
