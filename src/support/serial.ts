/** Gives a function that runs tasks one at a time, in the order of the calls. */
export function makeSerial(): <T>(task: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (task) => {
    const result = last.then(task);
    // The caller hears of the failure; the next task runs all the same.
    last = result.catch(() => {});
    return result;
  };
}
