import { randomUUID } from 'node:crypto';
import type { SessionEvent, SessionLink, SessionReply, SessionRequest } from '../../runners/session.ts';
import { WakeSignal } from '../wake-signal.ts';
import type { JobRecord, Heartbeat } from '../job-record.ts';
import { type RequestAnswer, askId, type WorkerMessage, tickOf } from '../protocol.ts';

/** For how many leases a session waits for its coordinator, before it saves its work and frees the worker. */
const PATIENCE = 20;
const STOPPING: RequestAnswer = { reply: { ok: false, text: 'The session is being stopped.' } };

/** One worker's hold on one job: it renews the lease, and is the session's link to the coordinator. */
export class JobLease implements SessionLink {
  readonly holder = randomUUID();
  readonly wake = new WakeSignal();
  /** The job is no longer ours, and nothing that we report counts. */
  lost = false;
  readonly #stop = new AbortController();
  readonly signal = this.#stop.signal;
  readonly #record: JobRecord;
  readonly #leaseMs: number;
  readonly #awaited = new Map<string, { message: WorkerMessage; settle: (answer: RequestAnswer) => void }>();
  readonly #outbox: WorkerMessage[] = [];
  #count = 0;
  #watched = true;
  #patience: NodeJS.Timeout | undefined;
  #release: Heartbeat['release'];
  #reporting: Promise<void> | undefined;

  constructor(record: JobRecord, leaseMs: number) {
    this.#record = record;
    this.#leaseMs = leaseMs;
  }

  /** Call once the job is claimed. A session must not wait so long that it ends as idle. */
  begin(idleTimeoutMs = Infinity): void {
    const patienceMs = Math.min(PATIENCE * this.#leaseMs, Math.max(idleTimeoutMs / 2, this.#leaseMs), 2 ** 31 - 1);
    this.#patience = setTimeout(() => (this.#awaited.size > 0 ? this.stop() : this.#patience?.refresh()), patienceMs);
    this.#reporting = this.#keepReporting().finally(() => clearTimeout(this.#patience));
  }

  // A session spreads its link, so these and `signal` are own properties.
  readonly onEvent = (event: SessionEvent): void => void this.#post({ event });

  readonly ask = async (request: SessionRequest): Promise<SessionReply> => {
    // Money that was spent is reported even so.
    const message = this.signal.aborted && request.type !== 'spend' ? undefined : this.#post({ request });
    const answer = await new Promise<RequestAnswer>((settle) => {
      if (message === undefined || this.signal.aborted) settle(STOPPING);
      else this.#awaited.set(askId(message), { message, settle });
    });
    if ('error' in answer) throw new Error(answer.error);
    return answer.reply;
  };

  stop(): void {
    this.#stop.abort();
    for (const { settle } of this.#awaited.values()) settle(STOPPING);
    this.#awaited.clear();
  }

  /** Resolves when Redis has stored this and all messages, or the job turns out to be lost. */
  async end(release: NonNullable<Heartbeat['release']>): Promise<void> {
    this.#release = release;
    this.wake.ring();
    await this.#reporting;
  }

  #post(content: { event: SessionEvent } | { request: SessionRequest }): WorkerMessage {
    const message = { holder: this.holder, number: ++this.#count, ...content };
    this.#outbox.push(message);
    this.wake.ring();
    return message;
  }

  async #keepReporting(): Promise<void> {
    const tickMs = tickOf(this.#leaseMs);
    let sentAt = 0;
    for (; ; await this.wake.wait(tickMs)) {
      const release = this.#release;
      const fresh = [...this.#outbox];
      // A coordinator may have died between reading a request and answering it.
      const remind = this.#watched && fresh.length === 0 && performance.now() - sentAt > tickMs;
      const messages = remind ? [...this.#awaited.values()].map(({ message }) => message) : fresh;
      if (messages.length > 0) sentAt = performance.now();
      const awaited = [...this.#awaited.keys()];
      // Redis refuses commands for a while when it is loading or full.
      const reply = await this.#record.report({ holder: this.holder, messages, awaited, release }).catch(() => {});
      if (!reply) continue;
      this.#outbox.splice(0, fresh.length);
      for (const [id, answer] of reply.answers) {
        this.#awaited.get(id)?.settle(answer);
        this.#awaited.delete(id);
      }
      this.lost = reply.lost;
      this.#watched = reply.watched;
      if (reply.watched) this.#patience?.refresh();
      if (reply.lost || reply.cancelled) this.stop();
      if (reply.lost || release !== undefined) return;
    }
  }
}
