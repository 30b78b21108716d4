import { randomUUID } from 'node:crypto';
import PQueue from 'p-queue';
import type { Config } from '../config/schema.ts';
import type { CommandOutcome, Executor, WorkspacePlace } from '../jobs/job.ts';

/** Runs gates and hooks in workspaces, `verify.concurrency` at a time. */
export class CommandRunner {
  /** Once it has, a workspace is ready. */
  hasRun = false;
  readonly #executor: Executor;
  readonly #timeoutMs: number;
  readonly #line: PQueue;

  constructor(executor: Executor, { concurrency, timeout }: Config['verify']) {
    this.#executor = executor;
    this.#timeoutMs = timeout;
    this.#line = new PQueue({ concurrency });
  }

  run(place: WorkspacePlace, commands: string[], signal: AbortSignal): Promise<CommandOutcome & { ms: number }> {
    this.hasRun = true;
    return this.#line.add(async () => {
      if (signal.aborted) return { kind: 'cancelled', ms: 0 };
      const startedAt = Date.now();
      const job = { id: `gate-${randomUUID()}`, place, commands, timeoutMs: this.#timeoutMs };
      const outcome = await this.#executor.runCommands({ kind: 'command', ...job }, signal);
      this.#executor.forget(job.id);
      return { ...outcome, ms: Date.now() - startedAt };
    });
  }

  idle(): Promise<void> {
    return this.#line.onIdle();
  }
}
