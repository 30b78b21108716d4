import type { Login } from '../agent/login.ts';
import type { Config } from '../config/schema.ts';
import type { Executor } from '../jobs/job.ts';

export interface ExecutorOptions {
  config: Config;
  /** Called only when sessions run on this machine. */
  login: () => Promise<Login>;
  /** Names this run, and stays the same when it is continued. */
  scope: string;
}

export async function openExecutor({ login }: ExecutorOptions): Promise<Executor> {
  const [{ LocalExecutor }, resolved] = await Promise.all([import('../jobs/local-executor.ts'), login()]);
  return new LocalExecutor(resolved);
}
