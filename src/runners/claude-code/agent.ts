import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { globSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Options,
  prewarm,
  type Query,
  query,
  type SDKUserMessage,
  type SpareProcess,
  type SpawnOptions,
} from '@anthropic-ai/claude-agent-sdk';
import { openScope } from '../../sandbox/scope.ts';
import { clipStart } from '../../support/text.ts';
import { type SessionCallbacks, callbackOptions } from './callbacks.ts';
import { buildOptions, coderConfinement, type Launch } from './options.ts';
import type { Relay } from './relay.ts';
import { serveUserCommands } from './user-commands.ts';
import { serveShims } from '../shims.ts';

/** How long Claude Code gets to write its transcript and exit, before it is killed. */
const EXIT_GRACE_MS = 3000;

/** As the SDK found it. Looking again for each session would hold up all others for 10 ms. */
let executable: string | undefined;

/** One Claude Code process, with its temporary folder and its descendants. It can be started ahead of its session. */
export class Agent {
  readonly launch: Launch;
  /** The end of what the process wrote to stderr. */
  stderr = '';
  readonly #scope = openScope();
  readonly #options: Options;
  readonly #services = new DisposableStack();
  #conversant: SessionCallbacks | undefined;
  #spare: Promise<SpareProcess | undefined> | undefined;
  #child: ChildProcessWithoutNullStreams | undefined;
  #exited: Promise<unknown> = Promise.resolve();
  #closed: Promise<void> | undefined;

  constructor(launch: Launch, relay: Relay | undefined) {
    this.launch = launch;
    const conversant = (): SessionCallbacks => {
      if (this.#conversant === undefined) throw new Error('No session has started.');
      return this.#conversant;
    };
    const { site, user } = launch;
    if (site.project !== undefined && launch.spec.profile.kind === 'coder') {
      const confinement = coderConfinement(launch, this.#scope);
      const place = {
        checkout: site.project.configRoot,
        workspace: site.cwd,
        confinement,
        usersPrefix: user?.shellPrefix,
      };
      this.#services.defer(serveShims(this.#scope, (args) => conversant().ask({ type: 'shim', args })));
      this.#services.defer(serveUserCommands(this.#scope, place));
    }
    // An agent that was started ahead has no budget yet.
    const route = relay?.route({
      admit: async () => this.#conversant?.admitRequest(),
      secrets: () => this.#conversant?.secrets,
    });
    this.#services.defer(() => route?.close());
    const options = buildOptions(launch, this.#scope, route?.url);
    const callbacks = callbackOptions(launch, this.#scope, conversant);
    this.#options = {
      ...options,
      ...callbacks,
      mcpServers: { ...options.mcpServers, ...callbacks.mcpServers },
      pathToClaudeCodeExecutable: executable,
      spawnClaudeCodeProcess: (request) => this.#spawn(request),
    };
  }

  /** Whether a signal ended it, as when the machine runs out of memory. */
  get killed(): boolean {
    return Boolean(this.#child?.signalCode);
  }

  /** When a command that is running last printed something. Claude Code keeps its output in a file meanwhile. */
  lastOutputAt(): number {
    const files = globSync('claude*/*/*/tasks/*.output', { cwd: this.#scope.scratch });
    const written = files.map((file) => lstatSync(join(this.#scope.scratch, file), { throwIfNoEntry: false }));
    return Math.max(0, ...written.map((stats) => stats?.mtimeMs ?? 0));
  }

  /** Starts the process now. It reads the workspace only when its session starts. */
  async warmUp(): Promise<void> {
    // If this fails, the session starts a process of its own, and reports what is wrong.
    this.#spare ??= prewarm({ options: this.#options }).catch(() => undefined);
    await this.#spare;
  }

  /** Gives undefined when a process that was started ahead cannot serve. Nothing has been sent to the model then. */
  async start(
    prompt: AsyncIterable<SDKUserMessage>,
    conversant: SessionCallbacks,
    resume?: string,
  ): Promise<Query | undefined> {
    this.#conversant = conversant;
    if (this.#spare === undefined) return query({ prompt, options: { ...this.#options, resume } });
    try {
      const spare = await this.#spare;
      const claimed = spare?.claim({ prompt, options: { cwd: this.launch.site.cwd } });
      await spare?.claimed;
      return claimed;
    } catch {
      return undefined;
    }
  }

  /** Lets the process finish its transcript. It touches nothing in the workspace afterwards. */
  async finish(): Promise<void> {
    this.#child?.stdin.end();
    await Promise.race([this.#exited, sleep(EXIT_GRACE_MS, undefined, { ref: false })]);
    this.#child?.kill('SIGKILL');
  }

  /** Kills the process and all that it started. */
  close(): Promise<void> {
    this.#closed ??= (async () => {
      this.#services.dispose();
      this.#child?.kill('SIGKILL');
      await this.#scope.close();
    })();
    return this.#closed;
  }

  #spawn({ command, args, cwd, env }: SpawnOptions): ChildProcessWithoutNullStreams {
    if (this.#closed !== undefined) throw new Error('The agent is closed.');
    executable = command;
    // In a group of its own, so that Ctrl-C reaches only atari, which stops it in good order.
    const child = spawn(command, [...args, ...(this.launch.user?.args ?? [])], { cwd, env, detached: true });
    child.stderr.setEncoding('utf8').on('data', (text: string) => (this.stderr = clipStart(this.stderr + text, 2000)));
    child.stdin.on('error', () => {});
    this.#exited = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
    // A descendant may hold the pipes open for ever, and the SDK would wait for them.
    child.once('exit', () => setTimeout(() => void this.close(), 500).unref());
    this.#child = child;
    return child;
  }
}
