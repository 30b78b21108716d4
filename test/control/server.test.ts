import { spawnSync } from 'node:child_process';
import { lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { connect, NotRunningError } from '../../src/control/client.ts';
import { connectSocket } from '../../src/control/socket-address.ts';
import { UsageError } from '../../src/support/errors.ts';
import { makeProject } from '../support/fixtures.ts';
import { until } from '../support/project.ts';
import { node } from './fake-drain.ts';
import { serveFake } from './serve.ts';

describe('routes', () => {
  it('passes commands to the drain and answers with its status', async () => {
    const { client, drain } = await serveFake();
    drain.nodes = [node('a-1', { mark: 'abandoned' })];
    expect((await client.pause()).state).toBe('paused');
    expect((await client.resume()).state).toBe('idle');
    expect(await client.retry()).toEqual(['a-1']);
    await client.stop(false);
    await client.stop(true);
    expect(drain.calls).toEqual(['pause', 'resume', 'retry all', 'stop', 'force']);
    expect(await client.status()).toEqual(drain.status());
  });

  it('keeps a usage error a usage error', async () => {
    const { client } = await serveFake();
    await expect(client.retry('a-9')).rejects.toEqual(new UsageError('a-9 is not abandoned or backing off.'));
    await expect(client.report('a-9')).rejects.toEqual(new UsageError('There is no bead a-9.'));
    await expect(client.conversation()).rejects.toThrow('observer.enabled');
  });

  it('finds a bead whose id looks like a URL', async () => {
    const { client, drain } = await serveFake();
    drain.nodes = [node('../a b&id=?#ü')];
    expect((await client.report('../a b&id=?#ü')).description).toBe('About ../a b&id=?#ü');
  });

  it('sends the graph again only when it has changed', async () => {
    const { client, drain } = await serveFake();
    drain.nodes = [node('a-1')];
    const first = await client.graph();
    expect(await client.graph()).toBe(first);
    drain.nodes = [node('a-2')];
    expect(await client.graph()).toEqual(drain.nodes);
  });

  it.each([
    ['/stop', '{"force":"yes"}', 400, 'force: '],
    ['/stop', '{"froce":true}', 400, 'froce'],
    ['/stop', '[1', 400, 'JSON object'],
    ['/stop', ' '.repeat(2_000_000), 400, '1 MB'],
    ['/halt', '', 404, 'POST /stop'],
  ])('refuses bad request %# and does nothing', async (path, body, status, message) => {
    const { socketPath, drain } = await serveFake();
    const response: any = await new Promise((done) => request({ socketPath, path, method: 'POST' }, done).end(body));
    expect(response.statusCode).toBe(status);
    expect(JSON.parse(await text(response)).error).toContain(message);
    expect(drain.calls).toEqual([]);
  });
});

describe('events', () => {
  it('sends the backlog, then live events, and ends with the drain', async () => {
    const { client, bus, server } = await serveFake();
    for (const message of ['1', '2', '3\n\u2028data: x']) bus.emit({ type: 'error', message });
    const seen: string[] = [];
    const watching = client.watch({ backlog: 2, onEvent: (event: any) => seen.push(event.message) });
    await until(() => seen.length === 2);
    bus.emit({ type: 'error', message: '4' });
    await server.close();
    await watching;
    expect(seen).toEqual(['2', '3\n\u2028data: x', '4']);
  });

  it('drops events for a client that does not read, and tells it how many', async () => {
    const { client, bus } = await serveFake();
    let [received, dropped] = [0, 0];
    bus.emit({ type: 'error', message: 'first' });
    void client.watch({ onEvent: () => received++, onDropped: (count) => (dropped += count) }).catch(() => {});
    await until(() => received === 1);
    for (let index = 0; index < 10_000; index++) bus.emit({ type: 'error', message: 'x'.repeat(1000) });
    await until(() => received + dropped === 10_001);
    expect(received).toBeLessThan(2500);
    bus.emit({ type: 'error', message: 'live again' });
    await until(() => received + dropped === 10_002);
  });

  it('closes although a client is frozen', async () => {
    const { socketPath, bus, server, client } = await serveFake();
    const frozen = await connectSocket(socketPath);
    frozen.pause().write('GET /events HTTP/1.1\r\nHost: atari\r\n\r\n');
    await client.status();
    for (let index = 0; index < 3000; index++) bus.emit({ type: 'error', message: 'x'.repeat(1000) });
    await server.close();
    frozen.destroy();
    await expect(client.status()).rejects.toBeInstanceOf(NotRunningError);
  });
});

describe('socket', () => {
  it('is for its owner only, and leaves nothing behind', async () => {
    const { socketPath, server, project } = await serveFake();
    expect(lstatSync(socketPath).mode & 0o777).toBe(0o600);
    await server.close();
    expect(readdirSync(project.path('.atari'))).toEqual([]);
  });

  it('works at a path of over 108 bytes', async () => {
    const { socketPath, client } = await serveFake({ project: makeProject({ name: `${'é'.repeat(100)}/deep` }) });
    expect(lstatSync(socketPath).isSocket()).toBe(true);
    expect((await client.status()).state).toBe('idle');
  });

  it('replaces the socket of a dead process', async () => {
    const project = makeProject();
    mkdirSync(project.path('.atari'));
    const code = `net.createServer().listen('.atari/atari.sock', () => process.kill(process.pid, 'SIGKILL'))`;
    spawnSync(process.execPath, ['-e', code], { cwd: project.root, env: project.env });
    expect(project.has('.atari/atari.sock')).toBe(true);
    await expect(connect(project.path('.atari/atari.sock')).status()).rejects.toBeInstanceOf(NotRunningError);
    expect((await (await serveFake({ project })).client.status()).state).toBe('idle');
  });

  it.skipIf(process.platform !== 'linux')('comes back after it was deleted (needs Linux)', async () => {
    const { project, client, bus, server } = await serveFake();
    let events = 0;
    const watching = client.watch({ onEvent: () => events++ });
    for (const round of [1, 2]) {
      bus.emit({ type: 'error', message: 'to a client that was there before' });
      await until(() => events === round);
      rmSync(project.path('.atari'), { recursive: true });
      await until(() => project.has('.atari/atari.sock'));
      expect((await client.status()).state).toBe('idle');
    }
    await server.close();
    await watching;
    expect(project.has('.atari/atari.sock')).toBe(false);
  });

  it('replaces neither a live socket nor a file', async () => {
    const { project, client } = await serveFake();
    await expect(serveFake({ project })).rejects.toThrow('Another program is listening');
    expect((await client.status()).state).toBe('idle');
    const other = makeProject({ files: { '.atari/atari.sock': 'notes' } });
    await expect(serveFake({ project: other })).rejects.toThrow('is not a socket');
    expect(other.read('.atari/atari.sock')).toBe('notes');
  });
});
