import { setTimeout as sleep } from 'node:timers/promises';
import { Octokit } from '@octokit/core';
import * as z from 'zod';
import { messageOf } from '../support/errors.ts';
import { oneLine } from '../support/text.ts';
import type { ForgeAddress } from './address.ts';
import { ForgeOutage, ForgeRefusal } from './error.ts';
import { jsonEscape } from './text.ts';

type Method = 'GET' | 'POST' | 'PATCH' | 'PUT' | 'DELETE';
type Query = Record<string, string>;

interface Reply {
  status: number;
  headers: Record<string, string | number | undefined>;
  data: unknown;
}

const RETRY_WAITS_MS = [250, 1000, 3000];
/** A rate limit that ends sooner is waited for, and a longer one is an outage. */
const LONGEST_WAIT_MS = 10_000;
const UNSTATED_LIMIT_MS = 60_000;
const KEPT_REPLIES = 2000;

/** Requests to one repository, whose paths start with a slash. Any other path is from the top of the API. */
export class ForgeApi {
  /** The forge's own clock at its latest reply. */
  time = 0;
  readonly #address: ForgeAddress;
  readonly #token: string;
  readonly #timeoutMs: number;
  readonly #octokit: Octokit;
  /** GitHub does not count a request whose answer has not changed. */
  readonly #replies = new Map<string, Reply>();
  #limitedUntil = 0;

  constructor(address: ForgeAddress, token: string, timeoutMs: number) {
    this.#address = address;
    this.#token = token;
    this.#timeoutMs = timeoutMs;
    this.#octokit = new Octokit({ auth: token, baseUrl: address.api, userAgent: 'atari' });
  }

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return schema.parse((await this.#request('GET', path)).data);
  }

  /** Every page. `field` names the list in a reply that is an object. */
  async list<T>(path: string, item: z.ZodType<T>, query: Query = {}, field?: string): Promise<T[]> {
    const size: Query = this.#address.kind === 'github' ? { per_page: '100' } : { limit: '50' };
    const items: T[] = [];
    for (let search: string | undefined = String(new URLSearchParams({ ...query, ...size })); search; ) {
      const { data, headers } = await this.#request('GET', `${path}?${search}`);
      items.push(...z.array(item).parse((field ? (data as Record<string, unknown>)[field] : data) ?? []));
      // Only the query is taken from the link, so that no reply can lead the token to another address.
      search = /<[^>?]*\?([^>]*)>; rel="next"/.exec(String(headers.link))?.[1];
    }
    return items;
  }

  /** For a write that does no harm when it is made twice. */
  async write(method: Method, path: string, body?: object): Promise<unknown> {
    return (await this.#request(method, path, body)).data;
  }

  /** Makes something once: after a lost reply, `find` says whether it was made all the same. */
  async create<T>(path: string, body: object, schema: z.ZodType<T>, find: () => Promise<T | undefined>): Promise<T> {
    let tried = false;
    return this.#retry(async () => {
      const found = tried ? await find() : undefined;
      tried = true;
      return found ?? schema.parse((await this.#send('POST', path, body)).data);
    });
  }

  #request(method: Method, path: string, body?: object): Promise<Reply> {
    return this.#retry(() => this.#send(method, path, body));
  }

  async #retry<T>(attempt: () => Promise<T>): Promise<T> {
    for (const wait of RETRY_WAITS_MS) {
      try {
        return await attempt();
      } catch (error) {
        const limitedFor = this.#limitedUntil - Date.now();
        if (!(error instanceof ForgeOutage) || limitedFor > LONGEST_WAIT_MS) throw error;
        await sleep(Math.max(wait, limitedFor + 10));
      }
    }
    return attempt();
  }

  async #send(method: Method, path: string, data?: object): Promise<Reply> {
    if (this.#limitedUntil > Date.now()) throw this.#rateLimit();
    const { api, owner, repo } = this.#address;
    // On an Enterprise server, GraphQL is beside the versioned API.
    const top = path === 'graphql' ? api.replace(/\/v3$/, '') : api;
    const base = /^\w/.test(path) ? `${top}/` : `${top}/repos/${owner}/${repo}`;
    const known = method === 'GET' ? this.#replies.get(path) : undefined;
    const headers = known
      ? { 'if-none-match': String(known.headers.etag) }
      : data
        ? { 'content-type': 'application/json' }
        : {};
    const request = { signal: AbortSignal.timeout(this.#timeoutMs) };
    const reply: Reply = await this.#octokit
      .request({ method, url: base + path, headers, request, ...(data && { data: asciiJson(data) }) })
      .catch((error: { response?: Reply }) => {
        if (error.response !== undefined) return error.response;
        throw new ForgeOutage(`${this.#address.site} cannot be reached: ${this.#quote(messageOf(error))}`);
      });
    this.time = Date.parse(String(reply.headers.date)) || Date.now();
    if (reply.status === 304 && known) return known;
    if (reply.status >= 300) throw this.#failure(`${method} ${path.split('?')[0] || `${owner}/${repo}`}`, reply);
    if (method === 'GET' && reply.headers.etag !== undefined) this.#replies.set(path, reply);
    if (this.#replies.size > KEPT_REPLIES) this.#replies.delete(this.#replies.keys().next().value ?? '');
    return reply;
  }

  #failure(request: string, { status, headers, data }: Reply): Error {
    const { site } = this.#address;
    const said = this.#quote(z.object({ message: z.string() }).safeParse(data).data?.message ?? '');
    const isSpent = headers['x-ratelimit-remaining'] === '0';
    if (status === 429 || (status === 403 && (isSpent || 'retry-after' in headers || /rate limit/i.test(said)))) {
      const untilReset = isSpent ? Number(headers['x-ratelimit-reset']) * 1000 - this.time : 0;
      this.#limitedUntil = Date.now() + (Number(headers['retry-after']) * 1000 || untilReset || UNSTATED_LIMIT_MS);
      return this.#rateLimit();
    }
    if (status >= 500) return new ForgeOutage(`${site} answered ${request} with ${status}. ${said}`.trim());
    if (status === 401)
      return new ForgeRefusal(`${site} does not accept the token, which may have expired. Start with a new one.`, 401);
    return new ForgeRefusal(`${site} refused ${request} with ${status}: ${said}`, status);
  }

  #rateLimit(): ForgeOutage {
    const until = new Date(this.#limitedUntil).toISOString();
    return new ForgeOutage(`${this.#address.site} limits our requests until ${until}.`, this.#limitedUntil);
  }

  #quote(text: string): string {
    return oneLine(text.replaceAll(this.#token, '[redacted]'), 300);
  }
}

/** Gitea garbles some characters of several bytes in a long request. */
function asciiJson(value: object): string {
  return JSON.stringify(value).replace(/[^ -~]/g, jsonEscape);
}
