import * as z from 'zod';
import { decimal, integer } from './fields.ts';

const dollars = decimal(0);
const PRICE_KEYS = 'input, output, cache_read, cache_write and context';

/** Dollars for a million tokens, and the context window in tokens. */
const price = z.strictObject(
  {
    input: dollars,
    output: dollars,
    cache_read: dollars.optional(),
    cache_write: dollars.optional(),
    context: integer(1).optional(),
  },
  `must hold only ${PRICE_KEYS}, such as { input: 3, output: 15 }.`,
);

/** Model names are free text, so the file reader hands these mappings over as they were written. */
export const prices = z.preprocess(
  (input) => asObject(input, (entry) => asObject(entry, (value) => value, true)),
  z.record(z.string(), price, 'must give a price for each model, such as { my-model: { input: 3, output: 15 } }.'),
);

function asObject(input: unknown, read: (value: unknown) => unknown, anyCase = false): unknown {
  if (!(input instanceof Map)) return input;
  const entries = [...(input as Map<unknown, unknown>)].filter(([, value]) => value !== null);
  return Object.fromEntries(entries.map(([key, value]) => [anyCase ? String(key).toLowerCase() : key, read(value)]));
}
