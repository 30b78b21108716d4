// The way to a provider. It has its own agents, as a proxy set for the whole process would catch atari's other traffic.
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { Readable } from 'node:stream';
import { createSecureContext, getCACertificates } from 'node:tls';
import type { Environment } from '../../support/process.ts';
import type { Provider } from '../providers.ts';

/** The libraries add headers from the environment, such as another provider's credentials. Only these pass. */
const LIBRARY_HEADERS = /^(accept|content-type|user-agent|anthropic-(version|beta)|x-atari-.*|(x-)?session-.*)$/;

/** A `fetch` that carries the provider's credentials, which the libraries never see. It follows no redirect. */
export function openTransport({ baseUrl, headers, env }: Provider): { fetch: typeof fetch; close(): void } {
  const options = { keepAlive: true, timeout: 30_000, proxyEnv: env };
  const isSecure = new URL(baseUrl).protocol === 'https:';
  const agent = isSecure ? new https.Agent({ ...options, secureContext: trustOf(env) }) : new http.Agent(options);
  const send: typeof fetch = (url, init = {}) =>
    new Promise((resolve, reject) => {
      const passed = [...new Headers(init.headers)].filter(([name]) => LIBRARY_HEADERS.test(name));
      const request = (isSecure ? https : http).request(new URL(url as string | URL), {
        method: init.method,
        headers: { ...Object.fromEntries(passed), ...headers },
        signal: init.signal ?? undefined,
        agent,
      });
      request.on('error', reject).on('response', (reply) => {
        const head = { status: reply.statusCode, headers: reply.headers as Record<string, string> };
        resolve(Promise.try(() => new Response(Readable.toWeb(reply) as ReadableStream, head)));
      });
      request.end(init.body);
    });
  return { fetch: send, close: () => agent.destroy() };
}

/** What Claude Code trusts and presents, so that a network that works for it works here. */
function trustOf(env: Environment): ReturnType<typeof createSecureContext> {
  const read = (name: string): string | undefined => (env[name] ? readFileSync(env[name], 'utf8') : undefined);
  return createSecureContext({
    ca: [
      ...new Set([...getCACertificates(), ...getCACertificates('system')]),
      read('NODE_EXTRA_CA_CERTS') ?? [],
    ].flat(),
    cert: read('CLAUDE_CODE_CLIENT_CERT'),
    key: read('CLAUDE_CODE_CLIENT_KEY'),
    passphrase: env.CLAUDE_CODE_CLIENT_KEY_PASSPHRASE,
  });
}
