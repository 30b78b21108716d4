import type { Agent } from './agent.ts';
import type { Launch } from './options.ts';

/** An idle agent holds memory, so after this long only one is kept. */
const IDLE_MS = 120_000;

/** Agents that were started ahead of their sessions, at most one in each folder. */
export class Spares {
  readonly #waiting = new Map<string, { agent: Agent; timer: NodeJS.Timeout }>();
  #dropped: Promise<unknown> = Promise.resolve();

  has(cwd: string): boolean {
    return this.#waiting.has(cwd);
  }

  async start(launch: Launch, make: () => Agent): Promise<void> {
    const { cwd } = launch.site;
    if (this.has(cwd) || !launch.user?.allowsWarmStart) return;
    const agent = make();
    const timer = setTimeout(() => this.#waiting.size > 1 && this.#drop(cwd), IDLE_MS).unref();
    this.#waiting.set(cwd, { agent, timer });
    await agent.warmUp();
  }

  /** One that was launched in another way cannot serve, and is ended. */
  take(launch: Launch): Agent | undefined {
    const { cwd } = launch.site;
    if (JSON.stringify(this.#waiting.get(cwd)?.agent.launch) !== JSON.stringify(launch)) this.#drop(cwd);
    return this.#remove(cwd);
  }

  async close(): Promise<void> {
    for (const cwd of this.#waiting.keys()) this.#drop(cwd);
    await this.#dropped;
  }

  #drop(cwd: string): void {
    const agent = this.#remove(cwd);
    if (agent !== undefined) this.#dropped = Promise.allSettled([this.#dropped, agent.close()]).then(() => {});
  }

  #remove(cwd: string): Agent | undefined {
    const spare = this.#waiting.get(cwd);
    clearTimeout(spare?.timer);
    this.#waiting.delete(cwd);
    return spare?.agent;
  }
}
