// Records how an attempt ended: in the state, in the tracker and as events.
import { messageOf } from '../support/errors.ts';
import { clip, countOf, plainText } from '../support/text.ts';
import type { Bead } from '../tracker/tracker.ts';
import type { Attempt } from './attempt.ts';
import { backoffDelay } from './backoff.ts';
import { closing, settleClaim } from './claims.ts';
import { branchOf, type DrainContext } from './context.ts';
import type { BeadRecord, ClaimEnding } from './state-format.ts';
import type { Ending } from './steps.ts';

const REASON_LIMIT = 16_000;
const CONFIDENTIAL = 'The details are in the local audit store.';

/** Never rejects: a claim that cannot be settled now stays in the state, and the drain tries again. */
export async function concludeAttempt(
  { context, bead, record, view, sessions }: Attempt,
  ending: Ending | undefined,
): Promise<void> {
  const { state, bus, outages, guard } = context;
  const failure = ending?.result === 'failed' || ending?.result === 'released' ? ending : undefined;
  const whole =
    ending === undefined || ending.result === 'landed' ? undefined : clip(plainText(ending.reason), REASON_LIMIT);
  const reason = failure ? publicReason(context, bead, whole) : whole;
  if (ending?.result === 'interrupted' && ending.outage !== undefined) outages.report(ending.outage, Date.now());
  if (failure !== undefined || ending?.result === 'landed') outages.worked();
  if (failure !== undefined) {
    const delay = failure.hopeless ? undefined : backoffDelay(record.failures + 1, context.config.backoff);
    const retryAt = delay === undefined ? undefined : Date.now() + delay;
    Object.assign(record, {
      failures: record.failures + 1,
      retryAt,
      abandoned: delay === undefined,
      lastError: whole,
      progress: undefined,
    });
  }
  try {
    if (record.claim !== undefined && ending !== undefined)
      record.claim.ending = claimEnding(context, record, ending, reason);
    if (failure !== undefined && guard.guards(bead)) guard.keep(bead, failure.reason);
    // A landing is recorded by its commit already, if it has one.
    if (failure !== undefined || (ending?.result === 'landed' && ending.commit === undefined)) await state.save();
    await settleClaim(context, record);
  } catch (error) {
    bus.emit({ type: 'error', bead_id: bead.id, message: `${bead.id} is not handed back yet: ${messageOf(error)}` });
  }
  if (ending === undefined) return;
  bus.emit({
    type: 'iteration.end',
    bead_id: bead.id,
    result: ending.result,
    reason,
    retry_at: failure && record.retryAt !== undefined ? new Date(record.retryAt).toISOString() : undefined,
    cost_usd: sessions.costUsd,
    duration_ms: Date.now() - Date.parse(view.started_at),
  });
  if (failure && record.abandoned) reportAbandoned(context, bead, record);
}

export function reportAbandoned(context: DrainContext, bead: Bead, { attempts, lastError }: BeadRecord): void {
  const reason = publicReason(context, bead, lastError);
  context.bus.emit({ type: 'bead.abandoned', bead_id: bead.id, attempts, reason });
}

/** Why an attempt failed, as events and the tracker may show it. */
function publicReason({ guard }: DrainContext, bead: Bead, reason = ''): string {
  return guard.guards(bead) ? CONFIDENTIAL : reason;
}

/** An interruption has no ending of its own: whether its work landed first is read from the landing branch. */
function claimEnding(context: DrainContext, record: BeadRecord, ending: Ending, reason = ''): ClaimEnding | undefined {
  const kept = `Any work is kept on the branch ${branchOf(record.id)}.`;
  switch (ending.result) {
    case 'landed':
      return closing(context, ending.commit, clip(plainText(ending.summary), 2000));
    case 'interrupted':
      return undefined;
    case 'unlanded':
      return {
        status: 'open',
        comment: `It has not landed, because ${reason}. ${kept} The next start goes on from there.`,
      };
    default:
      return record.abandoned
        ? {
            status: 'blocked',
            comment: `Abandoned after ${countOf(record.attempts, 'attempt')}. ${kept} \`atari retry ${record.id}\` reopens it.\n\n${reason}`,
          }
        : { status: 'open', comment: `Attempt ${record.attempts} did not succeed. ${kept}\n\n${reason}` };
  }
}
