/**
 * Makes a trigger for work that must not overlap with itself. Triggers that come while it runs lead to one more run.
 * `work` must not reject.
 */
export function coalesce(work: () => Promise<void>): () => void {
  let running = false;
  let wanted = false;
  const run = async (): Promise<void> => {
    while (wanted) {
      wanted = false;
      await work();
    }
    running = false;
  };
  return () => {
    wanted = true;
    if (running) return;
    running = true;
    queueMicrotask(() => void run());
  };
}
