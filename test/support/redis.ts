// A Redis server of our own on a free loopback port, a git remote, and workers that each have their own home.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { findProgram } from './needs.ts';
import { type Project, type Running, type RunOptions, until } from './project.ts';

const SERVER = findProgram('redis-server');
export const hasRedis = SERVER !== undefined;

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export interface ClusterOptions {
  lease?: string;
  password?: string;
  tls?: boolean;
  persistent?: boolean;
}

/** Points `project` at a new Redis and git remote. Call `close` before the project is removed. */
export class Cluster {
  readonly remote: string;
  port = 0;
  readonly #project: Project;
  readonly #options: ClusterOptions;
  readonly #folder: string;
  readonly #workers: Running[] = [];
  #server: ChildProcess | undefined;

  constructor(project: Project, options: ClusterOptions = {}) {
    this.#project = project;
    this.#options = options;
    this.#folder = join(project.top, 'redis');
    this.remote = join(project.top, 'transfer.git');
  }

  async open() {
    const { lease = '30s', password, tls } = this.#options;
    const { env } = this.#project;
    mkdirSync(this.#folder);
    this.#project.git('init', '-q', '--bare', this.remote);
    if (tls) {
      const request = 'req -x509 -nodes -newkey rsa:2048 -days 2 -subj /CN=test -keyout key.pem -out cert.pem';
      const args = [...request.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'];
      execFileSync('openssl', args, { cwd: this.#folder, env, stdio: 'ignore' });
      env.NODE_EXTRA_CA_CERTS = join(this.#folder, 'cert.pem');
    }
    // Another test may take the port first.
    for (let tries = 1; ; tries++) {
      this.port = await freePort();
      if (await this.startRedis()) break;
      if (tries === 5) throw new Error('redis-server does not start');
    }
    const account = password === undefined ? '' : `:${encodeURIComponent(password)}@`;
    env.ATARI_EXECUTOR_REDIS = `${tls ? 'rediss' : 'redis'}://${account}127.0.0.1:${this.port}`;
    env.ATARI_EXECUTOR_GIT_REMOTE = this.remote;
    env.ATARI_EXECUTOR_LEASE = lease;
    return this;
  }

  /** False if it did not start. */
  async startRedis() {
    const { password, tls, persistent = true } = this.#options;
    const port = tls
      ? `--port 0 --tls-port ${this.port} --tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no`
      : `--port ${this.port}`;
    const args = [...port.split(' '), '--bind', '127.0.0.1', '--save', '', '--appendonly', persistent ? 'yes' : 'no'];
    if (password !== undefined) args.push('--requirepass', password);
    const server = spawn(SERVER ?? '', args, { cwd: this.#folder, env: {}, stdio: ['ignore', 'pipe', 'ignore'] });
    this.#server = server;
    let log = '';
    server.stdout.on('data', (text) => (log += text));
    await until(() => log.includes('Ready to accept') || server.exitCode !== null);
    return server.exitCode === null;
  }

  async killRedis() {
    if (this.#server?.kill('SIGKILL')) await once(this.#server, 'exit');
  }

  /** Its model token is `token-of-NAME`, and it gets a copy of the project's Claude settings. */
  async worker(name: string, { concurrency = 1, env }: RunOptions & { concurrency?: number } = {}) {
    const home = join(this.#project.top, `home-${name}`);
    const settings = join(this.#project.home, '.claude/settings.json');
    mkdirSync(home, { recursive: true });
    if (existsSync(settings)) cpSync(settings, join(home, '.claude/settings.json'));
    const running = this.#project.start(['worker', '--name', name, '--concurrency', String(concurrency)], {
      cwd: home,
      env: { HOME: home, ANTHROPIC_AUTH_TOKEN: `token-of-${name}`, ...env },
    });
    this.#workers.push(running);
    const says = (text: string) => until(() => running.output.stderr.includes(text));
    await until(() => running.output.stderr.includes('is ready') || running.child.exitCode !== null);
    if (running.child.exitCode !== null) throw new Error(running.output.stderr);
    return { ...running, name, home, says };
  }

  refs() {
    return this.#project.git('-C', this.remote, 'for-each-ref', '--format=%(refname)').split('\n').filter(Boolean);
  }

  async close() {
    for (const { child } of this.#workers) for (const signal of ['SIGCONT', 'SIGTERM'] as const) child.kill(signal);
    await Promise.all(this.#workers.map(({ done }) => done));
    await this.killRedis();
  }
}

/** The name of the worker that made a request to the model. */
export function workerOf({ headers }: { headers: { authorization?: string } }) {
  return /token-of-(.*)/.exec(headers.authorization ?? '')?.[1];
}
