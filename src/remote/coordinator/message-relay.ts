import type { SessionLink, SessionRequest } from '../../runners/session.ts';
import { messageOf } from '../../support/errors.ts';
import type { JobRecord } from '../job-record.ts';
import { type RequestAnswer, askId, type WorkerMessage } from '../protocol.ts';

const IN_DOUBT =
  'atari restarted while it handled this call, so it may or may not have taken effect. Check, and repeat it if it did not.';

/** Passes a remote session's messages to its link: in order, and each once, however often it arrives. */
export class MessageRelay {
  /** What the job has spent, on all its workers and under earlier coordinators too. */
  spentUsd = 0;
  readonly #record: JobRecord;
  readonly #link: SessionLink;
  readonly #lastEvent = new Map<string, number>();
  readonly #answers = new Map<string, Promise<RequestAnswer>>();
  /** Requests that an earlier coordinator began to apply. */
  readonly #begun = new Set<string>();

  constructor(record: JobRecord, link: SessionLink) {
    this.#record = record;
    this.#link = link;
  }

  /** Learns what earlier coordinators did. */
  recall(answers: Map<string, RequestAnswer | undefined>): void {
    for (const [id, answer] of answers) {
      if (this.#answers.has(id)) continue;
      if (answer === undefined) this.#begun.add(id);
      else this.#answers.set(id, Promise.resolve(answer));
      this.spentUsd += answer?.usd ?? 0;
    }
  }

  /** `holder` is the run that has the job now. Of another's requests only the spending counts: that money is gone. */
  async deliver(message: WorkerMessage, holder: string | undefined): Promise<void> {
    if ('event' in message) {
      if (message.number <= (this.#lastEvent.get(message.holder) ?? 0)) return;
      this.#lastEvent.set(message.holder, message.number);
      return this.#link.onEvent(message.event);
    }
    const { request } = message;
    const id = askId(message);
    if (message.holder !== holder && request.type !== 'spend') return;
    let answer = this.#answers.get(id);
    if (answer === undefined) {
      // A call may change the tracker, so it must not be made again after a crash. An answer can be checked twice, and
      // a cost is better booked twice than never.
      if (request.type === 'tool' || request.type === 'shim') await this.#record.answer(id);
      answer = this.#begun.has(id) ? Promise.resolve({ reply: { ok: false, text: IN_DOUBT } }) : this.#apply(request);
      this.#answers.set(id, answer);
    }
    // If this fails, the worker asks again.
    answer.then((given) => this.#record.answer(id, given)).catch(() => {});
  }

  /** Resolves when no request is being applied. */
  async settled(): Promise<void> {
    await Promise.all(this.#answers.values());
  }

  async #apply(request: SessionRequest): Promise<RequestAnswer> {
    const usd = request.type === 'spend' ? request.usd : 0;
    this.spentUsd += usd;
    try {
      return { reply: await this.#link.ask(request), usd };
    } catch (error) {
      return { error: messageOf(error), usd };
    }
  }
}
