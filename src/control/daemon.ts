import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, createReadStream, fstatSync, mkdirSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { EXIT, messageOf, UsageError } from '../support/errors.ts';
import { plainText } from '../support/text.ts';

const READY = 'ready';

// Removed at once, so that an agent or a gate that runs atari does not take it for a daemon.
const marked = process.env.ATARI_DAEMON === '1' && process.send !== undefined;
delete process.env.ATARI_DAEMON;

/** Whether `startDaemon` started this process. */
export function isDaemon(): boolean {
  return marked;
}

/** Lets `atari start --daemon` return. Does nothing in any other process. */
export function reportReady(): void {
  // The callback takes the error when the starter has gone, which is no reason to stop.
  if (marked && process.connected) process.send?.(READY, () => {});
}

/**
 * Runs this command line again in the background, and waits until it is ready or has failed. Gives the exit code for
 * the starter, having passed on what the daemon said meanwhile. `logFile` takes the daemon's stderr.
 */
export async function startDaemon({ logFile }: { logFile: string }): Promise<number> {
  const log = openLog(logFile);
  const start = fstatSync(log).size;
  const args = process.argv.slice(1, process.argv.at(-1) === '--' ? -1 : undefined);
  // A relative -C has been applied already. The last one counts.
  const child = spawn(process.execPath, [...process.execArgv, ...args, '-C', process.cwd()], {
    detached: true,
    env: { ...process.env, ATARI_DAEMON: '1' },
    stdio: ['ignore', log, log, 'ipc'],
  });
  closeSync(log);
  const code = await readyOrExit(child);
  process.stderr.write(plainText(await text(createReadStream(logFile, { start }))));
  if (code !== READY) return code;
  if (child.connected) child.disconnect();
  child.unref();
  process.stdout.write(`atari is running in the background (pid ${child.pid}).\n`);
  return EXIT.done;
}

function openLog(path: string): number {
  try {
    mkdirSync(dirname(path), { recursive: true });
    return openSync(path, 'a', 0o600);
  } catch (error) {
    throw new UsageError(`Cannot write the daemon's log ${path} (${messageOf(error)}).`);
  }
}

function readyOrExit(child: ChildProcess): Promise<typeof READY | number> {
  return new Promise((resolve, reject) => {
    child.once('error', reject).once('message', () => resolve(READY));
    child.once('close', (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? 'SIGKILL']));
  });
}
