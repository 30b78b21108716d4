import { lstatSync } from 'node:fs';
import { runProcess } from './process.ts';

/** Removes paths, also where a tool made its folders read-only. */
export async function removeAll(paths: string[]): Promise<void> {
  const present = paths.filter((path) => lstatSync(path, { throwIfNoEntry: false }) !== undefined);
  if (present.length === 0) return;
  const script = 'find "$@" -type d ! -perm -700 -exec chmod u+rwx {} \\; ; rm -rf "$@"';
  const { code, stderr } = await runProcess('sh', ['-c', script, 'sh', ...present]);
  if (code !== 0) throw new Error(stderr.trim());
}
