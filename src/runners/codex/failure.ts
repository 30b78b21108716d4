import { oneLine } from '../../support/text.ts';
import { providerOutage } from '../provider-outage.ts';
import type { SessionEnd } from '../session.ts';
import type { TurnError } from './protocol.ts';

const REFUSALS = new Set(['cyberPolicy', 'bioPolicy', 'misalignmentPolicyViolation', 'inferenceHookDenied']);
const NO_CREDIT = /quota exceeded|out of credits|billing details/i;
const CUT_OFF = /stream disconnected|error sending request|timed out/i;
const NO_KEY = /missing environment variable/i;

/** The HTTP status that each of Codex's kinds of error stands for. */
const STATUSES = new Map(
  Object.entries({
    unauthorized: 401,
    modelNotFound: 404,
    usageLimitExceeded: 429,
    rateLimitExceeded: 429,
    apiKeySpendLimitExceeded: 402,
    projectSpendLimitExceeded: 402,
    organizationSpendLimitExceeded: 402,
    serverOverloaded: 503,
    flexUnavailable: 503,
    policyCapacityUnavailable: 503,
    internalServerError: 500,
  }),
);

/** How a session ends whose turn failed. `resetsAt` is when the used-up limit ends, as far as Codex has said. */
export function endOfError(error: TurnError, model: string, resetsAt: number | undefined): SessionEnd {
  const { codexErrorInfo: info } = error;
  const text = [error.message, error.additionalDetails].filter(Boolean).join(' ');
  if (typeof info === 'string' && REFUSALS.has(info)) return { kind: 'refused', message: oneLine(text, 500) };
  const outage = providerOutage({ status: statusOf(info, text), text, resetsAt }, model, 'Run `codex login`.');
  return outage ? { kind: 'outage', outage } : { kind: 'failed', message: `Codex failed: ${oneLine(text, 500)}` };
}

/** Undefined when no response came. */
function statusOf(info: TurnError['codexErrorInfo'], text: string): number | undefined {
  if (info !== null && typeof info === 'object') return Object.values(info)[0]?.httpStatusCode ?? undefined;
  if (info === 'usageLimitExceeded' && NO_CREDIT.test(text)) return 402;
  return STATUSES.get(info ?? '') ?? (NO_KEY.test(text) ? 401 : CUT_OFF.test(text) ? undefined : 400);
}
