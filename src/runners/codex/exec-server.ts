// Codex can leave its commands and edits to a second process, `codex exec-server`. That one runs in atari's sandbox,
// with the variables that a gate would get. The first, which holds the login, reaches it only through the relay here.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { WebSocketServer } from 'ws';
import { withoutGitLocation } from '../../git/git.ts';
import { type Access, shellPreamble } from '../../sandbox/access.ts';
import { confinedShellLine } from '../../sandbox/command.ts';
import { codexHome } from '../../sandbox/credentials.ts';
import type { Scope } from '../../sandbox/scope.ts';
import { Secrets, withoutSecrets } from '../../sandbox/secrets.ts';
import { clipStart, shellQuote } from '../../support/text.ts';
import { shimFolders } from '../shims.ts';
import type { CodexInstallation } from './installation.ts';

export interface ExecPlace {
  codex: CodexInstallation;
  cwd: string;
  access: Access;
}

export class ExecServer {
  /** Each result waits for this before Codex gets it. */
  beforeResult: () => Promise<void> = async () => {};
  secrets = new Secrets();
  readonly #path = `/${randomUUID()}`;
  readonly #relay = new WebSocketServer({ host: '127.0.0.1', port: 0, path: this.#path });
  readonly #exited = Promise.withResolvers<string>();
  /** Resolves with its last words. */
  readonly exited = this.#exited.promise;

  /** Gives the relay's address, which nobody else can guess. */
  async url(): Promise<string> {
    if (this.#relay.address() === null) await once(this.#relay, 'listening');
    return `ws://127.0.0.1:${(this.#relay.address() as AddressInfo).port}${this.#path}`;
  }

  /** The process ends with its scope. */
  async start(place: ExecPlace, scope: Scope): Promise<void> {
    const early: string[] = [];
    let toServer = (line: string): unknown => early.push(line);
    this.#relay.once('connection', (socket) =>
      socket.on('error', () => {}).on('message', (data: Buffer) => toServer(`${data.toString()}\n`)),
    );
    const { line, env } = await launchOf(place, scope);
    const child = spawn('sh', ['-c', line], { cwd: place.cwd, env, detached: true });
    let stderr = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr = clipStart(stderr + text, 500)));
    child.once('close', () => this.#exited.resolve(stderr.trim()));
    child.once('error', ({ message }) => this.#exited.resolve(message));
    child.stdin.on('error', () => {}).write(early.join(''));
    toServer = (text) => child.stdin.write(text);
    void (async () => {
      for await (const result of createInterface({ input: child.stdout })) {
        await this.beforeResult();
        for (const socket of this.#relay.clients) socket.send(maskOutput(result, this.secrets));
      }
    })();
  }

  close(): void {
    for (const socket of this.#relay.clients) socket.terminate();
    this.#relay.close();
  }
}

async function launchOf(
  { codex, cwd, access }: ExecPlace,
  scope: Scope,
): Promise<{ line: string; env: NodeJS.ProcessEnv }> {
  const home = join(scope.folder, 'codex');
  mkdirSync(home);
  const shims = shimFolders(scope);
  const inherited = withoutSecrets(withoutGitLocation(process.env), access.givenVariables);
  for (const name of codex.loginVariables) delete inherited[name];
  const command = [
    `export TMPDIR=${shellQuote(scope.scratch)}`,
    // The sandbox's library would pass this one on, also when it is withheld.
    inherited.JAVA_TOOL_OPTIONS === process.env.JAVA_TOOL_OPTIONS ? '' : 'unset JAVA_TOOL_OPTIONS',
    shellPreamble(access),
    `export PATH=${shellQuote(shims.bin)}:"$PATH"`,
    'unset ATARI_COMMAND',
    `exec ${shellQuote(codex.program)} exec-server --listen stdio --concurrent-requests 16`,
  ].join('\n');
  const own = { ...scope.mark, CODEX_HOME: home, ATARI_SCRATCH: scope.scratch, ATARI_COMMAND: command };
  const env = { ...inherited, ...access.shellEnv, ...own };
  const base = access.confinement;
  if (base === undefined) return { line: command, env };
  const line = await confinedShellLine({
    ...base,
    write: [...base.write, scope.scratch, shims.requests, home],
    // Codex runs git in the workspace outside the sandbox, so git's settings and hooks must stay as they are.
    readOnly: [...base.readOnly, join(cwd, '.git')],
    hidden: [...base.hidden, codexHome()],
    visible: [...base.visible, codex.folder, join(codexHome(), 'skills')],
  });
  return { line, env };
}

/** What commands print travels as base64. A file that is read for an edit stays as it is, since it is written back. */
function maskOutput(message: string, secrets: Secrets): string {
  return message.replace(/(?<="chunk":")[\w+/=]+/g, (chunk) => {
    const text = Buffer.from(chunk, 'base64').toString();
    return secrets.namesIn(text).length === 0 ? chunk : Buffer.from(secrets.mask(text)).toString('base64');
  });
}
