// A Messages API on loopback whose replies come from a script. The demos, tests and benchmarks run against it.
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../support/errors.ts';
import { type ModelRequest, readRequest } from './model-request.ts';
import { type ModelReply, sendReply } from './model-reply.ts';

export type Script = (request: ModelRequest) => ModelReply | Promise<ModelReply>;

export interface ScriptedModel {
  url: string;
  /** Every request for a reply so far, in order of arrival. */
  requests: ModelRequest[];
  close(): Promise<void>;
}

export async function startScriptedModel(script: Script): Promise<ScriptedModel> {
  const requests: ModelRequest[] = [];
  const answer = async (incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
    const body = await readText(incoming);
    const path = incoming.url?.split('?')[0] ?? '';
    if (path.endsWith('/count_tokens')) {
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ input_tokens: body.length >> 2 }));
    } else if (path.endsWith('/v1/messages')) {
      const request = readRequest(incoming.headers, body);
      requests.push(request);
      const reply = await script(request);
      if (reply.delayMs !== undefined) await sleep(reply.delayMs, undefined, { ref: false });
      sendReply(response, request, reply);
      request.answeredAt = performance.now();
    } else {
      response.writeHead(404).end();
    }
  };
  const server = createServer((incoming, response) => {
    answer(incoming, response).catch((error: unknown) => {
      response.writeHead(400).end(`The script failed: ${messageOf(error)}`);
    });
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
