// Tells the provider's trouble from a request's own fault, in the same way for every runner.
import { oneLine } from '../support/text.ts';
import type { Outage } from './session.ts';

export interface ProviderFailure {
  /** Absent when no HTTP response came. */
  status?: number | null;
  /** The provider's own words. Never a model's. */
  text?: string;
  /** When the provider said to come back, in milliseconds since the epoch. */
  resetsAt?: number;
}

/** Anthropic sends both of these as plain bad requests. */
const SPENDING_LIMIT = /specified (\w+ )?API usage limits/i;
const NO_CREDIT = /credit balance is too low/i;

/** Undefined when the request itself was at fault, as when a prompt is too long. */
export function providerOutage(failure: ProviderFailure, model: string, loginAdvice: string): Outage | undefined {
  const { status, text = '', resetsAt } = failure;
  const said = text === '' ? '' : ` (${oneLine(text, 200)})`;
  if (SPENDING_LIMIT.test(text)) {
    const message = `The account's spending limit is reached${said}. Raise it with the provider, or wait.`;
    return { cause: 'usage_limit', message, resetsAt: regainsAccessAt(text) ?? resetsAt };
  }
  if (status === 401 || status === 403)
    return { cause: 'login', message: `The login was refused${said}. ${loginAdvice}` };
  if (status === 402 || NO_CREDIT.test(text)) {
    return { cause: 'billing', message: `The account cannot be billed${said}. Add credit, or use another login.` };
  }
  if (status === 404) {
    const message = `The model ${model} is unknown to the provider, or this login may not use it. Choose another.`;
    return { cause: 'model', message };
  }
  if (status === 429) return { cause: 'usage_limit', message: `The provider limits the rate${said}.`, resetsAt };
  if (status != null && status >= 400 && status < 500 && status !== 408) return undefined;
  return { cause: 'overloaded', message: `The provider is overloaded or cannot be reached${said}.`, resetsAt };
}

/** The time that a `retry-after` header names, as a number of seconds or as a date. */
export function retryTime(retryAfter: string | null | undefined): number | undefined {
  if (!retryAfter) return undefined;
  const time = Number.isNaN(Number(retryAfter)) ? Date.parse(retryAfter) : Date.now() + Number(retryAfter) * 1000;
  return Number.isFinite(time) ? Math.round(time) : undefined;
}

/** From "You will regain access on 2027-02-01 at 00:00 UTC". */
function regainsAccessAt(text: string): number | undefined {
  const [, day, time = '00:00'] = /regain access on (\d{4}-\d\d-\d\d)(?: at (\d\d:\d\d))?/i.exec(text) ?? [];
  return Date.parse(`${day}T${time}Z`) || undefined;
}
