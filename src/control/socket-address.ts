import { once } from 'node:events';
import { mkdtempDisposableSync, symlinkSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

/** A socket address holds 108 bytes on Linux and 104 on macOS. */
const LONGEST_ADDRESS = 100;
const LINK_BYTES = '/atari-XXXXXX/link/socket'.length;

export function connectSocket(path: string): Promise<Socket> {
  return withShortPath(path, async (address) => {
    const socket = connect(address);
    await once(socket, 'connect');
    return socket;
  });
}

/**
 * Gives `use` a name for `path` that fits a socket address, with room for `/socket` after it. A long path is reached
 * through a passing link, so the socket itself is always where the config says, whoever looks for it.
 */
export async function withShortPath<T>(path: string, use: (address: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(`${path}/socket`) <= LONGEST_ADDRESS) return use(path);
  const parent = Buffer.byteLength(tmpdir()) + LINK_BYTES <= LONGEST_ADDRESS ? tmpdir() : '/tmp';
  using folder = mkdtempDisposableSync(join(parent, 'atari-'));
  const link = join(folder.path, 'link');
  symlinkSync(resolve(path), link);
  return await use(link);
}
