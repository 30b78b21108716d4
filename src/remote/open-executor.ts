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
  const { config, login, scope, repo, notice } = options;
  if (config.executor.redis !== '') {
    const { RemoteExecutor } = await import('./coordinator/remote-executor.ts');
    return RemoteExecutor.open({ settings: config.executor, prices: config.prices, scope, repo, notice });
  }
  const { LocalExecutor } = await import('../jobs/local-executor.ts');
  const usual = { env: process.env, cwd: process.cwd(), allowApiKey: config.claude.allow_api_key };
  const { provider = openLogins(config.providers, usual).provider } = options;
  return new LocalExecutor({ login, provider, prices: config.prices });
}
