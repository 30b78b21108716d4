import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { connect, NotRunningError } from '../control/client.ts';
import { describeEvent } from '../events/describe.ts';
import { EXIT, UsageError } from '../support/errors.ts';
import { HANDLED_SIGNALS, LEAVE_SCREEN } from '../tui/screen/modes.ts';
import { loadProject } from './load-project.ts';
import { note } from './output.ts';

/** How long the UI gets to restore the terminal before it is killed and that is done for it. */
const CLOSE_GRACE_MS = 2000;

export interface OwnedTui {
  /** Resolves when the UI has gone and the terminal is restored. */
  closed: Promise<void>;
  close(): Promise<void>;
}

/** `atari attach`: the terminal UI on a running drain. With `--owner`, quitting it stops the drain. */
export async function attach(command: Command): Promise<void> {
  const { owner = false, socketPath } = command.optsWithGlobals<{ owner?: boolean; socketPath?: string }>();
  const client = connect((owner && socketPath) || loadProject(command).config.paths.socket);
  if (!owner) await client.status();
  if (!process.stdin.isTTY || !process.stdout.isTTY || process.env.TERM === 'dumb') {
    throw new UsageError('attach needs a terminal. For plain lines, use `atari events --follow`.');
  }
  const { runTui } = await import('../tui/run.ts');
  try {
    const ending = await runTui(client, owner);
    if (ending.kind === 'signal') process.exitCode = 128 + constants.signals[ending.signal];
    else if (ending.kind === 'left') note('Detached. The drain goes on.');
    else if (!owner) note(ending.event ? describeEvent(ending.event) : 'The drain has stopped.');
  } catch (error) {
    if (!(error instanceof NotRunningError)) throw error;
    // An owner's drain may well have finished while the UI was loading, and it speaks for itself.
    if (owner) return;
    note('atari: the drain ended without stopping cleanly. `atari start` continues its work.');
    process.exitCode = EXIT.unexpected;
  } finally {
    // Requests may still be open, and the input is still being read. This runs once any error has been reported.
    setImmediate(() => process.exit());
  }
}

/** Runs the UI on this terminal in a process of its own, so that a terminal that takes no output cannot block the drain. */
export function openOwnedTui({ socketPath }: { socketPath: string }): OwnedTui {
  const args = [...process.argv.slice(1, 2), 'attach', '--owner', '--socket-path', socketPath];
  const modes = terminalModes();
  const child = spawn(process.execPath, args, { stdio: 'inherit' });
  const closed = exitOf(child).then(async () => {
    if (child.signalCode !== null && !HANDLED_SIGNALS.includes(child.signalCode)) await repairTerminal(await modes);
  });
  return {
    closed,
    close: async () => {
      child.kill('SIGTERM');
      const timer = setTimeout(() => child.kill('SIGKILL'), CLOSE_GRACE_MS);
      await closed;
      clearTimeout(timer);
    },
  };
}

/** After a UI that had no chance to. Another process does it, as this one must not wait on the terminal for long. */
function repairTerminal(modes: string): Promise<unknown> {
  const args = ['-c', 'stty "$0"; printf %s "$1"', modes, LEAVE_SCREEN];
  return exitOf(spawn('/bin/sh', args, { stdio: ['inherit', 'inherit', 'ignore'], timeout: CLOSE_GRACE_MS }));
}

async function terminalModes(): Promise<string> {
  const stty = spawn('stty', ['-g'], { stdio: ['inherit', 'pipe', 'ignore'] });
  const [modes] = await Promise.all([text(stty.stdout), exitOf(stty)]);
  return modes.trim() || 'sane';
}

/** A process that could not be started has ended too. */
function exitOf(child: ChildProcess): Promise<unknown> {
  return once(child, 'exit').catch(() => {});
}
