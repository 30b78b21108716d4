// Reads why a request gave no usable reply. Only the provider's fields and errors decide, never the model's text.
import type { AssistantMessage } from '@earendil-works/pi-ai';
import { isContextOverflow } from '@earendil-works/pi-ai/utils/overflow';
import { oneLine } from '../../support/text.ts';
import { providerOutage, retryTime } from '../provider-outage.ts';
import type { Provider } from '../providers.ts';
import type { Outage, SessionEnd } from '../session.ts';

/** A provider that asks for a longer wait has a usage limit, which is the coordinator's to sit out. */
const LONGEST_WAIT_MS = 5 * 60_000;
const REFUSED_STOP = /^(refusal|sensitive|SAFETY|PROHIBITED_CONTENT|BLOCKLIST|SPII|RECITATION)$|content_filter$/;
const REFUSED_REQUEST = /content_filter|content_policy|cyber_policy|invalid_prompt|flagged as potentially violating/;
/** Google says that a key is bad with a 400, OpenAI that there is no credit with a 429, and so on. */
const MEANT_STATUS = [
  [/API_KEY_INVALID|API key (not valid|expired)/, 401],
  [/insufficient_quota|exceeded your current quota.*platform\.openai/s, 402],
  [/model_not_found|invalid model|not a valid model/i, 404],
  [/"rate_limit_error"|rate_limit_exceeded/, 429],
] as const;
const TOO_LARGE = /model_context_window_exceeded|Request too large/;
const UNTRUSTED = /certificate|ERR_TLS|ERR_SSL|EPROTO/i;

export type Failure =
  | { kind: 'full' }
  /** The same request may succeed later. `outage` is what to report if it never does. */
  | { kind: 'rate_limit' | 'passing'; outage: Outage; waitMs?: number }
  | { kind: 'final'; end: SessionEnd };

/** One request and what came of it. */
export interface RequestResult {
  message: AssistantMessage;
  /** Absent when the server was not reached. */
  response?: Pick<Response, 'status' | 'headers'>;
  /** The stream held a refusal that the library takes for text. */
  refused: boolean;
}

export function failureOf({ message, response, refused }: RequestResult, provider: Provider): Failure | undefined {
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
  if (status === 0 && UNTRUSTED.test(error)) {
    return stopFor({
      cause: 'environment',
      message: `${who} has no trusted connection (${said}). NODE_EXTRA_CA_CERTS adds an authority.`,
    });
  }
  if (status >= 300 && status < 400)
    return stopFor({ cause: 'environment', message: `${who} redirects requests. Mend its base URL.` });
  const planResetsAt = planResetOf(response?.headers);
  const resetsAt = planResetsAt ?? (response && comeBackTime(response.headers, error));
  const meant = MEANT_STATUS.find(([words]) => words.test(error))?.[1] ?? status;
  const outage = providerOutage({ status: meant, text: error, resetsAt }, message.model, `Check ${provider.source}.`);
  if (outage === undefined)
    return { kind: 'final', end: { kind: 'failed', message: `${who} refused the request: ${said}` } };
  const waitMs = outage.resetsAt && Math.max(0, outage.resetsAt - Date.now());
  const mayPass = (meant === 429 || outage.cause === 'overloaded') && planResetsAt === undefined;
  if (!mayPass || (waitMs ?? 0) > LONGEST_WAIT_MS) return stopFor(outage);
  return { kind: meant === 429 ? 'rate_limit' : 'passing', outage, waitMs };
}

function stopFor(outage: Outage): Failure {
  return { kind: 'final', end: { kind: 'outage', outage } };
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

/** Google puts the wait in its error, and OpenAI in a header of its own too. */
function comeBackTime(headers: Headers, error: string): number | undefined {
  const ms = headers.get('retry-after-ms');
  const inError = /retryDelay[\\":\s]+([\d.]+)s/.exec(error)?.[1];
  return retryTime(ms ? `${Number(ms) / 1000}` : (headers.get('retry-after') ?? inError));
}

/** A gateway may pass on the limit of the plan behind it. */
function planResetOf(headers: Headers | undefined): number | undefined {
  if (headers?.get('anthropic-ratelimit-unified-status') !== 'rejected') return undefined;
  return Number(headers.get('anthropic-ratelimit-unified-reset')) * 1000 || undefined;
}
