// Describes a model to pi-ai, and loads the library's code for its API.
import type { Api, Model, ProviderStreams, ThinkingLevel } from '@earendil-works/pi-ai';
import { listedModel, priceOf } from '../prices.ts';
import type { Provider } from '../providers.ts';
import type { SessionSpec } from '../session.ts';

const DEFAULT_MODEL = 'sonnet';
const FAMILIES = /^(opus|sonnet|haiku|fable)$/;
/** Providers count this much against a rate limit before they have written it. */
const MOST_OUTPUT_TOKENS = 64_000;
/** Nearly every model can write this much. */
const UNLISTED_OUTPUT_TOKENS = 16_000;
const FREE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

const APIS = {
  anthropic: { api: 'anthropic-messages', load: () => import('@earendil-works/pi-ai/api/anthropic-messages') },
  'openai-responses': { api: 'openai-responses', load: () => import('@earendil-works/pi-ai/api/openai-responses') },
  'openai-chat': { api: 'openai-completions', load: () => import('@earendil-works/pi-ai/api/openai-completions') },
  google: { api: 'google-generative-ai', load: () => import('@earendil-works/pi-ai/api/google-generative-ai') },
};

export interface ChosenModel {
  /** Its `contextWindow` is 0 when nobody has said. The meter prices what it uses. */
  model: Model<Api>;
  effort: ThinkingLevel | undefined;
  stream: ProviderStreams['streamSimple'];
}

export async function chooseModel(provider: Provider, spec: SessionSpec): Promise<ChosenModel> {
  const { api, load } = APIS[provider.api];
  const named = idOf(provider, spec.model);
  const id = provider.modelOverrides?.[named] ?? named;
  const found = listedModel(id) ?? listedModel(named);
  // What the table says about calling a model holds only for the API that it lists.
  const listed = found?.api === api && found.provider !== 'openrouter' ? found : undefined;
  const model: Model<Api> = {
    id,
    name: id,
    api,
    provider: listed?.provider ?? provider.name,
    baseUrl: provider.baseUrl,
    input: ['text'],
    cost: FREE,
    reasoning: listed?.reasoning ?? spec.effort !== undefined,
    thinkingLevelMap: listed?.thinkingLevelMap,
    contextWindow: priceOf(id, spec.prices).context ?? found?.contextWindow ?? 0,
    maxTokens: Math.min(found?.maxTokens ?? UNLISTED_OUTPUT_TOKENS, MOST_OUTPUT_TOKENS),
    compat: compatOf(provider, listed),
  };
  const effort = spec.effort ?? (provider.api === 'openai-responses' ? 'medium' : 'high');
  const { streamSimple } = (await load()) as { streamSimple: ChosenModel['stream'] };
  return { model, effort: model.reasoning ? effort : undefined, stream: streamSimple };
}

/** Reads a name as Claude Code does: a family stands for its newest model, and `[1m]` is no part of the name. */
function idOf({ api, env }: Provider, written: string | undefined): string {
  const name = (written || env.ANTHROPIC_MODEL || DEFAULT_MODEL).replace(/\[1m\]$/i, '');
  const family = api === 'anthropic' ? FAMILIES.exec(name.toLowerCase())?.[0] : undefined;
  if (family === undefined) return name;
  const pinned = env[`ANTHROPIC_DEFAULT_${family.toUpperCase()}_MODEL`]?.replace(/\[1m\]$/i, '');
  return pinned || (listedModel(family)?.id ?? name);
}

function compatOf({ api, baseUrl }: Provider, listed: Model<Api> | undefined): Model<Api>['compat'] {
  if (api === 'anthropic') {
    // Without the betas that gateways refuse, a fallback to another model, or a conversation kept on the server.
    const { forceAdaptiveThinking = listed === undefined } = (listed as Model<'anthropic-messages'>)?.compat ?? {};
    return { forceAdaptiveThinking, supportsMessageThreads: false };
  }
  if (api !== 'openai-chat' || /(^|\.)(openai|azure)\.com$/.test(new URL(baseUrl).hostname)) return listed?.compat;
  // Local servers know the older name of the limit, and some refuse fields that they do not know.
  return { supportsStore: false, maxTokensField: 'max_tokens' };
}
