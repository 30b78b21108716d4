import { spawnSync } from 'node:child_process';
import type { Project } from './project.ts';

/** Runs a module's text in a process of its own. With `smallDisk`, a write past 1 MB is cut short. */
export function runScript({ env }: Project, script: string, { smallDisk = false } = {}) {
  const node = [process.execPath, '--input-type=module', '-e', script];
  const shell = `${smallDisk ? 'ulimit -f 2048; ' : ''}exec "$@"`;
  const options = { env, encoding: 'utf8', timeout: 60_000, killSignal: 'SIGKILL' } as const;
  return spawnSync('sh', ['-c', shell, 'sh', ...node], options);
}
