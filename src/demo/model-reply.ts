import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import type { ModelRequest } from './model-request.ts';

export interface ModelReply {
  text?: string;
  calls?: { name: string; input: unknown }[];
  /** By default 1,000 tokens in and 100 out. */
  usage?: { input: number; output: number };
  /** Ends the reply as the provider does when it declines a request. */
  refusal?: boolean;
  /** Answers with this HTTP error instead. */
  error?: { status: number; message?: string };
  headers?: Record<string, string>;
  /** Drops the connection in the middle of the stream. */
  cut?: boolean;
  delayMs?: number;
}

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

/** A reply that calls one tool. */
export function call(name: string, input: unknown): ModelReply {
  return { calls: [{ name, input }] };
}

export function sendReply(response: ServerResponse, request: ModelRequest, reply: ModelReply): void {
  const sendJson = (status: number, body: object): void => {
    response.writeHead(status, { 'content-type': 'application/json', ...reply.headers }).end(JSON.stringify(body));
  };
  if (reply.error !== undefined) {
    const { status, message = `Scripted error ${status}` } = reply.error;
    return sendJson(status, { type: 'error', error: { type: ERROR_TYPES[status] ?? 'api_error', message } });
  }
  const calls = (reply.calls ?? []).map((entry) => ({ type: 'tool_use' as const, id: newId('toolu'), ...entry }));
  const content = [...(reply.text === undefined ? [] : [{ type: 'text' as const, text: reply.text }]), ...calls];
  const usage = { input_tokens: reply.usage?.input ?? 1000, output_tokens: reply.usage?.output ?? 100 };
  const stop = { stop_reason: reply.refusal ? 'refusal' : calls.length > 0 ? 'tool_use' : 'end_turn' };
  const message = { id: newId('msg'), type: 'message', role: 'assistant', model: request.model };
  if (!request.body.stream) {
    return reply.cut ? void response.destroy() : sendJson(200, { ...message, content, usage, ...stop });
  }

  const start = { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
  const opening = sse('message_start', { message: start });
  response.writeHead(200, { 'content-type': 'text/event-stream', ...reply.headers });
  if (reply.cut) return void response.write(opening, () => response.destroy());
  const blocks = content.flatMap((block, index) => {
    const empty = block.type === 'text' ? { ...block, text: '' } : { ...block, input: {} };
    const delta =
      block.type === 'text'
        ? { type: 'text_delta', text: block.text }
        : { type: 'input_json_delta', partial_json: JSON.stringify(block.input) };
    return [
      sse('content_block_start', { index, content_block: empty }),
      sse('content_block_delta', { index, delta }),
      sse('content_block_stop', { index }),
    ];
  });
  response.end([opening, ...blocks, sse('message_delta', { delta: stop, usage }), sse('message_stop', {})].join(''));
}

function sse(type: string, fields: object): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}

function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll('-', '')}`;
}
