// What a person can do to a bead goes to the running drain. With none, this process takes its place for a moment.
import type { LoadedConfig } from '../config/load.ts';
import type { DrainHandle } from '../drain/handle.ts';
import { connect, NotRunningError } from './client.ts';

type Actions = Pick<DrainHandle, 'approve' | 'undo'>;

export function withDrain<T>(project: LoadedConfig, act: (drain: Actions) => Promise<T>): Promise<T> {
  return askDrain(project, act, async () => (await import('./serve-drain.ts')).actAlone(project, act));
}

/** `alone` does the same where no drain answers. */
export async function askDrain<T>(
  { config }: LoadedConfig,
  ask: (client: ReturnType<typeof connect>) => Promise<T>,
  alone: () => Promise<T>,
): Promise<T> {
  try {
    return await ask(connect(config.paths.socket));
  } catch (error) {
    if (error instanceof NotRunningError) return alone();
    throw error;
  }
}
