import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, renameSync, mkdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';

/** Starts a program in a mount namespace of its own, which needs no root and leaves this machine's mounts alone. */
export const PRIVATE_MOUNTS = ['unshare', '--map-root-user', '--mount'];

export function canMount() {
  const [program = '', ...args] = PRIVATE_MOUNTS;
  const options = { env: { PATH: process.env.PATH } };
  return spawnSync(program, [...args, 'mount', '-t', 'tmpfs', 'tmpfs', tmpdir()], options).status === 0;
}

/** Moves a folder onto a small tmpfs. Only for a process that was started with `PRIVATE_MOUNTS`. */
export class Disk {
  readonly #folder: string;
  readonly #filler: string;

  constructor(folder: string, filler: string) {
    this.#folder = folder;
    this.#filler = filler;
    renameSync(folder, `${folder}.before`);
    mkdirSync(folder);
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=16m', 'tmpfs', folder]);
    cpSync(`${folder}.before`, folder, { recursive: true });
  }

  /** The blocks that are left decide which write is the first to fail. */
  fill(blocksLeft: number) {
    const { bavail, bsize } = statfsSync(this.#folder);
    try {
      writeFileSync(this.#filler, Buffer.alloc(Math.max(0, bavail - blocksLeft) * bsize), { flag: 'a' });
    } catch (error: any) {
      if (error.code !== 'ENOSPC') throw error;
    }
  }

  free() {
    rmSync(this.#filler, { force: true });
  }

  unmount() {
    execFileSync('umount', ['--lazy', this.#folder]);
  }
}
