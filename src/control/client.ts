import { request as httpRequest, type IncomingMessage } from 'node:http';
import type { AtariEvent } from '../events/event.ts';
import { codeOf, UsageError } from '../support/errors.ts';
import type {
  ActionResult,
  AddedBead,
  InboxItem,
  BeadNode,
  BeadReport,
  ObserverHistory,
  DrainStatus,
  ObserverUpdate,
  ShownDiff,
  TranscriptPart,
  UiSettings,
} from './api.ts';
import { connectSocket } from './socket-address.ts';

const ANSWER_TIMEOUT_MS = 10_000;
/** For calls that wait for the tracker or git. */
const SLOW_TIMEOUT_MS = 120_000;
const NOBODY_THERE = new Set(['ENOENT', 'ENOTDIR', 'ENOTSOCK', 'ECONNREFUSED', 'ECONNRESET', 'EPIPE']);

export class NotRunningError extends UsageError {
  override name = 'NotRunningError';
}

export interface EventWatch {
  /** How many recent events come first. By default all that the drain keeps. */
  backlog?: number;
  signal?: AbortSignal;
  onEvent(event: AtariEvent): void;
  /** This client read too slowly and missed some. */
  onDropped?(count: number): void;
}

interface Request {
  method?: 'POST';
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  timeoutMs?: number;
}

/** Each call makes its own connection, so this one never fails. */
export function connect(socketPath: string): ControlClient {
  return new ControlClient(socketPath);
}

export class ControlClient {
  readonly #socketPath: string;
  #graph: { tag: string; nodes: BeadNode[] } | undefined;

  constructor(socketPath: string) {
    this.#socketPath = socketPath;
  }

  status(): Promise<DrainStatus> {
    return this.#call('/status');
  }

  settings(): Promise<UiSettings> {
    return this.#call('/settings');
  }

  /** The same array for as long as nothing in it has changed. */
  async graph(): Promise<readonly BeadNode[]> {
    const known = this.#graph;
    const response = await this.#send('/graph', { headers: known && { 'if-none-match': known.tag } });
    if (known !== undefined && response.statusCode === 304) {
      response.resume();
      return known.nodes;
    }
    this.#graph = { tag: response.headers.etag ?? '', nodes: await this.#read(response) };
    return this.#graph.nodes;
  }

  report(id: string): Promise<BeadReport> {
    return this.#query('/bead', { id });
  }

  diff(id: string): Promise<ShownDiff> {
    return this.#query('/bead/diff', { id });
  }

  transcript(id: string, from: number): Promise<TranscriptPart> {
    return this.#query('/bead/transcript', { id, from: String(from) });
  }

  stopBead(id: string): Promise<ActionResult> {
    return this.#call('/bead/stop', { method: 'POST', body: { id }, timeoutMs: SLOW_TIMEOUT_MS });
  }

  prioritise(id: string, priority: number): Promise<ActionResult> {
    return this.#call('/bead/priority', { method: 'POST', body: { id, priority }, timeoutMs: SLOW_TIMEOUT_MS });
  }

  add(bead: AddedBead): Promise<ActionResult> {
    return this.#call('/bead', { method: 'POST', body: bead, timeoutMs: SLOW_TIMEOUT_MS });
  }

  pause(): Promise<DrainStatus> {
    return this.#call('/pause', { method: 'POST' });
  }

  resume(): Promise<DrainStatus> {
    return this.#call('/resume', { method: 'POST' });
  }

  /** Resolves when the drain has begun to stop. */
  stop(force: boolean): Promise<DrainStatus> {
    return this.#call('/stop', { method: 'POST', body: { force } });
  }

  async retry(id?: string): Promise<string[]> {
    const request = { method: 'POST', body: { id }, timeoutMs: SLOW_TIMEOUT_MS } as const;
    return (await this.#call<{ ids: string[] }>('/retry', request)).ids;
  }

  async inbox(): Promise<InboxItem[]> {
    return (await this.#call<{ items: InboxItem[] }>('/inbox', { timeoutMs: SLOW_TIMEOUT_MS })).items;
  }

  tell(id: string, text: string): Promise<ActionResult> {
    return this.#call('/tell', { method: 'POST', body: { id, text }, timeoutMs: SLOW_TIMEOUT_MS });
  }

  /** Like `undo`, it takes as long as the gates do. */
  approve(id: string, head?: string): Promise<ActionResult> {
    return this.#call('/approve', { method: 'POST', body: { id, head }, timeoutMs: 0 });
  }

  undo(id: string): Promise<ActionResult> {
    return this.#call('/undo', { method: 'POST', body: { id }, timeoutMs: 0 });
  }

  /** Resolves when the drain has stopped, and rejects with `NotRunningError` if it dies. */
  watch({ backlog, signal, ...watch }: EventWatch): Promise<void> {
    return this.#stream(backlog === undefined ? '/events' : `/events?backlog=${backlog}`, { signal }, (name, data) => {
      if (name === undefined) watch.onEvent(data as AtariEvent);
      else if (name === 'dropped') watch.onDropped?.((data as { count: number }).count);
    });
  }

  conversation(): Promise<ObserverHistory> {
    return this.#call('/observer');
  }

  /** Aborting cancels the answer, and rejects. */
  ask(question: string, signal: AbortSignal, onUpdate: (update: ObserverUpdate) => void): Promise<void> {
    const request = { method: 'POST', body: { question }, signal } as const;
    return this.#stream('/observer', request, (_name, data) => onUpdate(data as ObserverUpdate));
  }

  #query<T>(path: string, query: Record<string, string>): Promise<T> {
    return this.#call(`${path}?${new URLSearchParams(query).toString()}`, { timeoutMs: SLOW_TIMEOUT_MS });
  }

  async #call<T>(path: string, request: Request = {}): Promise<T> {
    return this.#read(await this.#send(path, request));
  }

  async #stream(
    path: string,
    request: Request,
    take: (name: string | undefined, data: unknown) => void,
  ): Promise<void> {
    const { createParser } = await import('eventsource-parser');
    const parser = createParser({ onEvent: ({ event, data }) => take(event, JSON.parse(data)) });
    await this.#consume(await this.#send(path, { ...request, timeoutMs: 0 }), (text) => parser.feed(text));
  }

  async #send(path: string, { body, timeoutMs = ANSWER_TIMEOUT_MS, ...options }: Request): Promise<IncomingMessage> {
    const socket = await connectSocket(this.#socketPath).catch((error: unknown) => this.#fail(error));
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const request = httpRequest({ ...options, path, createConnection: () => socket }, resolve);
      const silence = `atari did not answer on ${this.#socketPath} within ${timeoutMs / 1000} seconds. Is it suspended?`;
      request.setTimeout(timeoutMs, () => request.destroy(new UsageError(silence)));
      request.on('error', reject).end(body && JSON.stringify(body));
    }).catch((error: unknown) => this.#fail(error));
    const status = response.statusCode ?? 500;
    if (status < 400) return response;
    const { error } = await this.#read<{ error: string }>(response);
    throw status < 500 ? new UsageError(error) : new Error(error);
  }

  async #read<T>(response: IncomingMessage): Promise<T> {
    let body = '';
    await this.#consume(response, (text) => (body += text));
    return JSON.parse(body) as T;
  }

  async #consume(response: IncomingMessage, take: (text: string) => void): Promise<void> {
    try {
      for await (const text of response.setEncoding('utf8')) take(text as string);
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): never {
    const code = codeOf(error) ?? '';
    if (NOBODY_THERE.has(code)) {
      throw new NotRunningError(`atari is not running here (no answer on ${this.#socketPath}). Run \`atari start\`.`);
    }
    throw code === 'EACCES'
      ? new UsageError(`${this.#socketPath} belongs to another user. Run this as that user.`)
      : error;
  }
}
