// Reads how a session ended from typed fields. The agent's own text never decides.
import type { SDKAssistantMessageError, SDKResultMessage } from '@anthropic-ai/claude-agent-sdk';
import { oneLine } from '../../support/text.ts';
import { providerOutage } from '../provider-outage.ts';
import type { Outage, SessionEnd } from '../session.ts';

/** What the provider last said, until a reply gets through again. */
export interface ApiTrouble {
  error?: SDKAssistantMessageError;
  status?: number | null;
  /** When a subscription's limit ends, in milliseconds since the epoch. */
  resetsAt?: number;
  /** From the `retry-after` header. */
  retryAt?: number;
  refusal?: string;
}

/** The HTTP status that each of Claude Code's names for an error stands for. A cloud provider's own may differ. */
const STATUSES: Partial<Record<SDKAssistantMessageError, number>> = {
  authentication_failed: 401,
  oauth_org_not_allowed: 401,
  verification_required: 401,
  cloud_credential_error: 401,
  billing_error: 402,
  account_on_hold: 402,
  model_not_found: 404,
  rate_limit: 429,
  max_output_tokens: 400,
};
const LOGIN_ADVICE = 'Log in again with `claude auth login`, or renew the token.';

export function endOfResult(result: SDKResultMessage, trouble: ApiTrouble, model: string): SessionEnd {
  const text = result.subtype === 'success' ? result.result : result.errors.join('; ');
  if (trouble.refusal !== undefined || result.stop_reason === 'refusal') {
    return { kind: 'refused', message: `The provider declined the request: ${oneLine(trouble.refusal ?? text, 300)}` };
  }
  if (result.subtype === 'error_max_turns') return { kind: 'max_turns' };
  if (result.subtype === 'error_max_budget_usd') return { kind: 'failed', message: oneLine(text, 500) };
  if (result.subtype === 'error_max_structured_output_retries')
    return { kind: 'no_answer', message: oneLine(text, 500) };
  if (result.subtype !== 'success' && result.startup_failure_reason !== undefined) return failedStart(text);
  if (!result.is_error) return { kind: 'finished', text };
  if (result.terminal_reason === 'prompt_too_long' || result.terminal_reason === 'blocking_limit')
    return { kind: 'failed', message: oneLine(text, 500), tooLarge: true };
  const status = (result.subtype === 'success' ? result.api_error_status : undefined) ?? trouble.status;
  const fromApi = result.terminal_reason === 'api_error' || trouble.error !== undefined;
  const outage = fromApi ? outageOf({ ...trouble, status }, model, text) : undefined;
  return outage
    ? { kind: 'outage', outage }
    : { kind: 'failed', message: oneLine(text, 500) || 'Claude Code reported an error' };
}

/** Claude Code ended before it asked the model anything, so every other session would end the same way. */
export function failedStart(detail: string): SessionEnd {
  const message = `Claude Code did not start: ${oneLine(detail, 500)}. Check claude.extra_args and your Claude settings.`;
  return { kind: 'outage', outage: { cause: 'environment', message } };
}

/** Undefined when the request itself was at fault, as when a prompt is too long. */
export function outageOf(trouble: ApiTrouble, model: string, text?: string): Outage | undefined {
  const { error = 'unknown', resetsAt, retryAt } = trouble;
  const status = STATUSES[error] ?? trouble.status ?? (error === 'invalid_request' ? 400 : undefined);
  const outage = providerOutage({ status, text, resetsAt: retryAt }, model, LOGIN_ADVICE);
  if (resetsAt === undefined || ['login', 'billing', 'model'].includes(outage?.cause ?? '')) return outage;
  return { cause: 'usage_limit', message: 'The usage limit is reached.', resetsAt };
}
