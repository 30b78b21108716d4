import * as z from 'zod';
import { decimal, integer, openMapping } from './fields.ts';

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

export const prices = z.preprocess(
  (input) => openMapping(input, (entry) => openMapping(entry, (value) => value, true)),
  z.record(z.string(), price, 'must give a price for each model, such as { my-model: { input: 3, output: 15 } }.'),
);
