import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  type FSWatcher,
  lstatSync,
  mkdirSync,
  mkdtempDisposableSync,
  renameSync,
  rmSync,
  watch,
} from 'node:fs';
import type { Server } from 'node:net';
import { dirname, join } from 'node:path';
import { codeOf, messageOf, UsageError } from '../support/errors.ts';
import { connectSocket, withShortPath } from './socket-address.ts';

const FIX = 'Set paths.socket or --socket-path to another place.';
/** Whatever is deleting files gets this long to finish. */
const RESTORE_DELAY_MS = 1000;

/**
 * Listens at `path` for its owner only. Gives the function that removes the socket. One that somebody else removes, as
 * `git clean -x` does, is made anew while `root` exists, or nothing but a signal could reach the drain.
 */
export async function listenPrivately(server: Server, path: string, root: string): Promise<() => Promise<void>> {
  let inode = await listen(server, path);
  let timer: NodeJS.Timeout | undefined;
  let restoring = Promise.resolve();
  const restore = async (): Promise<void> => {
    if (existsSync(path) || !existsSync(root)) return;
    watcher?.close();
    inode = await listen(server.close(), path);
    watcher = watchFile(path, onChange);
  };
  const onChange = (): void => {
    clearTimeout(timer);
    // If it cannot be made anew, the drain goes on without.
    timer = setTimeout(() => void (restoring = restore().catch(() => {})), RESTORE_DELAY_MS).unref();
  };
  let watcher = watchFile(path, onChange);
  return async () => {
    await restoring;
    clearTimeout(timer);
    watcher?.close();
    if (existsSync(path) && lstatSync(path).ino === inode) rmSync(path);
  };
}

/** Gives the socket's inode. */
async function listen(server: Server, path: string): Promise<number> {
  try {
    await refuseIfTaken(path);
    await bindThenMove(server, path);
    return lstatSync(path).ino;
  } catch (error) {
    server.close();
    if (error instanceof UsageError) throw error;
    throw new UsageError(`Cannot create the control socket ${path} (${messageOf(error)}). ${FIX}`);
  }
}

function watchFile(path: string, onChange: () => void): FSWatcher | undefined {
  try {
    return watch(path, { persistent: false }, onChange).on('error', onChange);
  } catch {
    // Not every system can watch a socket, and watches can run out.
    return undefined;
  }
}

async function refuseIfTaken(path: string): Promise<void> {
  const existing = lstatSync(path, { throwIfNoEntry: false });
  if (existing === undefined) return;
  if (!existing.isSocket()) throw new UsageError(`${path} exists and is not a socket. ${FIX}`);
  try {
    (await connectSocket(path)).destroy();
  } catch (error) {
    if (codeOf(error) === 'ECONNREFUSED') return;
    throw error;
  }
  throw new UsageError(`Another program is listening on ${path}. ${FIX}`);
}

/** A new socket is as open as the umask allows, so it stays in a private folder until its mode is set. */
async function bindThenMove(server: Server, path: string): Promise<void> {
  mkdirSync(dirname(path), { recursive: true });
  using folder = mkdtempDisposableSync(join(dirname(path), '.atari-'));
  await withShortPath(folder.path, (address) => once(server.listen(join(address, 'socket')), 'listening'));
  chmodSync(join(folder.path, 'socket'), 0o600);
  renameSync(join(folder.path, 'socket'), path);
}
