import { PassThrough } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { type KeyInput, readInput } from '../../src/tui/input/keys.ts';

async function inputOf(...chunks: (string | Uint8Array)[]) {
  const terminal = new PassThrough();
  const inputs: KeyInput[] = [];
  readInput(terminal, (input) => inputs.push(input));
  for (const chunk of chunks) terminal.write(chunk);
  await setImmediate();
  return inputs.map((input) => ('key' in input ? input.key : input));
}

test.each([
  ['jK ?é😀', ['j', 'K', ' ', '?', 'é', '😀']],
  ['\r\n\t\x7f\b\x03\x0c', ['enter', 'enter', 'tab', 'backspace', 'backspace', 'ctrl+c', 'ctrl+l']],
  ['\x1b[A\x1bOB\x1b[1;5C\x1b[5~\x1b[H\x1b[4~\x1b[Z', ['up', 'down', 'right', 'pageup', 'home', 'end', 'shift+tab']],
  ['\x1bq\x1b?\x1b\x1b[A', ['escape', 'q', 'escape', '?', 'escape', 'up']],
  ['\x1b[15~\x1bOP\x1b[I\x1b[2~q', ['q']],
])('%j gives %j', async (typed, keys) => {
  expect(await inputOf(typed)).toEqual(keys);
});

test('a paste is one text, however its bytes are cut', async () => {
  const bytes = Buffer.from('\x1b[200~pq\r日本 \x1b[A\x1b[201~j');
  const expected = [{ paste: 'pq\r日本 \x1b[A' }, 'j'];
  expect(await inputOf(bytes)).toEqual(expected);
  expect(await inputOf(...Array.from(bytes, (byte) => Buffer.of(byte)))).toEqual(expected);
});

test('Ctrl-C ends a paste whose end never comes', async () => {
  expect(await inputOf('\x1b[200~pq\x03q')).toEqual([{ paste: 'pq' }, 'q']);
});
