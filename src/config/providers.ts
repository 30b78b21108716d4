import * as z from 'zod';
import { choice, openMapping, scalar } from './fields.ts';

export const PROVIDER_APIS = ['anthropic', 'openai-responses', 'openai-chat', 'google'] as const;
/** The provider that the Claude login pays for. */
export const CLAUDE_PROVIDER = 'anthropic';

export const providerName = scalar('a name such as openai, of letters, digits, - and _', (name) =>
  /^\w[\w-]*$/.test(name) ? name.toLowerCase() : undefined,
);

export const baseUrl = scalar(
  'an http or https URL without a password or a query, such as http://localhost:11434/v1',
  (url) => (/^https?:\/\/[^\s@?#]+$/i.test(url) && URL.canParse(url) ? url.replace(/\/+$/, '') : undefined),
  { isSecret: true },
);

const provider = z.strictObject(
  {
    api: choice(PROVIDER_APIS).optional(),
    base_url: baseUrl.optional(),
    api_key_env: scalar(
      'the name of a variable, such as MY_API_KEY, and not the key itself',
      (name) => (/^[A-Z_][A-Z\d_]*$/.test(name) ? name : undefined),
      { isSecret: true },
    ).optional(),
  },
  'must hold only api, base_url and api_key_env.',
);

export const providers = z.preprocess(
  (input) => openMapping(input, (entry) => openMapping(entry, (value) => value, true), true),
  z
    .record(
      z.string(),
      provider,
      'must describe each provider, such as { local: { api: openai-chat, base_url: "http://localhost:11434/v1" } }.',
    )
    .refine(
      (all) => !(CLAUDE_PROVIDER in all),
      `must not set ${CLAUDE_PROVIDER}, which is the Claude login. Rename it.`,
    ),
);
