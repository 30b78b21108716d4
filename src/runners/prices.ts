// What tokens cost: the user's `prices`, else pi-ai's table, else a high guess.
import type { Api, Model, ModelCost } from '@earendil-works/pi-ai';
import { ANTHROPIC_MODELS } from '@earendil-works/pi-ai/providers/anthropic.models';
import { GOOGLE_MODELS } from '@earendil-works/pi-ai/providers/google.models';
import { OPENAI_MODELS } from '@earendil-works/pi-ai/providers/openai.models';
import { OPENROUTER_MODELS } from '@earendil-works/pi-ai/providers/openrouter.models';
import type { Config } from '../config/schema.ts';
import type { Tokens } from './session.ts';

/** Dollars for a million tokens. */
export interface Price extends ModelCost {
  /** The context window, in tokens. Undefined when nobody has said. */
  context: number | undefined;
  /** Every sum that rests on this price must be shown as a guess. */
  guessed: boolean;
}

/** Above nearly every list price, so that a budget ends a run too early rather than too late. */
const GUESS = { input: 15, output: 75, cacheRead: 1.5, cacheWrite: 18.75 };

/** The makers' own lists come last, so they win. A router's entry without a price stands for whichever model it picks. */
const TABLE = new Map(
  [OPENROUTER_MODELS, GOOGLE_MODELS, OPENAI_MODELS, ANTHROPIC_MODELS]
    .flatMap((list) => Object.values(list))
    .filter(({ id, cost }) => cost.output > 0 || id.endsWith(':free'))
    .map((model) => [plainName(model.id), model]),
);

/** `model` may be spelled as a cloud or a gateway does, or be a family such as `opus`, which stands for its newest. */
export function priceOf(model: string, prices: Config['prices'] = {}): Price {
  const name = plainName(model);
  const listed = listedModel(model);
  const own = Object.hasOwn(prices, model)
    ? prices[model]
    : Object.entries(prices).find(([key]) => plainName(key) === name)?.[1];
  const context = own?.context ?? listed?.contextWindow;
  if (own === undefined) return { ...(listed?.cost ?? GUESS), context, guessed: listed === undefined };
  const { input, output, cache_read: cacheRead = input, cache_write: cacheWrite = input * 1.25 } = own;
  return { input, output, cacheRead, cacheWrite, context, guessed: false };
}

/** The table's entry for a model, which may be spelled in the same ways. */
export function listedModel(model: string): Model<Api> | undefined {
  const name = plainName(model);
  return TABLE.get(name) ?? newestOf(name);
}

/** The dollars for one request. Some models charge more for all of a long one. */
export function costOf(price: Price, tokens: Tokens): number {
  const { input, output, cacheRead, cacheWrite, cacheWriteHour = 0 } = tokens;
  const tiers = (price.tiers ?? []).filter((tier) => input + cacheRead + cacheWrite > tier.inputTokensAbove);
  const rates = tiers.toSorted((a, b) => a.inputTokensAbove - b.inputTokensAbove).at(-1) ?? price;
  const writes = (cacheWrite - cacheWriteHour) * rates.cacheWrite + cacheWriteHour * 2 * rates.input;
  return (input * rates.input + output * rates.output + cacheRead * rates.cacheRead + writes) / 1e6;
}

/** For text that a provider did not count. Code takes about 3.5 characters a token, so this errs on the high side. */
export function estimateTokens(characters: number): number {
  return Math.ceil(characters / 3);
}

function plainName(model: string): string {
  return model
    .toLowerCase()
    .replace(/\[1m\]$/, '')
    .replace(/^(anthropic|openai|google|models)\//, '')
    .replace(/^(?:.*[./])?(claude-.*?)(?:[-@]\d{8})?(?:-v\d+(?::\d+)?)?$/, '$1')
    .replace(/-\d{4}-\d\d-\d\d$/, '')
    .replaceAll('.', '-');
}

function newestOf(family: string): ReturnType<typeof TABLE.get> {
  const pattern = new RegExp(`^claude-${RegExp.escape(family)}(-\\d+)+$`);
  const names = [...TABLE.keys()].filter((name) => pattern.test(name));
  return TABLE.get(names.toSorted((a, b) => a.localeCompare(b, 'en', { numeric: true })).at(-1) ?? '');
}
