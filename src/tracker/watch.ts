import { existsSync, type FSWatcher, readFileSync, realpathSync, watch } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { messageOf } from '../support/errors.ts';
import { hashOf } from './builtin/lines.ts';
import { TRACKER_FILE } from './locate.ts';
import type { Tracker, WatchOptions } from './tracker.ts';

/** Watches the folder rather than the file, which a writer replaces. Costs nothing while nothing happens. */
export function watchFolder(
  tracker: Required<Pick<Tracker, 'backend' | 'folder'>>,
  { settings, onChange, onError }: WatchOptions,
): { close(): void } {
  const file = join(tracker.folder, TRACKER_FILE);
  const differs = tracker.backend === 'builtin' ? () => true : contentCheck(file);
  let watchers: FSWatcher[] = [];
  let pending: NodeJS.Immediate | undefined;
  let retry: NodeJS.Timeout | undefined;
  let failures = 0;

  // One save is several events, which arrive together.
  const notify = (): void => {
    pending ??= setImmediate(() => {
      pending = undefined;
      if (differs()) onChange();
    });
  };
  const close = (): void => {
    for (const watcher of watchers) watcher.close();
    watchers = [];
    clearTimeout(retry);
    clearImmediate(pending);
    pending = undefined;
  };
  const fail = (error: unknown): void => {
    close();
    const delay = Math.min(settings.reconnect_delay * 2 ** failures++, settings.max_reconnect_delay);
    retry = setTimeout(reconnect, delay);
    onError(`Cannot watch ${tracker.folder}: ${messageOf(error)}`, delay);
  };
  const connect = (): boolean => {
    close();
    try {
      for (const path of new Set([file, existsSync(file) ? realpathSync(file) : file])) {
        const watcher = watch(dirname(path), (_event, name) => {
          // An event with the folder's own name says that it was deleted or moved, which ends the watch.
          if (name === basename(dirname(path))) reconnect();
          else if (name === null || name === basename(path)) notify();
        });
        watchers.push(watcher.on('error', fail));
      }
      failures = 0;
    } catch (error) {
      fail(error);
    }
    return failures === 0;
  };
  const reconnect = (): void => {
    if (connect()) notify();
  };

  if (settings.enabled) connect();
  return { close };
}

/** br and bd may export the same beads again on a mere read, which must not lead to another read. */
function contentCheck(file: string): () => boolean {
  const current = (): number | undefined => {
    try {
      return hashOf(readFileSync(file));
    } catch {
      // bd has no such file, and br replaces it.
      return undefined;
    }
  };
  let known = current();
  return () => {
    const before = known;
    known = current() ?? known;
    return known !== before;
  };
}
