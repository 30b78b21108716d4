// The little of HTTP that the routes need. A framework would take longer to load than the drain takes to start.
import type { IncomingMessage, ServerResponse } from 'node:http';
import * as z from 'zod';
import { messageOf, UsageError } from '../support/errors.ts';

const BODY_LIMIT = 1024 * 1024;

export interface RouteCall {
  request: IncomingMessage;
  response: ServerResponse;
  /** The query and the JSON body together, checked. */
  input: <T>(schema: z.ZodType<T>) => T;
}

/** Gives the value to send as JSON, or undefined when it has answered by itself. Keys are like `GET /status`. */
export type Routes = Record<string, (call: RouteCall) => unknown>;

export class NotFoundError extends UsageError {}

export async function serve(routes: Routes, request: IncomingMessage, response: ServerResponse): Promise<void> {
  try {
    const url = new URL(request.url ?? '/', 'http://atari');
    const name = `${request.method} ${url.pathname}`;
    const route = routes[name];
    if (route === undefined) throw new NotFoundError(`No route ${name}. There are: ${Object.keys(routes).join(', ')}.`);
    const fields = { ...Object.fromEntries(url.searchParams), ...(await readBody(request)) };
    const value = await route({ request, response, input: (schema) => check(schema, fields) });
    if (value !== undefined) sendJson(response, 200, value);
  } catch (error) {
    const status = error instanceof NotFoundError ? 404 : error instanceof UsageError ? 400 : 500;
    if (response.headersSent) response.destroy();
    else sendJson(response, status, { error: messageOf(error) });
  }
}

function sendJson(response: ServerResponse, status: number, value: unknown): void {
  const body = `${JSON.stringify(value)}\n`;
  response.writeHead(status, { 'content-type': 'application/json' }).end(body);
}

async function readBody(request: IncomingMessage): Promise<object> {
  let text = '';
  // What is past the limit is read too, as a client that is still writing would miss the answer.
  for await (const chunk of request.setEncoding('utf8')) if (text.length <= BODY_LIMIT) text += chunk;
  if (text.length > BODY_LIMIT) throw new UsageError('The request is larger than the limit of 1 MB.');
  try {
    return text.trim() === '' ? {} : z.looseObject({}).parse(JSON.parse(text));
  } catch {
    throw new UsageError('The body of a request must be a JSON object.');
  }
}

function check<T>(schema: z.ZodType<T>, fields: object): T {
  const result = schema.safeParse(fields);
  if (result.success) return result.data;
  throw new UsageError(result.error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; '));
}
