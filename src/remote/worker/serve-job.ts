import type { Outage } from '../../runners/session.ts';
import { messageOf } from '../../support/errors.ts';
import { oneLine } from '../../support/text.ts';
import type { ClaimedJob } from '../job-record.ts';
import { brokenOutcome, endOf, type AnyJobOutcome } from '../protocol.ts';
import type { JobLease } from './job-lease.ts';
import type { JobResult, JobRunner } from './job-runner.ts';

/** A job that takes its machine down, as by using up the memory, must not go round all of them for ever. */
const MOST_LOSSES = 5;

/** Runs a claimed job, and gives its outcome to the coordinator, or hands the job back if it was stopped. */
export async function serveJob(
  { key, claim, lease }: { key: string; claim: ClaimedJob; lease: JobLease },
  { name, runner, notice }: { name: string; runner: JobRunner; notice: (text: string) => void },
): Promise<void> {
  const { job } = claim.payload;
  const label = `${job.kind === 'session' ? 'Session' : 'Gate'} ${oneLine(job.id, 100)}`;
  notice(`${label}: started`);
  lease.begin(job.kind === 'session' ? job.session.idleTimeoutMs : undefined);
  const broken = (message: string, cause: Outage['cause']): JobResult => ({
    outcome: brokenOutcome(job, message, cause),
  });
  const result =
    claim.losses >= MOST_LOSSES
      ? broken(
          `${claim.losses} workers fell silent while they ran this job. It may use up their memory.`,
          'environment',
        )
      : await runner.run(key, claim, lease).catch((error: unknown) => broken(messageOf(error), 'machine'));
  const { kind } = endOf(result.outcome);
  const handedBack = kind === 'cancelled';
  await lease.end({ commit: result.commit, outcome: withWorkerName(result.outcome, name), finished: !handedBack });
  notice(`${label}: ${lease.lost ? 'no longer ours, so its result is discarded' : handedBack ? 'handed back' : kind}`);
}

/** An outage is mended on the machine where it happened. */
function withWorkerName(outcome: AnyJobOutcome, worker: string): AnyJobOutcome {
  const end = endOf(outcome);
  if (end.kind !== 'outage') return outcome;
  const named = { ...end, outage: { ...end.outage, message: `On the worker ${worker}: ${end.outage.message}` } };
  return 'end' in outcome ? { ...outcome, end: named } : named;
}
