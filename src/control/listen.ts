import { once } from 'node:events';
import { chmodSync, lstatSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import type { Server } from 'node:net';
import { dirname, join } from 'node:path';
import { codeOf, messageOf, UsageError } from '../support/errors.ts';
import { connectSocket, withShortPath } from './socket-address.ts';

const FIX = 'Set paths.socket or --socket-path to another place.';

/** Listens at `path` for its owner only. Gives the function that removes the socket. */
export async function listenPrivately(server: Server, path: string): Promise<() => void> {
  try {
    await refuseIfTaken(path);
    await bindThenMove(server, path);
  } catch (error) {
    server.close();
    if (error instanceof UsageError) throw error;
    throw new UsageError(`Cannot create the control socket ${path} (${messageOf(error)}). ${FIX}`);
  }
  const { ino } = lstatSync(path);
  return () => {
    if (lstatSync(path, { throwIfNoEntry: false })?.ino === ino) rmSync(path);
  };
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
  const folder = mkdtempSync(join(dirname(path), '.atari-'));
  try {
    await withShortPath(folder, (address) => once(server.listen(join(address, 'socket')), 'listening'));
    chmodSync(join(folder, 'socket'), 0o600);
    renameSync(join(folder, 'socket'), path);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
