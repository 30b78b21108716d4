import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDuration } from '../../src/config/duration.ts';
import { defaultLayer, fileLayer } from '../../src/config/layers.ts';
import { maskCredentials } from '../../src/config/mask.ts';
import { UsageError } from '../../src/support/errors.ts';
import { makeProject } from '../support/fixtures.ts';

const seeded = { seed: 20260101, numRuns: 500 };

test('a duration is the sum of its parts', async () => {
  const units = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, ' Minutes': 60_000 };
  const parts = fc.array(fc.tuple(fc.nat(999), fc.constantFrom(...Object.keys(units))), { minLength: 1 });
  await fc.assert(
    fc.property(parts, fc.constantFrom('', ' '), (list, gap) => {
      const total = list.reduce((sum, [amount, unit]) => sum + amount * units[unit], 0);
      expect(parseDuration(list.map((part) => part.join('')).join(gap))).toBe(total);
    }),
    seeded,
  );
  expect(parseDuration('1.5h')).toBe(5_400_000);
});

test.each(['', '5', '-5s', '1,5h', '1h30', 'h', '5 months', '1:30', '1e3s'])('%j is no duration', (text) => {
  expect(parseDuration(text)).toBeUndefined();
});

test('a password is hidden whatever it contains', async () => {
  const places = ['redis://:$@host:6379/0', 'rediss://user:$@host', 'https://$@host/a.git', 'ssh://git:$@host/a'];
  await fc.assert(
    fc.property(fc.constantFrom(...places), fc.string(), (place, middle) => {
      const masked = maskCredentials(place.replace('$', () => `HEAD${middle}TAIL`));
      expect(masked).not.toMatch(/HEAD|TAIL/);
    }),
    seeded,
  );
});

test.each([
  ['git@example.com:me/a.git', 'git@example.com:me/a.git'],
  ['ssh://git@example.com/a.git', 'ssh://git@example.com/a.git'],
  ['/srv/a.git', '/srv/a.git'],
  ['redis://host?password=s3&db=1', 'redis://host?password=***&db=1'],
  ["fatal: no access to 'https://me:s3@example.com/a'", "fatal: no access to 'https://***@example.com/a'"],
])('%s is shown as %s', (text, masked) => {
  expect(maskCredentials(text)).toBe(masked);
});

test('any config file either loads or is refused with its name', async () => {
  const project = makeProject({ git: false });
  const path = project.path('fuzz.yaml');
  const keys = defaultLayer().map(({ key }) => key);
  const words = [...new Set(keys.flatMap((key) => key.split('.')))];
  const syntax = [
    ': ',
    ':\n  ',
    '\n',
    '- ',
    '[',
    ']',
    '{',
    '}',
    ',',
    '"',
    '&a ',
    '*a',
    '<<: ',
    '!',
    '|',
    '? ',
    '~',
    '\t',
    '5s',
  ];
  const token = fc.oneof(
    fc.constantFrom(...words),
    fc.constantFrom(...syntax),
    fc.string({ unit: 'binary', maxLength: 2 }),
  );
  const soup = fc.array(token, { maxLength: 12 }).map((tokens) => tokens.join(''));
  const setting = fc
    .tuple(fc.constantFrom(...keys), soup)
    .map(([key, value]) => `${key.replace('.', ':\n  ')}: ${value}`);
  await fc.assert(
    fc.property(fc.oneof(soup, setting), (text) => {
      project.write({ [path]: text });
      try {
        expect(keys).toEqual(expect.arrayContaining(fileLayer(path).map(({ key }) => key)));
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
        expect(error.message).toContain(path);
      }
    }),
    { ...seeded, numRuns: 1000 },
  );
});
