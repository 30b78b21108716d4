import type { Config } from '../config/schema.ts';
import type { Login } from './login.ts';
import type { Runner, Session } from './runner.ts';
import type { SessionSpec } from './session.ts';
import type { Site } from './site.ts';

export interface RunnerSettings {
  /** Called when the first session needs it. */
  login: () => Promise<Login>;
  prices: Config['prices'];
}

/** A runner's code is loaded when its first session comes. */
const OPENERS = {
  'claude-code': async ({ login }: RunnerSettings): Promise<Runner> => {
    const [{ ClaudeCodeRunner }, resolved] = await Promise.all([import('./claude-code/runner.ts'), login()]);
    return new ClaudeCodeRunner(resolved);
  },
};

type RunnerName = keyof typeof OPENERS;

/** All runners as one: it gives each session to the runner that its spec calls for. */
export class Runners implements Runner {
  readonly #settings: RunnerSettings;
  readonly #opening = new Map<RunnerName, Promise<Runner>>();
  readonly #opened: Runner[] = [];

  constructor(settings: RunnerSettings) {
    this.#settings = settings;
  }

  async open(spec: SessionSpec, site: Site): Promise<Session> {
    const runner = await this.#opening.getOrInsertComputed(this.#pick(spec), (name) => this.#open(name));
    return runner.open({ ...spec, prices: { ...this.#settings.prices, ...spec.prices } }, site);
  }

  hasSpare(cwd: string): boolean {
    return this.#opened.some((runner) => runner.hasSpare?.(cwd));
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#opening.values());
    await Promise.all(this.#opened.map((runner) => runner.close()));
  }

  #pick(_spec: SessionSpec): RunnerName {
    return 'claude-code';
  }

  async #open(name: RunnerName): Promise<Runner> {
    try {
      const runner = await OPENERS[name](this.#settings);
      this.#opened.push(runner);
      return runner;
    } catch (error) {
      // A person may mend the cause, as by logging in, and the next session tries again.
      this.#opening.delete(name);
      throw error;
    }
  }
}
