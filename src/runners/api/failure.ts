// Reads why a request gave no usable reply. Only the provider's fields and errors decide, never the model's text.
import type { AssistantMessage } from '@earendil-works/pi-ai';
import { isContextOverflow } from '@earendil-works/pi-ai/utils/overflow';
import { oneLine } from '../../support/text.ts';
import type { Provider } from '../providers.ts';
import type { Outage, SessionEnd } from '../session.ts';

/** A provider that asks for a longer wait has a usage limit, which is the coordinator's to sit out. */
const LONGEST_WAIT_MS = 5 * 60_000;
const REFUSED_STOP = /^(refusal|sensitive|SAFETY|PROHIBITED_CONTENT|BLOCKLIST|SPII|RECITATION)$|content_filter$/;
const REFUSED_REQUEST = /content_filter|content_policy|cyber_policy|invalid_prompt|flagged as potentially violating/;
const BAD_KEY = /API_KEY_INVALID|API key (not valid|expired)/;
const NO_CREDIT = /credit balance is too low|insufficient_quota|specified API usage limits|spend(ing)?[ _]limit/i;
const UNKNOWN_MODEL = /model_not_found|invalid model|not a valid model/i;
const TOO_LARGE = /model_context_window_exceeded|Request too large/;
const UNTRUSTED = /certificate|ERR_TLS|ERR_SSL|EPROTO/i;

export type Failure =
  | { kind: 'full' }
  /** The same request may succeed later. `outage` is what to report if it never does. */
  | { kind: 'rate_limit' | 'passing'; outage: Outage; waitMs?: number }
  | { kind: 'final'; end: SessionEnd };

/** One request and what came of it. */
export interface Attempt {
  message: AssistantMessage;
  /** Absent when the server was not reached. */
  response?: Pick<Response, 'status' | 'headers'>;
  /** The stream held a refusal that the library takes for text. */
  refused: boolean;
}

export function failureOf({ message, response, refused }: Attempt, provider: Provider): Failure | undefined {
  const { errorMessage: error = '', rawStopReason: stop = '', stopReason } = message;
  const status = response?.status ?? 0;
  const said = oneLine(error || textOf(message), 300);
  if (refused || REFUSED_STOP.test(stop) || (status < 401 && REFUSED_REQUEST.test(error))) {
    return { kind: 'final', end: { kind: 'refused', message: `The provider declined the request: ${said}` } };
  }
  if (stopReason !== 'error' && stopReason !== 'aborted') return undefined;
  if (status === 413 || TOO_LARGE.test(error) || (status !== 429 && isContextOverflow(message)))
    return { kind: 'full' };

  const who = `The provider ${provider.name}`;
  const lasting = (cause: Outage['cause'], text: string): Failure => ({
    kind: 'final',
    end: { kind: 'outage', outage: { cause, message: text } },
  });
  if (status === 401 || status === 403 || BAD_KEY.test(error)) {
    return lasting('login', `The login was refused (${said}). Check ${provider.source}.`);
  }
  if (status === 402 || NO_CREDIT.test(error)) {
    return lasting('billing', `The account cannot be billed (${said}). Add credit, or use another login.`);
  }
  if (status === 404 || UNKNOWN_MODEL.test(error)) {
    const text = `The model ${message.model} is unknown to the provider ${provider.name}, or this login may not use it`;
    return lasting('model', `${text} (${said}). Choose another, or check the base URL.`);
  }
  if (status === 0 && UNTRUSTED.test(error)) {
    return lasting('environment', `${who} has no trusted connection (${said}). NODE_EXTRA_CA_CERTS adds an authority.`);
  }
  if (status >= 300 && status < 400) return lasting('environment', `${who} redirects requests. Mend its base URL.`);
  if (status >= 400 && status < 500 && ![408, 409, 429].includes(status)) {
    return { kind: 'final', end: { kind: 'failed', message: `${who} refused the request: ${said}` } };
  }

  const waitMs = response && askedWaitMs(response.headers, error);
  const isLimit = status === 429;
  const outage: Outage = isLimit
    ? { cause: 'usage_limit', message: `${who} limits the rate (${said}).` }
    : { cause: 'overloaded', message: `${who} is overloaded or cannot be reached (${said}).` };
  const resetsAt = isLimit ? planResetOf(response?.headers) : undefined;
  if (resetsAt === undefined && (waitMs ?? 0) <= LONGEST_WAIT_MS) {
    return { kind: isLimit ? 'rate_limit' : 'passing', outage, waitMs };
  }
  const limit = isLimit ? { ...outage, message: 'The usage limit is reached.' } : outage;
  return {
    kind: 'final',
    end: { kind: 'outage', outage: { ...limit, resetsAt: resetsAt ?? Date.now() + (waitMs ?? 0) } },
  };
}

export function textOf({ content }: AssistantMessage): string {
  return content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n');
}

/** Whether an event of a stream is a refusal: in OpenAI's Responses, in its Chat Completions, or at Google. */
export function isRefusalEvent(event: unknown): boolean {
  const { type, choices, promptFeedback } = event as {
    type?: string;
    choices?: { delta?: { refusal?: string } }[];
    promptFeedback?: { blockReason?: string };
  };
  return Boolean(type?.startsWith('response.refusal.') || choices?.[0]?.delta?.refusal || promptFeedback?.blockReason);
}

/** `retry-after` holds seconds or a date. Google puts the wait in the error instead. */
function askedWaitMs(headers: Headers, error: string): number | undefined {
  const after = headers.get('retry-after') ?? /retryDelay[\\":\s]+([\d.]+)s/.exec(error)?.[1] ?? '';
  const waits = [
    Number.parseFloat(headers.get('retry-after-ms') ?? ''),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
  ];
  return waits.find((ms) => ms >= 0);
}

/** A gateway may pass on the limit of the plan behind it. */
function planResetOf(headers: Headers | undefined): number | undefined {
  if (headers?.get('anthropic-ratelimit-unified-status') !== 'rejected') return undefined;
  return Number(headers.get('anthropic-ratelimit-unified-reset')) * 1000 || undefined;
}
