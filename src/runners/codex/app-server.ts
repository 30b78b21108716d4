import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { packageVersion } from '../../support/package-files.ts';
import type { Environment } from '../../support/process.ts';
import { clipStart, oneLine, plainText } from '../../support/text.ts';
import type { SessionReply } from '../session.ts';
import { requireVersion } from './installation.ts';
import type { CodexNotification } from './protocol.ts';

/** How long Codex gets to write its transcript and exit, before it is killed. */
const EXIT_GRACE_MS = 3000;

interface Message {
  id?: number | string;
  method?: string;
  params?: { tool: string; arguments: unknown };
  result?: unknown;
  error?: { message: string };
}

export interface AppServerListener {
  onNotification(notification: CodexNotification): void;
  /** Must not reject. */
  callTool(name: string, input: unknown): Promise<SessionReply>;
}

/** One `codex app-server` process, and the JSON lines that go to and from it. */
export class AppServer {
  listener: AppServerListener | undefined;
  /** Resolves when it takes calls. Rejects with a `UsageError` if it is too old. */
  readonly ready: Promise<string>;
  /** Resolves with its last words. */
  readonly exited: Promise<string>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #calls = new Map<Message['id'], (reply: Message) => void>();

  constructor(program: string, { cwd, env }: { cwd: string; env: Environment }) {
    // In a group of its own, so that Ctrl-C reaches only atari, which stops it in good order.
    const child = spawn(program, ['app-server'], { cwd, env, detached: true });
    let stderr = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr = clipStart(stderr + text, 500)));
    child.stdin.on('error', () => {});
    createInterface({ input: child.stdout }).on('line', (line) => this.#receive(line));
    this.#child = child;
    this.exited = new Promise((resolve) => {
      const report = (): void => resolve(oneLine(plainText(stderr), 500) || 'it exited without a word');
      // A descendant may hold the pipes open for ever.
      child.once('close', report).once('exit', () => setTimeout(report, 200).unref());
      child.once('error', ({ message }) => resolve(message));
    });
    this.ready = this.#greet();
    this.ready.catch(() => {});
  }

  async call<Result>(method: string, params: object): Promise<Result> {
    const id = this.#calls.size + 1;
    const replied = new Promise<Message>((resolve) => this.#calls.set(id, resolve));
    this.#send({ id, method, params });
    const died = this.exited.then((message): Message => ({ error: { message } }));
    const { result, error } = await Promise.race([replied, died]);
    if (error !== undefined) throw new Error(error.message);
    return result as Result;
  }

  /** Lets it finish its transcript. */
  async close(): Promise<void> {
    this.#child.stdin.end();
    await Promise.race([this.exited, sleep(EXIT_GRACE_MS, undefined, { ref: false })]);
    this.#child.kill('SIGKILL');
  }

  async #greet(): Promise<string> {
    const { userAgent } = await this.call<{ userAgent: string }>('initialize', {
      clientInfo: { name: 'atari', version: packageVersion() },
      capabilities: { experimentalApi: true },
    });
    this.#send({ method: 'initialized' });
    return requireVersion(userAgent);
  }

  #send(message: object): void {
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  #receive(line: string): void {
    let message: Message;
    try {
      message = { ...(JSON.parse(line) as Message) };
    } catch {
      // A launcher may print a line of its own.
      return;
    }
    const { id, method, params } = message;
    if (method === undefined) return this.#calls.get(id)?.(message);
    if (id === undefined) return this.listener?.onNotification(message as CodexNotification);
    if (method !== 'item/tool/call' || params === undefined)
      return this.#send({ id, error: { code: -32601, message: 'Nobody is there to answer.' } });
    void this.listener
      ?.callTool(params.tool, params.arguments)
      .then(({ ok, text }) => this.#send({ id, result: { success: ok, contentItems: [{ type: 'inputText', text }] } }));
  }
}
