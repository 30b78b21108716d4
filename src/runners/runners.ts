import { CLAUDE_PROVIDER } from '../config/providers.ts';
import type { Config } from '../config/schema.ts';
import { UsageError } from '../support/errors.ts';
import { type Logins, readerProvider } from './providers.ts';
import { blockedSession, type Runner, type Session } from './runner.ts';
import type { SessionSpec } from './session.ts';
import type { Site } from './site.ts';

export interface RunnerSettings extends Logins {
  prices: Config['prices'];
}

/** All runners as one: it gives each session to the runner that its spec calls for. */
export class Runners implements Runner {
  readonly #settings: RunnerSettings;
  readonly #opening = new Map<string, Promise<Runner>>();
  readonly #opened = new Set<Runner>();

  constructor(settings: RunnerSettings) {
    this.#settings = settings;
  }

  async open(spec: SessionSpec, site: Site): Promise<Session> {
    try {
      const runner = await this.#pick(spec);
      return await runner.open({ ...spec, prices: { ...this.#settings.prices, ...spec.prices } }, site);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      return blockedSession({ cause: 'login', message: error.message });
    }
  }

  hasSpare(cwd: string): boolean {
    return this.#opened.values().some((runner) => runner.hasSpare?.(cwd));
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#opening.values());
    await Promise.all(this.#opened.values().map((runner) => runner.close()));
  }

  /** A runner's code is loaded when its first session comes. */
  #pick({ profile }: SessionSpec): Promise<Runner> {
    const claudeCode = (): Promise<Runner> =>
      this.#once('claude-code', async () => {
        const [{ ClaudeCodeRunner }, login] = await Promise.all([
          import('./claude-code/runner.ts'),
          this.#settings.login(),
        ]);
        return new ClaudeCodeRunner(login);
      });
    const codex = (): Promise<Runner> =>
      this.#once('codex', async () => new (await import('./codex/runner.ts')).CodexRunner());
    if (profile.kind === 'coder') return profile.agent === 'codex' ? codex() : claudeCode();
    return this.#once(`${profile.runner ?? 'auto'} ${profile.provider ?? CLAUDE_PROVIDER}`, async () => {
      const provider = await readerProvider(profile, this.#settings);
      if (provider === undefined) return claudeCode();
      return this.#once(
        `provider:${provider.name}`,
        async () => new (await import('./api/runner.ts')).ApiRunner(provider),
      );
    });
  }

  #once(key: string, open: () => Promise<Runner>): Promise<Runner> {
    return this.#opening.getOrInsertComputed(key, async () => {
      try {
        const runner = await Promise.resolve().then(open);
        this.#opened.add(runner);
        return runner;
      } catch (error) {
        // A person may mend the cause, as by logging in, and the next session tries again.
        this.#opening.delete(key);
        throw error;
      }
    });
  }
}
