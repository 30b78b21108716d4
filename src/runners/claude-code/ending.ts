// Reads how a session ended from typed fields. The agent's own text never decides.
import type { SDKAssistantMessageError, SDKResultMessage } from '@anthropic-ai/claude-agent-sdk';
import { oneLine } from '../../support/text.ts';
import type { Outage, SessionEnd } from '../session.ts';

/** What the provider last said, until a reply gets through again. */
export interface ApiTrouble {
  error?: SDKAssistantMessageError;
  status?: number | null;
  /** Milliseconds since the epoch. */
  resetsAt?: number;
  refusal?: string;
}

const LOGIN_ERRORS = [
  'authentication_failed',
  'oauth_org_not_allowed',
  'verification_required',
  'cloud_credential_error',
];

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
export function outageOf({ error, status, resetsAt }: ApiTrouble, model: string, text = ''): Outage | undefined {
  const said = text === '' ? '' : ` (${oneLine(text, 200)})`;
  if (LOGIN_ERRORS.includes(error ?? '') || status === 401 || status === 403) {
    return {
      cause: 'login',
      message: `The login was refused${said}. Log in again with \`claude auth login\`, or renew the token.`,
    };
  }
  if (error === 'billing_error' || error === 'account_on_hold' || status === 402) {
    return { cause: 'billing', message: `The account cannot be billed${said}. Add credit, or use another login.` };
  }
  if (error === 'model_not_found' || status === 404) {
    return {
      cause: 'model',
      message: `The model ${model} is unknown to the provider, or this login may not use it. Choose another.`,
    };
  }
  if (resetsAt !== undefined) return { cause: 'usage_limit', message: 'The usage limit is reached.', resetsAt };
  if (error === 'rate_limit' || status === 429)
    return { cause: 'usage_limit', message: `The provider limits the rate${said}.` };
  if (
    error === 'invalid_request' ||
    error === 'max_output_tokens' ||
    (status != null && status >= 400 && status < 500 && status !== 408)
  ) {
    return undefined;
  }
  return { cause: 'overloaded', message: `The provider is overloaded or cannot be reached${said}.` };
}
