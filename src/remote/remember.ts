/** Shares one piece of work among all who ask for its keys. A failure is not remembered. */
export function remember<T>(known: Map<string, Promise<T>>, keys: string[], work: () => Promise<T>): Promise<T> {
  const result = known.get(keys[0] ?? '') ?? work();
  for (const key of keys) known.set(key, result);
  result.catch(() => keys.forEach((key) => known.delete(key)));
  return result;
}
