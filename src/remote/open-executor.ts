import type { Login } from '../runners/login.ts';
import type { Config } from '../config/schema.ts';
import type { Executor } from '../jobs/job.ts';

export interface ExecutorOptions {
  config: Config;
  /** Called when the first session runs on this machine. */
  login: () => Promise<Login>;
  /** Names this run, and stays the same when it is continued. */
  scope: string;
  /** The project's checkout, whose own remotes must not carry jobs. */
  repo?: string;
  /** Gets news of Redis and the workers, one line at a time. */
  notice: (text: string) => void;
}

export async function openExecutor({ config, login, scope, repo, notice }: ExecutorOptions): Promise<Executor> {
  if (config.executor.redis !== '') {
    const { RemoteExecutor } = await import('./coordinator/remote-executor.ts');
    return RemoteExecutor.open({ settings: config.executor, prices: config.prices, scope, repo, notice });
  }
  const { LocalExecutor } = await import('../jobs/local-executor.ts');
  return new LocalExecutor({ login, prices: config.prices });
}
