import type { Redis } from 'ioredis';
import { readPackageFile } from '../support/package-files.ts';
import {
  type RequestAnswer,
  KEEP_MS,
  type WorkerMessage,
  type AnyJobOutcome,
  type JobPayload,
  PREFIX,
} from './protocol.ts';

/** What the coordinator sees. */
export interface JobRecordState {
  messages: WorkerMessage[];
  /** Where to go on reading. Passing it back drops the messages before it. */
  cursor: string;
  /** The run that may report. It stays so after its lease ends, until another claims the job. */
  holder?: string;
  /** Whether the holder's lease lasts. */
  held: boolean;
  /** The name of the last worker that claimed it. */
  worker?: string;
  cancel?: 'asked' | 'heard';
  /** The latest work that a worker put on the git remote. */
  commit?: string;
  outcome?: AnyJobOutcome;
  /** The outcome of the last run that was handed back. */
  interrupted?: AnyJobOutcome;
}

export interface ClaimedJob {
  payload: JobPayload;
  /** Work that an earlier worker handed back. */
  commit?: string;
  /** How many workers fell silent while they had this job. */
  losses: number;
}

export interface Heartbeat {
  holder: string;
  messages: WorkerMessage[];
  /** The requests whose answers it waits for. */
  awaited: string[];
  /** Gives up the job: as finished, or for another worker to go on with. */
  release?: { finished: boolean; outcome: AnyJobOutcome; commit?: string };
}

export interface HeartbeatReply {
  /** The job has gone to another worker, or nobody wants it any more. Nothing of the report was stored. */
  lost: boolean;
  cancelled: boolean;
  /** Whether a coordinator attends to the job. */
  watched: boolean;
  answers: Map<string, RequestAnswer>;
}

/** Lua sends an empty list and an empty table alike. */
type Texts = Record<string, string>;
type Scripted = Redis & { jobRecord?: (...args: string[]) => Promise<string> };

/**
 * The state of one job in Redis. BullMQ delivers a job, perhaps more than once; this record decides which delivery
 * counts, and carries its messages and its result.
 */
export class JobRecord {
  readonly key: string;
  readonly #redis: Scripted;
  readonly #leaseMs: number;

  constructor(redis: Scripted, key: string, leaseMs: number) {
    if (redis.jobRecord === undefined) {
      redis.defineCommand('jobRecord', { numberOfKeys: 2, lua: readPackageFile('src/remote/job-record.lua') });
    }
    this.key = key;
    this.#redis = redis;
    this.#leaseMs = leaseMs;
  }

  /** Creates the record or takes it over. Gives the answers so far; undefined marks one that was begun. */
  async submit(payload: JobPayload, channel: string): Promise<Map<string, RequestAnswer | undefined>> {
    const answers = await this.#run<Texts>('submit', { payload: JSON.stringify(payload), channel });
    return new Map(Object.entries(answers).map(([id, answer]) => [id, parse<RequestAnswer>(answer)]));
  }

  /** Says that the coordinator is there, and reads the news. Gives undefined if Redis has lost the record. */
  async watch(cursor: string, cancel: boolean): Promise<JobRecordState | undefined> {
    type Json = 'outcome' | 'interrupted';
    type Stored = Omit<JobRecordState, 'messages' | Json> & { missing?: true; messages: Texts } & {
      [field in Json]?: string;
    };
    const state = await this.#run<Stored>('watch', { cursor, cancel });
    if (state.missing) return undefined;
    const messages = Object.values(state.messages).map((message) => JSON.parse(message) as WorkerMessage);
    return { ...state, messages, outcome: parse(state.outcome), interrupted: parse(state.interrupted) };
  }

  /** Without an answer, notes that the request is about to be applied. */
  async answer(id: string, answer?: RequestAnswer): Promise<void> {
    await this.#run('answer', { id, answer: JSON.stringify(answer) ?? '' });
  }

  /** Gives undefined if the job is finished, cancelled or held, or if its coordinator is away. */
  async claim(claimant: { holder: string; worker: string; channel: string }): Promise<ClaimedJob | undefined> {
    const claim = await this.#run<Omit<ClaimedJob, 'payload'> & { payload?: string }>('claim', claimant);
    const payload = parse<JobPayload>(claim.payload);
    return payload && { ...claim, payload };
  }

  /** Renews the holder's lease and stores its news. */
  async report({ holder, messages, awaited, release }: Heartbeat): Promise<HeartbeatReply> {
    const reply = await this.#run<Partial<Omit<HeartbeatReply, 'answers'>> & { answers?: Texts }>('report', {
      holder,
      awaited,
      messages: messages.map((message) => JSON.stringify(message)),
      ...release,
      outcome: JSON.stringify(release?.outcome),
    });
    const given = Object.entries(reply.answers ?? {}).filter(([, answer]) => answer !== '');
    const answers = new Map(given.map(([id, answer]) => [id, JSON.parse(answer) as RequestAnswer]));
    return { lost: false, cancelled: false, watched: false, ...reply, answers };
  }

  /** The work that a worker has delivered, if any, and whether the coordinator had given the job up. */
  async delivery(): Promise<{ commit: string; abandoned: boolean } | undefined> {
    const [commit, cancel] = await this.#redis.hmget(this.#name, 'commit', 'cancel');
    return commit ? { commit, abandoned: Boolean(cancel) } : undefined;
  }

  async exists(): Promise<boolean> {
    return (await this.#redis.exists(this.#name)) === 1;
  }

  async remove(): Promise<void> {
    await this.#run('remove', {});
  }

  get #name(): string {
    return `${PREFIX}:job:${this.key}`;
  }

  async #run<T>(operation: string, input: object): Promise<T> {
    const json = JSON.stringify({ ...input, key: this.key, leaseMs: this.#leaseMs, keepMs: KEEP_MS });
    return JSON.parse(
      (await this.#redis.jobRecord?.(this.#name, `${this.#name}:messages`, operation, json)) ?? '',
    ) as T;
  }
}

function parse<T>(json: string | undefined): T | undefined {
  return json ? (JSON.parse(json) as T) : undefined;
}
