import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { canMount, PRIVATE_MOUNTS } from './disk.ts';
import { type FaultKind, has, type Plan } from './plan.ts';

export interface SeedResult {
  violations: string[];
  /** The faults that met a running program. */
  struck: FaultKind[];
  diary: string[];
}

/** What this machine lacks to run a plan. */
export function lacking(plan: Plan) {
  if (!existsSync('/proc/self/environ')) return '/proc';
  return fillsDisk(plan) && !canMount() ? 'unshare and user namespaces' : undefined;
}

/** Each seed has a process of its own, and one that fills a disk has its own mounts too. */
export async function runSeed(plan: Plan): Promise<SeedResult> {
  const node = [process.execPath, join(import.meta.dirname, 'seed.ts'), String(plan.seed)];
  const [program = '', ...args] = [...(fillsDisk(plan) ? PRIVATE_MOUNTS : []), ...node];
  const env = { PATH: process.env.PATH, TMPDIR: process.env.TMPDIR };
  const { stdout } = await promisify(execFile)(program, args, { cwd: import.meta.dirname, env, maxBuffer: 2 ** 28 });
  return JSON.parse(stdout);
}

function fillsDisk(plan: Plan) {
  return has(plan, 'full-project', 'full-home');
}
