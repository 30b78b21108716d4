import { tmpdir } from 'node:os';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { git, tryGit } from '../../src/git/git.ts';
import { runPooled } from '../../src/support/shell-pool.ts';

test('arguments, input and variables reach a pooled program as they are, also side by side', async () => {
  const text = fc.string({
    unit: fc.oneof(fc.constantFrom(...'\'"`$\\\n\r\t%;&|(){}*~#! -\x81\x88'), fc.string({ unit: 'grapheme' })),
  });
  const echo = async ([argument, input, value]) => {
    const script = 'printf %s "$1"; cat; printf %s "$VALUE" >&2; exit 3';
    const env = { PATH: process.env.PATH, VALUE: value };
    const result = await runPooled('sh', ['-c', script, 'sh', argument], { input, env });
    expect(result).toEqual({ code: 3, stdout: argument + input, stderr: value, timedOut: false });
  };
  const calls = fc.array(fc.tuple(text, text, fc.constantFrom('', "it's $HOME\n")), { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(calls, async (all) => {
      await Promise.all(all.map(echo));
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('a pooled program may be given and may print much, with NUL, or leave its input unread', async () => {
  for (const input of ['é\n'.repeat(500_000), 'a\0b'])
    expect((await runPooled('cat', [], { input })).stdout).toBe(input);
  expect((await runPooled('printf', ['a\\0b'])).stdout).toBe('a\0b');
  expect(await runPooled('true', [], { input: 'x'.repeat(500_000) })).toMatchObject({ code: 0, stderr: '' });
});

test('a shell of the pool that is killed fails only its own command', async () => {
  expect((await runPooled('sh', ['-c', 'kill -9 $PPID'])).code).toBe(null);
  expect(await runPooled('echo', ['next'])).toMatchObject({ code: 0, stdout: 'next\n' });
});

test.for([{}, { timeoutMs: 10_000 }])('a missing git is named, with the options %o', async (options) => {
  await expect(tryGit(tmpdir(), ['version'], { ...options, env: { PATH: '/nowhere' } })).rejects.toThrow(
    'git is not on PATH',
  );
  expect(await git(tmpdir(), ['version'], options)).toMatch(/^git version/);
});
