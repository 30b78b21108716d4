// Claude Code asks a model for more than it reports as it goes: for hooks, compaction, web pages and retries. So its
// requests pass through this server on loopback, which counts each one and can refuse it. It masks secrets in them.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createSecureContext, getCACertificates } from 'node:tls';
import { gunzipSync, zstdDecompressSync } from 'node:zlib';
import { createParser } from 'eventsource-parser';
import type { Secrets } from '../../sandbox/secrets.ts';
import { messageOf } from '../../support/errors.ts';
import type { Usage } from '../meter.ts';
import { retryTime } from '../provider-outage.ts';
import { ReplyUsage } from './reply-usage.ts';

/** Ends a request that was let through. `retryAt` is when the provider said to come back. */
export type RequestEnd = (end: { usage?: Usage; retryAt?: number }) => void;

/** Decides on one agent's requests for a reply. Undefined refuses one. */
export type AdmitRequest = () => Promise<RequestEnd | undefined>;

interface Route {
  admit: AdmitRequest;
  secrets: () => Secrets | undefined;
}

export class Relay {
  readonly #upstream: string;
  readonly #agent: http.Agent;
  readonly #routes = new Map<string, Route>();
  readonly #server = http.createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, (request, response) => {
    this.#serve(request, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else sendError(response, 502, 'api_error', `${new URL(this.#upstream).host}: ${messageOf(error)}`);
    });
  });

  private constructor(upstream: string) {
    this.#upstream = upstream.replace(/\/+$/, '');
    // Like Claude Code, it trusts the system's certificates too.
    const trusted = (): string[] => [...getCACertificates('default'), ...getCACertificates('system')];
    const options = { keepAlive: true, timeout: 30_000 };
    this.#agent =
      new URL(upstream).protocol === 'https:'
        ? new https.Agent({ ...options, secureContext: createSecureContext({ ca: trusted() }) })
        : new http.Agent(options);
  }

  static async start(upstream: string): Promise<Relay> {
    const relay = new Relay(upstream);
    await once(relay.#server.listen(0, '127.0.0.1').unref(), 'listening');
    return relay;
  }

  /** The base URL for one agent. Nobody else can guess it. */
  route(route: Route): { url: string; close(): void } {
    const key = randomUUID();
    this.#routes.set(key, route);
    const { port } = this.#server.address() as AddressInfo;
    return { url: `http://127.0.0.1:${port}/${key}`, close: () => void this.#routes.delete(key) };
  }

  close(): void {
    this.#server.close().closeAllConnections();
    this.#agent.destroy();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, key = '', path = ''] = /^\/([\w-]+)([/?].*)?$/.exec(request.url ?? '') ?? [];
    const route = this.#routes.get(key);
    if (route === undefined) return sendError(response, 400, 'invalid_request_error', 'The session is over.');
    const gone = new AbortController();
    response.once('close', () => response.writableFinished || gone.abort());
    const body = masked(await plainBody(request), route.secrets());
    const forward = async (): Promise<IncomingMessage> => {
      const {
        host: _host,
        connection: _connection,
        'transfer-encoding': _chunks,
        'content-encoding': _packing,
        ...given
      } = request.headers;
      const headers = { ...given, 'accept-encoding': 'identity', 'content-length': body.length };
      const options = { method: request.method, headers, agent: this.#agent, signal: gone.signal };
      const client = this.#agent instanceof https.Agent ? https : http;
      const sent = client.request(this.#upstream + path, options).on('error', () => {});
      const [reply] = (await once(sent.end(body), 'response')) as [IncomingMessage];
      response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
      return reply;
    };
    if (request.method !== 'POST' || !/^\/v1\/messages(\?|$)/.test(path)) return pipeline(await forward(), response);

    const text = body.toString();
    const usage = new ReplyUsage((JSON.parse(text) as { model: string }).model, text.length);
    const end = await route.admit();
    if (end === undefined) return sendError(response, 400, 'invalid_request_error', 'atari allows no more requests.');
    const reply = await forward().catch((error: unknown) => {
      end({});
      throw error;
    });
    if (reply.statusCode === 200) return passReply(reply, response, usage, end);
    end({ retryAt: retryTime(reply.headers['retry-after']) });
    return pipeline(reply, response);
  }
}

/** Claude Code may compress what it sends to Anthropic's own API. */
async function plainBody(request: IncomingMessage): Promise<Buffer> {
  const body = await buffer(request);
  const encoding = request.headers['content-encoding'];
  return encoding === 'gzip' ? gunzipSync(body) : encoding === 'zstd' ? zstdDecompressSync(body) : body;
}

/** The model's own turns stay as they are, since its thinking is signed. */
function masked(body: Buffer, secrets: Secrets | undefined): Buffer {
  if (!secrets?.namesIn(body.toString()).length) return body;
  const request = JSON.parse(body.toString()) as { system?: unknown; messages?: { role: string }[] };
  const messages = request.messages?.map((each) => (each.role === 'assistant' ? each : secrets.mask(each)));
  return Buffer.from(JSON.stringify({ ...request, system: secrets.mask(request.system), messages }));
}

/** The reply is booked before Claude Code has its end, and so before anything can follow from it. */
async function passReply(
  reply: IncomingMessage,
  response: ServerResponse,
  usage: ReplyUsage,
  end: RequestEnd,
): Promise<void> {
  let booked = false;
  const book = (): void => {
    if (!booked) end({ usage: usage.total() });
    booked = true;
  };
  const read = (json: string): void => {
    const part = parseObject(json);
    usage.read(part);
    if (part.type === 'message_stop') book();
  };
  const parser = createParser({ onEvent: ({ data }) => read(data) });
  const streamed = !reply.headers['content-type']?.includes('json');
  async function* follow(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    const decoder = new TextDecoder();
    for await (const chunk of streamed ? chunks : [await buffer(chunks)]) {
      if (streamed) parser.feed(decoder.decode(chunk, { stream: true }));
      else read(chunk.toString());
      if (!streamed) book();
      yield chunk;
    }
  }
  // What was cut off is billed too.
  await pipeline(reply, follow, response).finally(book);
}

/** What is no JSON, such as a gateway's `[DONE]`, is Claude Code's to judge. */
function parseObject(json: string): { type?: string } {
  try {
    return { ...(JSON.parse(json) as object) };
  } catch {
    return {};
  }
}

function sendError(response: ServerResponse, status: number, type: string, message: string): void {
  response.writeHead(status, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ type: 'error', error: { type, message } }));
}
