import type { Config } from '../config/schema.ts';
import type { Executor } from '../jobs/job.ts';
import { type Logins, openLogins } from '../runners/providers.ts';

export interface ExecutorOptions {
  config: Config;
  /** Called when the first session runs on this machine. */
  login: Logins['login'];
  /** By default, keys that are billed by use need `claude.allow_api_key`. */
  provider?: Logins['provider'];
  /** Names this run, and stays the same when it is continued. */
  scope: string;
  /** The project's checkout, whose own remotes must not carry jobs. */
  repo?: string;
  /** Gets news of Redis and the workers, one line at a time. */
  notice: (text: string) => void;
}

export async function openExecutor(options: ExecutorOptions): Promise<Executor> {
  const { config, scope, repo, notice } = options;
  if (config.executor.redis !== '') {
    const { RemoteExecutor } = await import('./coordinator/remote-executor.ts');
    return RemoteExecutor.open({ settings: config.executor, prices: config.prices, scope, repo, notice });
  }
  return openLocalExecutor(config, options);
}

/** Runs jobs on this machine, also where others go to remote workers. */
export async function openLocalExecutor(config: Config, given: Partial<Logins> = {}): Promise<Executor> {
  const { LocalExecutor } = await import('../jobs/local-executor.ts');
  const usual = openLogins(config.providers, {
    env: process.env,
    cwd: process.cwd(),
    allowApiKey: config.claude.allow_api_key,
  });
  const { login = usual.login, provider = usual.provider } = given;
  return new LocalExecutor({ login, provider, prices: config.prices });
}
