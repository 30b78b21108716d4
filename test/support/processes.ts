import { execFileSync } from 'node:child_process';

/** A zombie has ended, even if nobody has collected it yet. */
export function isAlive(pid: number) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' })
      .trim()
      .startsWith('Z');
  } catch {
    return false;
  }
}

/** Whether a process has this text in its arguments or its environment, as all that a project starts have its folder. */
export function anyProcessMentions(text: string) {
  const flags = process.platform === 'darwin' ? '-axEww' : 'axeww';
  return execFileSync('ps', [flags], { encoding: 'utf8', maxBuffer: 2 ** 28 }).includes(text);
}
