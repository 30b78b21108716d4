import * as z from 'zod';
import type { PullRequest } from '../../forge/records.ts';
import type { Pending } from '../lander.ts';

export const PullTicket = z.object({ id: z.string(), pull: z.number() });
export const RefusalTicket = z.object({ refusedAt: z.number() });

/** `detail` follows the pull request's address. */
export function waitFor(id: string, pull: PullRequest, detail = 'is open'): Pending {
  const reason = `its pull request ${pull.html_url} ${detail}`;
  return {
    kind: 'pending',
    ticket: { reason, waitsIn: 'any_run', holdsUpAll: false, data: { id, pull: pull.number } },
  };
}

export function refusedPush(reason: string): Pending {
  return {
    kind: 'pending',
    ticket: { reason, waitsIn: 'this_run', holdsUpAll: false, data: { refusedAt: Date.now() } },
  };
}
