import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ownSocketsPrefix } from '../../src/sandbox/own-sockets.ts';
import { bash, close, play } from '../support/agents.ts';
import { makeDrain } from '../support/drain.ts';
import { findProgram, hasSandbox } from '../support/needs.ts';

async function listen(server, ...address) {
  await once(server.listen(...address), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Prints what a server at a port or a path says first, or why it cannot be reached. */
const HEAR = `const [to] = process.argv.slice(2);
require('net').connect(/^\\d+$/.test(to) ? { port: +to, host: 'localhost' } : to)
  .on('data', (data) => console.log(String(data)) + process.exit())
  .on('error', (error) => console.log('connect', error.errors?.at(-1).message ?? error.message) + process.exit(1));`;
/** Talks to a child over a socket, as tsx does. */
const OWN_SOCKET = `const path = require('os').tmpdir() + '/own.pipe';
const server = require('net').createServer((peer) => peer.end('own socket')).listen(path, () =>
  require('child_process').fork('hear.cjs', [path]).on('exit', (code) => server.close(() => process.exit(code))));`;

describe.skipIf(!hasSandbox)('in the sandbox (needs bubblewrap and socat)', () => {
  test('the agent and the gates reach the named ports and no other, and can write a tracked .vscode', async () => {
    const greeter = () => createServer((peer) => peer.on('error', () => {}).write('plain TCP'));
    const [open, closed] = [await listen(greeter(), 0, '127.0.0.1'), await listen(greeter(), 0, '127.0.0.1')];
    const web = await listen(
      createHttpServer((_, response) => response.end('by HTTP')),
      0,
      '127.0.0.1',
    );
    const script = [
      `node hear.cjs ${open} | grep 'plain TCP'`,
      `! node hear.cjs ${closed}`,
      `node -e 'fetch("http://localhost:${web}").then((reply) => reply.text()).then(console.log)' | grep 'by HTTP'`,
      `echo '{"a": 1}' >.vscode/settings.json`,
      'mv hear.cjs .vscode/ && mv .vscode/hear.cjs . && wait',
    ].join(' && ');
    const { project, model, drain } = await makeDrain({
      files: { 'hear.cjs': HEAR, '.vscode/settings.json': '{}' },
      config: { sandbox: { allow_ports: [open], allow_domains: [`localhost:${web}`] }, verify: { commands: [script] } },
      script: (request) => play(request, bash(script), close()),
    });
    const { code, stderr } = await drain();
    expect(model.requests[1]?.results, stderr).toMatchObject([{ isError: false }]);
    expect(code, stderr).toBe(0);
    expect(project.read('.vscode/settings.json')).toBe('{"a": 1}\n');
  });

  const isGuarded = ownSocketsPrefix({ unixSockets: false }) !== undefined;
  test.skipIf(!isGuarded || !findProgram('chromium'))(
    "a command has sockets of its own, and not the machine's (needs Linux 7.1, perl and chromium)",
    async () => {
      const script = [
        'node own.cjs',
        '! node hear.cjs "$HOME/machine.sock"',
        `chromium --headless --no-sandbox --disable-gpu --disable-background-networking --no-proxy-server --user-data-dir="$TMPDIR/profile" --dump-dom 'data:text/html,<script>document.write(6*7)</script>' 2>"$TMPDIR/log" | grep 42`,
        'touch work.txt',
      ].join(' && ');
      const { project, model, drain } = await makeDrain({
        files: { 'hear.cjs': HEAR, 'own.cjs': OWN_SOCKET },
        config: { sandbox: { enabled: true }, verify: { commands: [script] } },
        script: (request) => play(request, bash(script), close()),
      });
      let connections = 0;
      await listen(
        createServer((peer) => peer.end(`${++connections}`)),
        `${project.home}/machine.sock`,
      );
      const { code, stderr } = await drain();
      expect(model.requests[1]?.results[0].text, stderr).toMatch(/own socket\s+connect.*EACCES[^]*42/);
      expect(code, stderr).toBe(0);
      expect(connections).toBe(0);
    },
  );
});
