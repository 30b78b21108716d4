import { homedir, hostname } from 'node:os';
import { readFileRules } from '../../git/file-rules.ts';
import type { SessionLink } from '../../runners/session.ts';
import type { Job } from '../../jobs/job.ts';
import { oneLine } from '../../support/text.ts';
import { WakeSignal } from '../wake-signal.ts';
import type { JobRecord, JobRecordState } from '../job-record.ts';
import { brokenOutcome, cutShort, digest, needsSandbox, type AnyJobOutcome } from '../protocol.ts';
import { ownQueue, scopeKey, sharedQueue, tickOf } from '../protocol.ts';
import type { KnownWorkers } from './known-workers.ts';
import type { QueueWriter } from './queue-writer.ts';
import type { InputSender } from './input-sender.ts';
import { MessageRelay } from './message-relay.ts';

/** How long a cancelled job waits for a sign that its worker is alive and winding up. */
const CANCEL_GRACE_MS = 3000;
/** How long a session waits for the worker that can resume it, before any other may start it afresh. */
const PREFERENCE_MS = 2000;

export interface DispatchContext {
  scope: string;
  leaseMs: number;
  knownWorkers: KnownWorkers;
  queues: QueueWriter;
  sender: InputSender;
  notice: (text: string) => void;
}

/** Sees one job through: keeps it queued until a worker has it, relays its messages, and passes on a cancellation. */
export class DispatchedJob {
  readonly wake = new WakeSignal();
  readonly relay: MessageRelay;
  /** What was last seen of the job. */
  state: JobRecordState | undefined;
  readonly #job: Job;
  readonly #record: JobRecord;
  readonly #signal: AbortSignal;
  readonly #context: DispatchContext;
  #queue: string | undefined;
  #unheldSince = performance.now();
  #refusedSince: number | undefined;
  #giveUp: NodeJS.Timeout | undefined;
  #submitted = false;
  #over = false;

  constructor(job: Job, record: JobRecord, link: SessionLink, context: DispatchContext) {
    this.#job = job;
    this.#record = record;
    this.#signal = link.signal;
    this.#context = context;
    this.relay = new MessageRelay(record, link);
  }

  async run(): Promise<AnyJobOutcome> {
    let cancel = (): void => {};
    const givenUp = new Promise<undefined>((resolve) => {
      cancel = () => {
        this.#giveUp = setTimeout(resolve, CANCEL_GRACE_MS, undefined);
        this.wake.ring();
      };
    });
    this.#signal.addEventListener('abort', cancel);
    try {
      const outcome = this.#signal.aborted ? undefined : await Promise.race([this.#follow(), givenUp]);
      await this.relay.settled();
      return outcome ?? this.state?.interrupted ?? cutShort(this.#job, { kind: 'cancelled' });
    } finally {
      this.#over = true;
      this.#signal.removeEventListener('abort', cancel);
      clearTimeout(this.#giveUp);
      if (this.state?.outcome === undefined) this.withdraw();
    }
  }

  /** Has the job's commits put on the git remote again. */
  resubmit(): void {
    this.#submitted = false;
  }

  /** Gives undefined for a job that was cancelled. */
  async #follow(): Promise<AnyJobOutcome | undefined> {
    for (; !this.#over; await this.wake.wait(tickOf(this.#context.leaseMs))) {
      if (!this.#submitted && !(await this.#submit())) break;
      const cancelling = this.#signal.aborted;
      const state = await this.#record.watch(this.state?.cursor ?? '0-0', cancelling);
      if (this.#over) break;
      if (state === undefined) {
        this.resubmit();
        continue;
      }
      await this.#read(state);
      if (state.outcome !== undefined || (cancelling && !state.held)) return state.outcome;
      if (state.cancel === 'heard') this.#giveUp?.refresh();
      const refusal = this.#lastingRefusal(state);
      if (refusal !== undefined) return brokenOutcome(this.#job, refusal, 'environment');
      if (state.held) this.#unheldSince = performance.now();
      else await this.#enqueue(state);
    }
    return undefined;
  }

  /** False if the job was cancelled first. */
  async #submit(): Promise<boolean> {
    const { scope, sender } = this.#context;
    const job = this.#job;
    const [inputs, rules] = await Promise.all([
      sender.send(this.#record.key, job),
      job.place.kind === 'workspace' ? readFileRules(job.place.repo) : undefined,
    ]);
    if (this.#signal.aborted) return false;
    const project = digest(hostname(), job.place.kind === 'workspace' ? job.place.repo : '');
    this.#submitted = true;
    this.relay.recall(
      await this.#record.submit({ job, scope, project, home: homedir(), inputs, rules }, scopeKey(scope)),
    );
    return true;
  }

  async #read(state: JobRecordState): Promise<void> {
    const earlier = this.state;
    this.state = state;
    if (earlier?.worker !== undefined && state.holder !== undefined && state.holder !== earlier.holder) {
      this.#context.notice(oneLine(`A job of the worker ${earlier.worker} starts again on ${state.worker}.`));
    }
    const sessionId = state.outcome && 'end' in state.outcome ? state.outcome.sessionId : undefined;
    if (sessionId && state.worker) this.#context.knownWorkers.noteSession(sessionId, state.worker);
    for (const message of state.messages) await this.relay.deliver(message, state.holder);
  }

  /** Workers may be starting or being upgraded, so a refusal counts only after a lease. */
  #lastingRefusal({ held }: JobRecordState): string | undefined {
    const refusal = held ? undefined : this.#context.knownWorkers.refusal(this.#job);
    this.#refusedSince = refusal === undefined ? undefined : (this.#refusedSince ?? performance.now());
    return performance.now() - (this.#refusedSince ?? Infinity) > this.#context.leaseMs ? refusal : undefined;
  }

  async #enqueue({ worker }: JobRecordState): Promise<void> {
    const { knownWorkers, queues } = this.#context;
    const begun = worker !== undefined;
    const patient = !begun && performance.now() - this.#unheldSince < PREFERENCE_MS;
    const preferred = patient ? knownWorkers.preferred(this.#job) : undefined;
    const queue = preferred === undefined ? sharedQueue(this.#job.kind, needsSandbox(this.#job)) : ownQueue(preferred);
    const left = this.#queue;
    this.#queue = queue;
    if (left !== undefined && left !== queue) await queues.remove(left, this.#record.key);
    await queues.add(queue, this.#record.key, begun || left !== undefined);
  }

  /** Gives the job up. Nothing waits for this, as Redis may be away. A job that nobody watches is not started, and soon stops. */
  withdraw(): void {
    this.#record.watch('0-0', true).catch(() => {});
    if (this.#queue !== undefined) this.#context.queues.remove(this.#queue, this.#record.key).catch(() => {});
  }
}
