// Scripted servers on loopback for the four APIs, with streams and errors in the form that their makers document.
import { createServer, type IncomingHttpHeaders, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import type { ModelReply } from '../../../src/demo/model-reply.ts';

export interface WireReply extends ModelReply {
  /** The reply begins with thinking that carries this signature. */
  signature?: string;
  /** Of the tokens in, this many came from the cache. */
  cached?: number;
  /** It hits the limit on output, in the middle of its calls' arguments. */
  tooLong?: boolean;
  /** The stream ends cleanly, but before its last events. */
  endsEarly?: boolean;
  /** More fields of the error. */
  errorFields?: object;
}

export interface WireRequest {
  url: string;
  headers: IncomingHttpHeaders;
  body: any;
  /** The number of replies in its history. */
  turn: number;
  at: number;
}

let lastId = 0;
const newId = (prefix: string) => `${prefix}_${++lastId}`;
const argumentsOf = (input: unknown, { tooLong }: WireReply) =>
  JSON.stringify(input).slice(0, tooLong ? -3 : undefined);
const countsOf = ({ usage = { input: 1000, output: 100 }, cached = 0 }: WireReply) => ({ ...usage, cached });

function anthropic(reply: WireReply) {
  const { signature, text, calls = [], refusal, tooLong } = reply;
  const { input, output, cached } = countsOf(reply);
  const usage = { input_tokens: input - cached, cache_read_input_tokens: cached, output_tokens: output };
  const blocks: any[] = [
    signature && [
      { type: 'thinking', thinking: '' },
      { type: 'thinking_delta', thinking: 'Hm.' },
      { type: 'signature_delta', signature },
    ],
    text && [
      { type: 'text', text: '' },
      { type: 'text_delta', text },
    ],
    ...calls.map(({ name, input }) => [
      { type: 'tool_use', id: newId('toolu'), name, input: {} },
      { type: 'input_json_delta', partial_json: argumentsOf(input, reply) },
    ]),
  ];
  const stop_reason = refusal ? 'refusal' : tooLong ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn';
  return {
    body: [
      {
        type: 'message_start',
        message: { id: newId('msg'), content: [], usage: { ...usage, output_tokens: Math.min(1, output) } },
      },
      ...blocks
        .filter(Boolean)
        .flatMap(([content_block, ...deltas], index) => [
          { type: 'content_block_start', index, content_block },
          ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
          { type: 'content_block_stop', index },
        ]),
    ],
    end: [{ type: 'message_delta', delta: { stop_reason }, usage }, { type: 'message_stop' }],
  };
}

function responses(reply: WireReply) {
  const { signature, text, calls = [], refusal, tooLong } = reply;
  const { input, output, cached } = countsOf(reply);
  const part = refusal ? { type: 'refusal', refusal: text } : { type: 'output_text', text, annotations: [] };
  const items: any[] = [
    signature && { type: 'reasoning', id: newId('rs'), summary: [], encrypted_content: signature },
    text && { type: 'message', id: newId('msg'), role: 'assistant', content: [part] },
    ...calls.map(({ name, input }) => ({
      // A free-form tool takes text.
      ...(typeof input === 'string' ? { type: 'custom_tool_call', input } : { type: 'function_call' }),
      id: newId('fc'),
      call_id: newId('call'),
      name,
      arguments: argumentsOf(input, reply),
    })),
  ].filter(Boolean);
  const usage = {
    input_tokens: input,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: output,
    total_tokens: input + output,
  };
  const status = tooLong ? 'incomplete' : 'completed';
  const response = {
    id: newId('resp'),
    status,
    output: items,
    usage,
    incomplete_details: tooLong && { reason: 'max_output_tokens' },
  };
  return {
    body: [
      { type: 'response.created', response: { id: response.id } },
      ...items.flatMap((item, output_index) => [
        { type: 'response.output_item.added', output_index, item: { ...item, content: [], arguments: '' } },
        ...(item.type === 'message'
          ? [{ type: `response.${part.type}.delta`, output_index, content_index: 0, delta: text }]
          : []),
        { type: 'response.output_item.done', output_index, item },
      ]),
    ],
    end: [{ type: `response.${status}`, response }],
  };
}

function chat(reply: WireReply) {
  const { signature, text, calls = [], refusal, tooLong } = reply;
  const { input, output, cached } = countsOf(reply);
  const deltas = [
    { role: 'assistant', reasoning_content: signature },
    refusal ? { refusal: text } : { content: text },
    ...calls.map(({ name, input }, index) => ({
      tool_calls: [
        { index, id: newId('call'), type: 'function', function: { name, arguments: argumentsOf(input, reply) } },
      ],
    })),
  ];
  const finish_reason = tooLong ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop';
  const usage = { prompt_tokens: input, completion_tokens: output, prompt_tokens_details: { cached_tokens: cached } };
  return {
    body: deltas.map((delta) => ({ choices: [{ index: 0, delta }] })),
    end: [{ choices: [{ index: 0, delta: {}, finish_reason }] }, { choices: [], usage }, '[DONE]'],
  };
}

function google(reply: WireReply) {
  const { signature, text, calls = [], refusal, tooLong } = reply;
  const { input, output, cached } = countsOf(reply);
  const parts = [
    ...(text ? [{ text }] : []),
    ...calls.map(({ name, input }, index) => ({
      functionCall: { name, args: input },
      thoughtSignature: index === 0 ? signature : undefined,
    })),
  ];
  const finishReason = refusal ? 'SAFETY' : tooLong ? 'MAX_TOKENS' : 'STOP';
  const usageMetadata = {
    promptTokenCount: input,
    cachedContentTokenCount: cached,
    candidatesTokenCount: output,
    totalTokenCount: input + output,
  };
  return {
    body: [{ candidates: [{ content: { role: 'model', parts } }] }],
    end: [{ candidates: [{ finishReason }], usageMetadata }],
  };
}

const count = (list: any[], test: (entry: any, index: number) => boolean) => list.filter(test).length;
const isModels = (item: any) =>
  item?.role === 'assistant' || /^(reasoning|function_call|custom_tool_call)$/.test(item?.type);

export const APIS = {
  anthropic: { stream: anthropic, path: '', turnOf: ({ messages }) => count(messages, isModels) },
  'openai-responses': {
    stream: responses,
    path: '/v1',
    turnOf: ({ input }) => count(input, (item, index) => isModels(item) && !isModels(input[index - 1])),
  },
  'openai-chat': { stream: chat, path: '/v1', turnOf: ({ messages }) => count(messages, isModels) },
  google: {
    stream: google,
    path: '/v1beta',
    turnOf: ({ contents }) => count(contents, ({ role }) => role === 'model'),
  },
};
export type ApiName = keyof typeof APIS;
export type WireScript = (request: WireRequest) => WireReply | Promise<WireReply>;

export async function serveApi(
  api: ApiName,
  script: WireScript,
  create: (listener: RequestListener) => Server = createServer,
) {
  const requests: WireRequest[] = [];
  const answer = async (...[incoming, response]: Parameters<RequestListener>) => {
    const body: any = await json(incoming);
    const request = {
      url: incoming.url!,
      headers: incoming.headers,
      body,
      turn: APIS[api].turnOf(body),
      at: Date.now(),
    };
    requests.push(request);
    const reply = await script(request);
    if (reply.delayMs) await sleep(reply.delayMs, undefined, { ref: false });
    if (reply.error) {
      const { status, message = `Scripted error ${status}` } = reply.error;
      response.writeHead(status, { 'content-type': 'application/json', ...reply.headers });
      return response.end(
        JSON.stringify({ error: { message, ...(api === 'google' && { code: status }), ...reply.errorFields } }),
      );
    }
    const { body: events, end } = APIS[api].stream(reply);
    const sse = (list: any[]) =>
      list
        .map(
          (event) =>
            `${event.type ? `event: ${event.type}\n` : ''}data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`,
        )
        .join('');
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    if (reply.cut) return response.write(sse(events), () => response.socket!.end());
    return response.end(sse(reply.endsEarly ? events : [...events, ...end]));
  };
  const server = create((incoming, response) => void answer(incoming, response));
  return { url: `http://127.0.0.1:${await listen(server)}${APIS[api].path}`, requests };
}

/** Gives the port. The server closes when the test ends. */
export async function listen(server: Server) {
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}
