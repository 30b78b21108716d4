import { readdirSync, readFileSync } from 'node:fs';

/** Holds callers of `wait` until there are `count`, and measures then, since reading the memory takes time. */
export function megabytesWhenAllWait(pid: number, count: number) {
  const { promise: megabytes, resolve } = Promise.withResolvers<number>();
  let waiting = 0;
  const wait = async () => {
    if (++waiting === count) resolve(treeMegabytes(pid));
    await megabytes;
  };
  return { megabytes, wait };
}

/** The proportional set size of a process and its descendants. Linux only. */
function treeMegabytes(pid: number | string): number {
  try {
    const own = Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1] ?? 0) / 1024;
    const children = readdirSync(`/proc/${pid}/task`).flatMap((thread) =>
      readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').split(' ').filter(Boolean),
    );
    return children.reduce((sum, child) => sum + treeMegabytes(child), own);
  } catch {
    // It ended while it was being read.
    return 0;
  }
}
